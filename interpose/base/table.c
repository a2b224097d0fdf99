#include "base/table.h"

enum { FIRST_SIZE = 64, SMALL_SIZE = 4096 };

VT_RARE bool vt_table_grow(struct vt_table *table, bool keep_old) {
    struct vt_slots *old = table->slots;
    uint64_t size = old ? (old->mask + 1) * 2 : FIRST_SIZE;
    struct vt_slots *slots = vt_new(sizeof *slots + size * sizeof *slots->at);
    if (!slots)
        return false;
    *slots = (struct vt_slots){.mask = size - 1, .outgrown = keep_old ? old : NULL};
    for (uint64_t i = 0; old && i <= old->mask; i++)
        if (old->at[i].value)
            *vt_table_probe(slots, old->at[i].key) = old->at[i];
    VT_STORE(table->slots, slots);
    /* A small table is kept sparse, for short probes, and a large one dense, for its memory. */
    table->room = size / 4 * (size <= SMALL_SIZE ? 1 : 3);
    if (!keep_old)
        free(old);
    return true;
}

/* Later entries of the run move up into the gap, so that no tombstones pile up. */
void vt_table_vacate(struct vt_slots *slots, uint64_t gap) {
    uint64_t mask = slots->mask;
    for (uint64_t i = (gap + 1) & mask; slots->at[i].value; i = (i + 1) & mask) {
        if (((i - vt_table_home(slots, slots->at[i].key)) & mask) < ((i - gap) & mask))
            continue;
        VT_STORE(slots->at[gap].key, slots->at[i].key);
        VT_STORE(slots->at[gap].value, slots->at[i].value);
        gap = i;
    }
    VT_STORE(slots->at[gap].value, 0);
}

void vt_table_publish(struct vt_table *table, uint64_t key, uint64_t value) {
    if (table->count >= table->room && !vt_table_grow(table, true))
        return;
    struct vt_slot *slot = vt_table_probe(table->slots, key);
    VT_STORE(slot->key, key);
    vt_table_set(table, slot, value);
}

void vt_table_drop(struct vt_table *table, bool (*drop)(uint64_t value, const void *argument),
                   const void *argument) {
    struct vt_slots *slots = table->slots;
    for (uint64_t i = 0; table->count && i <= slots->mask; i++)
        while (slots->at[i].value && drop(slots->at[i].value, argument))
            vt_table_set(table, &slots->at[i], 0);
}
