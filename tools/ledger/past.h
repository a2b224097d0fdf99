/* A ledger's moments and histories, put in order. vramtrack/history.h has the model. */
#ifndef VT_LEDGER_PAST_H
#define VT_LEDGER_PAST_H

#include "ledger/read.h"
#include "vramtrack/history.h"

/* The moments that were kept, and then the end of the ledger. */
enum { VT_POINTS = VT_MOMENTS + 1 };

struct vt_past {
    const struct vt_ledger *ledger;
    const struct vt_moments_record *record;
    struct vt_moment moments[VT_POINTS];
    int count;
    vt_ref *histories; /* by the subject's ref / 8 */
};

/* What one subject held at each moment, and the least that it held since the moment before. */
struct vt_series {
    int64_t bytes[VT_POINTS], low[VT_POINTS], blocks[VT_POINTS], low_blocks[VT_POINTS];
};

/* Returns NULL for a ledger that has no moments, or that lost a part of its history. */
struct vt_past *vt_past_open(const struct vt_ledger *ledger);
void vt_past_close(struct vt_past *past);

/* Returns the history of a site's or an account's record, or NULL if it never changed. */
const struct vt_history_record *vt_history_of(const struct vt_past *past, const void *subject);

/* Returns the index of the first moment that has this epoch's events behind it. */
int vt_moment_after(const struct vt_past *past, uint32_t epoch);

/* `history` may be NULL. */
void vt_series_of(const struct vt_past *past, const struct vt_history_record *history,
                  struct vt_series *series);

#endif
