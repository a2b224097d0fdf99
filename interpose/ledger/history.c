#include "ledger/history.h"

#include <string.h>

#include "base/slab.h"
#include "ledger/clock.h"
#include "ledger/moments.h"

/* Most sites change once or twice, or are empty at nearly every moment, so histories start small.
 * All of them together stay within the budget, which leaves the ledger's room to stacks. */
enum { FIRST_LEVELS = 2, BUDGET = VT_LEDGER_LIMIT / 8 };

VT_PER_PROCESS struct vt_changes vt_changes;

static VT_PER_PROCESS struct vt_slab slab;
static VT_PER_PROCESS struct vt_history *unexplained[VT_MAX_DEVICES + 1];
static VT_PER_PROCESS size_t spent;
static const struct vt_level nothing;

static uint32_t capacity_of(const struct vt_history_record *record) {
    return (uint32_t)((record->head.size - sizeof *record) / sizeof *record->levels);
}

/* Returns a copy with room for so many levels, or NULL. */
static struct vt_history_record *stored(const struct vt_history_record *record, size_t capacity) {
    /* This is too large for a small stack. */
    static _Alignas(8) char draft[sizeof *record + VT_LEVELS * sizeof *record->levels];
    size_t size = sizeof *record + capacity * sizeof *record->levels;
    if (spent + size > BUDGET)
        return NULL;
    spent += size;
    memcpy(draft, record, sizeof *record + record->count * sizeof *record->levels);
    return vt_store_add(VT_RECORD_HISTORY, draft, size, NULL);
}

VT_RARE struct vt_history *vt_history_new(vt_ref subject, const int64_t *bytes) {
    static struct vt_history_record nowhere;
    static VT_PER_PROCESS struct vt_history lost;
    struct vt_history_record *record = stored(
        &(struct vt_history_record){.subject = subject, .smallest = INT64_MAX}, FIRST_LEVELS);
    if (!record) {
        lost.record = &nowhere;
        return &lost;
    }
    struct vt_history *history = vt_slab_take(&slab, sizeof *history);
    if (history)
        *history = (struct vt_history){
            .bytes = bytes, .level = (struct vt_level *)&nothing, .record = record};
    return history;
}

void vt_history_unexplained(const struct vt_account *account, int64_t bytes) {
    struct vt_history **history = &unexplained[account->slot];
    if (bytes && !*history)
        *history = vt_history_new(account->ref, &account->record->current[VT_UNEXPLAINED]);
    if (!bytes || !*history)
        return;
    vt_changes.bytes += bytes;
    vt_history_list(*history);
}

/* Whether a level says nothing that the one before it does not. */
static bool repeats(const struct vt_level *level, const struct vt_level *before) {
    return level->bytes == before->bytes && level->low >= before->bytes &&
           level->blocks == before->blocks && level->low_blocks >= before->blocks;
}

/* The epoch goes first and comes last, so that a kill leaves no half-written level. */
static void write_level(struct vt_level *place, struct vt_level level) {
    uint32_t epoch = level.epoch;
    level.epoch = 0;
    VT_STORE(place->epoch, 0);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    *place = level;
    VT_STORE(place->epoch, epoch);
}

/* Merges the levels between which no moment is kept any longer. */
static void merge_levels(struct vt_history_record *record) {
    struct vt_level *levels = record->levels;
    uint32_t kept = 0;
    unsigned place = 0;
    for (uint32_t i = 0; i < record->count; i++) {
        struct vt_level level = levels[i];
        uint32_t moment = vt_moment_from(level.epoch, &place);
        while (i + 1 < record->count && levels[i + 1].epoch <= moment) {
            struct vt_level next = levels[++i];
            next.low = VT_MIN(next.low, level.low);
            next.low_blocks = VT_MIN(next.low_blocks, level.low_blocks);
            level = next;
        }
        if (repeats(&level, kept ? &levels[kept - 1] : &nothing))
            continue;
        if (kept != i)
            write_level(&levels[kept], level);
        kept++;
    }
    VT_STORE(record->count, kept);
}

static bool make_room(struct vt_history *history) {
    uint32_t capacity = capacity_of(history->record);
    merge_levels(history->record);
    if (capacity == VT_LEVELS || history->record->count <= capacity * 3 / 4)
        return true;
    struct vt_history_record *larger = stored(history->record, VT_MIN(capacity * 4, VT_LEVELS));
    if (larger)
        history->record = larger;
    return larger;
}

/* Returns the site's level for this epoch, or NULL if there is no room. */
__attribute__((noinline)) static struct vt_level *open_level(struct vt_history *history,
                                                             uint32_t epoch) {
    struct vt_level *last = history->level;
    uint32_t count = history->record->count;
    if (count && repeats(last, count > 1 ? last - 1 : &nothing)) {
        last->epoch = epoch;
        return last;
    }
    struct vt_level fresh = {.epoch = epoch, .low = last->bytes, .bytes = last->bytes};
    fresh.low_blocks = fresh.blocks = last->blocks;
    if (count == capacity_of(history->record) && !make_room(history))
        return history->level = NULL;
    struct vt_history_record *record = history->record;
    record->levels[record->count] = fresh;
    record->first_rise = record->first_rise ? record->first_rise : epoch;
    VT_STORE(record->count, record->count + 1);
    return history->level = &record->levels[record->count - 1];
}

void vt_history_commit(void) {
    struct vt_history *history = vt_changes.first;
    if (!history)
        return;
    uint32_t epoch = vt_moments_event(vt_clock_latest(), vt_changes.bytes);
    vt_changes = (struct vt_changes){0};
    for (; history && epoch; history = history->next) {
        struct vt_level *level = history->level;
        history->listed = false;
        if (!level || (level->epoch != epoch && !(level = open_level(history, epoch)))) {
            vt_moments.record->lost = true;
            continue;
        }
        /* A context takes its charges back in fewer steps than it took them. */
        if (!(level->bytes = *history->bytes))
            history->blocks = 0;
        level->low = VT_MIN(level->low, level->bytes);
        level->blocks = history->blocks;
        level->low_blocks = VT_MIN(level->low_blocks, level->blocks);
        if (history->rose)
            history->record->last_rise = epoch;
        history->rose = false;
    }
}

void vt_history_collected(const struct vt_site *site, int64_t bytes) {
    struct vt_history *history = site->history;
    if (!history || !history->level)
        return;
    if (!history->collected) {
        struct vt_collected_record fresh = {.site = site->ref};
        if (!(history->collected = vt_store_add(VT_RECORD_COLLECTED, &fresh, sizeof fresh, NULL)))
            return;
    }
    struct vt_collected_record *record = history->collected;
    if (history->calls_at_burst != site->record->calls) {
        history->calls_at_burst = site->record->calls;
        history->burst = 0;
        record->bursts++;
    }
    history->burst += bytes;
    record->blocks++;
    record->bytes += bytes;
    record->largest_burst = VT_MAX(record->largest_burst, history->burst);
}
