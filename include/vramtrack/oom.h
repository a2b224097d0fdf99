/* The records from which a lack of memory is explained. Like all records they are untrusted input:
 * a reader checks their sizes, counts and references. */
#ifndef VRAMTRACK_OOM_H
#define VRAMTRACK_OOM_H

#include "vramtrack/ledger.h"

enum {
    VT_OOM_POOLS = 8,
    VT_OOM_SEGMENTS = 16,
    VT_OOM_RUNS = 96, /* in one segment */
    VT_OOM_PINS = 64,
    VT_OOM_SURVIVORS = 256
};

enum {
    VT_POOL_REFUSED = 1,  /* this is the pool that refused the request */
    VT_POOL_SURVEYED = 2, /* the figures from `largest` on are known */
    VT_POOL_PICTURED = 4  /* the record's segments and pins are this pool's */
};

/* One allocator's pool at the instant of a failure. */
struct vt_pool_figures {
    vt_ref name;
    uint32_t flags;
    int64_t reserved, in_use;
    int64_t limit;             /* the most that it may reserve; 0 if it has not said */
    int64_t largest;           /* the largest free piece that a request like this one may use */
    int64_t empty;             /* in segments that hold no block */
    int64_t of_other_streams;  /* free, but kept for another stream than the request's */
    int64_t of_graphs;         /* free, but kept for a captured graph */
    uint32_t segments, pieces; /* those with free bytes; how many free pieces they have */
};

/* Blocks that lie side by side, and the free bytes after them. Where a segment has more blocks than
 * runs, a run stands for a stretch of it, and is named after its largest block. */
struct vt_run_of_blocks {
    int64_t used, unused;
    vt_ref site;
    uint32_t blocks;
};

struct vt_segment_picture {
    int64_t bytes;
    uint64_t count;
    struct vt_run_of_blocks runs[VT_OOM_RUNS];
};

/* Some of one site's blocks. */
struct vt_site_part {
    vt_ref site;
    uint32_t blocks;
    int64_t bytes;
    /* For a pin: its share of the free pieces next to these blocks. For a survivor: how many
     * younger blocks the site holds. */
    int64_t detail;
};

enum {
    VT_OOM_FOR_SEGMENT = 1, /* a pool asked for a segment, and may yet serve its caller */
    VT_OOM_IN_HANDLER = 2,  /* the thread's Python code was handling an exception */
    /* An uncaught exception ended the interpreter: a lack of memory, or another. */
    VT_OOM_UNCAUGHT = 4,
    VT_OOM_OTHER_UNCAUGHT = 8
};

/* A device at the instant when its memory ran out. A ledger has two at most, which are written
 * over: one for the first failure that the program was told of, and one for the latest. */
struct vt_pool_state_record {
    struct vt_record head;
    uint64_t stamp; /* the header's `last_oom_stamp`; 0 while the rest is being written */
    vt_ref failure;
    uint32_t flags;
    uint64_t since_stamp;       /* of the first failure since the pool last served a block */
    uint64_t time;              /* by the timeline's clock */
    uint64_t work, allocations; /* the header's, and the account's */
    int64_t segment_bytes;      /* what the driver refused the pool just before; 0: nothing */
    int64_t driver_pool_limit;  /* the maxSize of the driver's pool that was asked; 0: none */
    int64_t figures[VT_FIGURE_SLOTS];
    uint32_t pool_count, segment_count, pin_count, survivor_count;
    struct vt_pool_figures pools[VT_OOM_POOLS];
    struct vt_segment_picture segments[VT_OOM_SEGMENTS]; /* those with the most free bytes */
    struct vt_site_part pins[VT_OOM_PINS];
    /* Blocks that were live at the failure before this one, and still are. */
    struct vt_site_part survivors[VT_OOM_SURVIVORS];
};

/* Why a pool took more from the driver although it had free bytes. */
enum vt_bypass {
    VT_BYPASS_MISFIT,   /* they were in pieces too small for the request */
    VT_BYPASS_STREAMS,  /* they were kept for other streams */
    VT_BYPASS_GRAPHS,   /* a graph was being captured, and they were kept for other graphs */
    VT_BYPASS_WITHHELD, /* a piece would have fitted, and the pool did not use it */
    VT_BYPASSES
};
#define VT_BYPASS_SLOTS 8

/* Parts of one pool's peak of reserved bytes, each with the latest tensor's site that added to it.
 */
struct vt_pool_growth_record {
    struct vt_record head;
    vt_ref account, name;
    uint64_t delays_frees; /* the pool has made events, to wait for other streams before a reuse */
    struct vt_site_part parts[VT_BYPASS_SLOTS];
};

#endif
