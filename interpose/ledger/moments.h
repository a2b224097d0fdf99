/* Chooses the moments that are kept; vramtrack/history.h has the model. Locked. */
#ifndef VT_MOMENTS_H
#define VT_MOMENTS_H

#include "ledger/store.h"
#include "vramtrack/history.h"

/* Only the function below uses this from outside. */
struct vt_moments {
    struct vt_moments_record *record;
    uint64_t due_time, due_work, due_events; /* reaching any of them brings the next moment */
    int64_t level;                           /* the footprints and tensors of all accounts */
    int64_t least_peak;                      /* of the open phases that have bookmarks */
    bool at_peak; /* of such a phase, so the present is to be kept before the level falls */
};
extern struct vt_moments vt_moments VT_HIDDEN;

void vt_moments_before_event(uint64_t now);
void vt_moments_note_peak(void);

/* Counts an event that moves the level by `change`, and returns its epoch, or 0 after giving up.
 * The present may first become a moment, so histories must not have the event yet. */
VT_INLINE uint32_t vt_moments_event(uint64_t now, int64_t change) {
    struct vt_moments *state = &vt_moments;
    uint64_t work = VT_LOAD(vt_store_header->work);
    if (now >= state->due_time || work >= state->due_work ||
        state->record->now.events >= state->due_events || (state->at_peak && change < 0)) {
        vt_moments_before_event(now);
        if (!state->record)
            return 0;
    }
    struct vt_moment *present = &state->record->now;
    present->since = now;
    present->work = work;
    present->events++;
    if ((state->level += change) > state->least_peak)
        vt_moments_note_peak();
    return present->epoch;
}

/* Returns the epoch of the first moment that is kept from `epoch` on, or else the open epoch.
 * `place` starts at 0, and makes a series of calls with rising epochs cheap. */
uint32_t vt_moment_from(uint32_t epoch, unsigned *place);

/* A phase begins or ends. */
void vt_moments_enter(vt_ref phase, uint64_t now);
void vt_moments_leave(vt_ref phase, uint64_t now);

#endif
