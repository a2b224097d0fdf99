/* What each site held over time; vramtrack/history.h has the model. Locked.
 *
 * Changes wait in a list until their event is committed, so no half-booked event is remembered. */
#ifndef VT_HISTORY_H
#define VT_HISTORY_H

#include "ledger/registry.h"
#include "vramtrack/history.h"

struct vt_history {
    const int64_t *bytes;   /* what the subject holds now */
    struct vt_level *level; /* its newest; NULL once it has found no room */
    struct vt_history_record *record;
    struct vt_history *next; /* while it is in the list of changes */
    int32_t blocks;
    bool listed, rose;
    struct vt_collected_record *collected;
    uint64_t calls_at_burst;
    int64_t burst;
};

/* For the function below. */
struct vt_changes {
    struct vt_history *first;
    int64_t bytes; /* of the footprints and the tensors */
};
extern struct vt_changes vt_changes VT_HIDDEN;
struct vt_history *vt_history_new(vt_ref subject, const int64_t *bytes);

VT_INLINE void vt_history_list(struct vt_history *history) {
    if (history->listed)
        return;
    history->listed = true;
    history->next = vt_changes.first;
    vt_changes.first = history;
}

/* Call this whenever a site's `current` moves. */
VT_INLINE void vt_history_change(struct vt_site *site, int64_t bytes) {
    struct vt_history *history = site->history;
    if (!history && !(history = site->history = vt_history_new(site->ref, &site->record->current)))
        return;
    if (vt_kind_in_sum(site->key.kind) || site->key.kind == VT_TENSORS)
        vt_changes.bytes += bytes;
    history->blocks += bytes > 0 ? 1 : -1;
    if (bytes > 0) {
        history->rose = true;
        history->record->smallest = VT_MIN(history->record->smallest, bytes);
    }
    vt_history_list(history);
}

/* The same for an account's unexplained bytes. */
void vt_history_unexplained(const struct vt_account *account, int64_t bytes);

/* Call this at each commit, after the timeline has read the clock. */
void vt_history_commit(void);

/* The garbage collector has freed a block of this site. */
void vt_history_collected(const struct vt_site *site, int64_t bytes);

#endif
