/* What each site held over time, in a bounded part of the ledger.
 *
 * A moment lies between two events. A process keeps at most VT_MOMENTS of them, and what every site
 * held at each is known exactly, so the holders at a moment add up. When there is no room for a new
 * moment, the one goes whose loss leaves the smallest hole.
 *
 * The events before a moment are its epoch, and have its number. A site's history has a level for
 * each epoch in which the site ended up changed, or dipped. Levels whose moments have gone are
 * merged when the history is full. That moves levels down in place: after a kill in the middle of
 * it, a reader passes over every level whose epoch is not above the one before. */
#ifndef VRAMTRACK_HISTORY_H
#define VRAMTRACK_HISTORY_H

#include "vramtrack/ledger.h"

enum { VT_MOMENTS = 128, VT_BOOKMARKS = 16, VT_LEVELS = VT_MOMENTS + 32 };

struct vt_moment {
    uint32_t epoch; /* 0: this place is free */
    uint32_t unused;
    uint64_t since, until; /* the times of the events before and after it */
    uint64_t work, events; /* how many there had been */
};

/* The epochs of a phase's moments, which are never dropped. 0 stands for none, and the open epoch
 * for the end of the run. */
struct vt_bookmark {
    vt_ref phase;
    uint32_t start; /* of its first run */
    uint32_t peak;  /* where the footprints and tensors together were largest */
    uint32_t end;   /* of its last run, if it has run only a few times */
};

struct vt_moments_record {
    struct vt_record head;
    struct vt_moment now; /* the open epoch, up to the latest event */
    uint32_t lost;        /* some site's history found no room */
    uint32_t unused;
    struct vt_bookmark bookmarks[VT_BOOKMARKS];
    struct vt_moment moments[VT_MOMENTS]; /* in no order */
};

/* The least that a site held in an epoch, and what it held at its end. For a kind that is measured,
 * each rise counts as a block. */
struct vt_level {
    uint32_t epoch;
    int32_t low_blocks, blocks;
    uint32_t unused;
    int64_t low, bytes;
};

/* A history that needs more room moves to a new record, so a subject's last record counts. */
struct vt_history_record {
    struct vt_record head;
    vt_ref subject; /* a site, or an account for its unexplained bytes */
    uint32_t count;
    uint32_t first_rise, last_rise; /* epochs */
    int64_t smallest;               /* of its rises */
    struct vt_level levels[];
};

/* The tensors of a site that Python's garbage collector freed. A burst ends when the site
 * allocates again. */
struct vt_collected_record {
    struct vt_record head;
    vt_ref site;
    uint32_t unused;
    uint64_t blocks, bursts;
    int64_t bytes, largest_burst;
};

#endif
