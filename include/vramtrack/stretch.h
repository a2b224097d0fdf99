/* The ledger's records of a stretch: a part of the run, such as a notebook's cell, that is measured
 * on its own.
 *
 * The timeline grows coarse in a long run, and a site's shares are those of the whole run's peak.
 * So a stretch has its own graph and its own peak. There is one stretch at a time, and each uses
 * the records of the one before, so the ledger does not grow with their number. */
#ifndef VRAMTRACK_STRETCH_H
#define VRAMTRACK_STRETCH_H

#include "vramtrack/ledger.h"

enum { VT_STRETCH_STEPS = 256 };

/* The footprint of one account, or one of the kinds beside it. */
struct vt_stretch_track_record {
    struct vt_record head;
    vt_ref account;
    uint16_t figure, count;
    uint64_t duration; /* In nanoseconds. It is 0 unless this track is of a stretch that is over. */
    uint64_t width;    /* Every step is this many nanoseconds long. */
    int64_t start, peak, end;
    struct vt_stretch_step {
        int64_t low, high;
    } steps[VT_STRETCH_STEPS];
};

/* What a site gained in the stretch. All three are 0 until the stretch is over. */
struct vt_stretch_site_record {
    struct vt_record head;
    vt_ref site;
    uint32_t unused;
    int64_t took;    /* The sum of its allocations. */
    int64_t kept;    /* What it held at the end, less what it held at the start. */
    int64_t at_peak; /* The same at the instant of its track's peak. */
};

/* The figure whose track a site's bytes are part of. */
static inline enum vt_kind vt_stretch_figure(unsigned kind) {
    return vt_kind_in_sum(kind) ? VT_FOOTPRINT : (enum vt_kind)kind;
}

#endif
