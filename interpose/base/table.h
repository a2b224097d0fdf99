/* A map from one word to another, for what every event looks up. It is open-addressed: one cache
 * miss a look-up, and no allocation an entry. A table of zeros is empty. Changes are Locked. */
#ifndef VT_TABLE_H
#define VT_TABLE_H

#include "base/base.h"

struct vt_slot {
    uint64_t key, value; /* value 0: vacant */
};

struct vt_slots {
    uint64_t mask;
    struct vt_slots *outgrown;
    struct vt_slot at[];
};

struct vt_table {
    struct vt_slots *slots;
    size_t count, room;
};

static inline uint64_t vt_table_home(const struct vt_slots *slots, uint64_t key) {
    return vt_fold(key, 0x9e3779b97f4a7c15) >> 16 & slots->mask;
}

/* 0 if the key is absent. */
VT_INLINE uint64_t vt_table_get(const struct vt_table *table, uint64_t key) {
    const struct vt_slots *slots = VT_LOAD(table->slots);
    if (!slots)
        return 0;
    for (uint64_t i = vt_table_home(slots, key);; i = (i + 1) & slots->mask) {
        uint64_t value = VT_LOAD(slots->at[i].value);
        if (!value || VT_LOAD(slots->at[i].key) == key)
            return value;
    }
}

/* For the functions below. */
bool vt_table_grow(struct vt_table *table, bool keep_old);
void vt_table_vacate(struct vt_slots *slots, uint64_t gap);

static inline struct vt_slot *vt_table_probe(struct vt_slots *slots, uint64_t key) {
    uint64_t i = vt_table_home(slots, key);
    while (slots->at[i].value && slots->at[i].key != key)
        i = (i + 1) & slots->mask;
    return &slots->at[i];
}

/* The key's slot, or the vacant one for it, until the table's next change. NULL after giving up. */
static inline struct vt_slot *vt_table_slot(struct vt_table *table, uint64_t key) {
    if (table->count >= table->room && !vt_table_grow(table, false))
        return NULL;
    struct vt_slot *slot = vt_table_probe(table->slots, key);
    slot->key = key;
    return slot;
}

/* Changes a slot that vt_table_slot has just given. The value 0 removes the key. */
static inline void vt_table_set(struct vt_table *table, struct vt_slot *slot, uint64_t value) {
    if (value) {
        table->count += !slot->value;
        VT_STORE(slot->value, value);
    } else if (slot->value) {
        table->count--;
        vt_table_vacate(table->slots, (uint64_t)(slot - table->slots->at));
    }
}

/* Sets a key's value, and returns the old one. A removal needs no memory, and so cannot fail. */
VT_INLINE uint64_t vt_table_exchange(struct vt_table *table, uint64_t key, uint64_t value) {
    struct vt_slot *slot = value          ? vt_table_slot(table, key)
                           : table->slots ? vt_table_probe(table->slots, key)
                                          : NULL;
    uint64_t old = slot ? slot->value : 0;
    if (slot)
        vt_table_set(table, slot, value);
    return old;
}

/* Adds to a table on which vt_table_get is called without the lock, and which therefore keeps the
 * arrays that it outgrows. While a key is being removed, such a call may miss any other, or give
 * another's value; it never finds a key that is absent. */
void vt_table_publish(struct vt_table *table, uint64_t key, uint64_t value);

/* Removes each entry for which `drop` returns true. It may see those that stay twice. */
void vt_table_drop(struct vt_table *table, bool (*drop)(uint64_t value, const void *argument),
                   const void *argument);

#endif
