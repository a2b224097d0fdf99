#include "ledger/past.h"

/* A damaged ledger may hold any number, and sums of these must not overflow. */
static int64_t bounded(int64_t bytes) {
    const int64_t most = (int64_t)1 << 44;
    return VT_MAX(VT_MIN(bytes, most), -most);
}

static int by_epoch(const void *left, const void *right) {
    const struct vt_moment *a = left, *b = right;
    return (a->epoch > b->epoch) - (a->epoch < b->epoch);
}

struct vt_past *vt_past_open(const struct vt_ledger *ledger) {
    const struct vt_moments_record *record = vt_ledger_next(ledger, NULL, VT_RECORD_MOMENTS);
    if (!record || record->lost)
        return NULL;
    struct vt_past *past = vt_checked(calloc(1, sizeof *past));
    past->ledger = ledger;
    past->record = record;
    for (int i = 0; i < VT_MOMENTS; i++)
        if (record->moments[i].epoch && record->moments[i].epoch < record->now.epoch)
            past->moments[past->count++] = record->moments[i];
    qsort(past->moments, (size_t)past->count, sizeof *past->moments, by_epoch);
    past->moments[past->count] = record->now;
    past->moments[past->count++].until = record->now.since;
    /* Threads may lose steps of work, and a running ledger is read while it changes. */
    for (struct vt_moment *at = past->moments + 1; at < past->moments + past->count; at++) {
        at->since = VT_MAX(at->since, at[-1].since);
        at->work = VT_MAX(at->work, at[-1].work);
        at->events = VT_MAX(at->events, at[-1].events);
    }

    past->histories = vt_checked(calloc(ledger->header->used / 8, sizeof(vt_ref)));
    VT_EACH_RECORD(ledger, history, VT_RECORD_HISTORY, history)
        past->histories[history->subject / 8] = (vt_ref)((const char *)history - ledger->bytes);
    return past;
}

void vt_past_close(struct vt_past *past) {
    if (past)
        free(past->histories);
    free(past);
}

const struct vt_history_record *vt_history_of(const struct vt_past *past, const void *subject) {
    vt_ref ref = past->histories[((const char *)subject - past->ledger->bytes) / 8];
    return vt_ledger_at(past->ledger, ref, VT_RECORD_HISTORY);
}

int vt_moment_after(const struct vt_past *past, uint32_t epoch) {
    int index = 0;
    while (index + 1 < past->count && past->moments[index].epoch < epoch)
        index++;
    return index;
}

void vt_series_of(const struct vt_past *past, const struct vt_history_record *history,
                  struct vt_series *series) {
    uint32_t next = 0, latest = 0;
    int64_t bytes = 0, blocks = 0;
    for (int i = 0; i < past->count; i++) {
        series->low[i] = bytes;
        series->low_blocks[i] = blocks;
        for (; history && next < history->count; next++) {
            const struct vt_level *level = &history->levels[next];
            if (level->epoch > past->moments[i].epoch && i + 1 < past->count)
                break;
            if (level->epoch <= latest)
                continue;
            latest = level->epoch;
            bytes = bounded(level->bytes);
            blocks = level->blocks;
            series->low[i] = VT_MIN(series->low[i], bounded(level->low));
            series->low_blocks[i] = VT_MIN(series->low_blocks[i], level->low_blocks);
        }
        series->bytes[i] = bytes;
        series->blocks[i] = blocks;
    }
}
