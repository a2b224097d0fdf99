/* The books of allocators: pools that take segments from the driver and hand out blocks of them.
 *
 * A segment is a block of kind `allocated`, and a block that a pool hands out is of kind `tensors`.
 * The sites of both name their allocator in their traits. Everything here is Locked, unless it says
 * otherwise. */
#ifndef VT_LEDGER_ALLOCATORS_H
#define VT_LEDGER_ALLOCATORS_H

#include "base/base.h"
#include "vramtrack/ledger.h"

enum { VT_MAX_ALLOCATORS = 32 };

struct vt_block;

struct vt_allocator {
    const char *name; /* as in the report */
    const char *api;  /* what its sites and failures give as their call */
    /* The start of a library's file name, or NULL. What it asks of the driver is a segment. */
    const char *library;
    /* It says how much it has reserved. For any other, that is the sum of its segments. */
    bool tells_reserved;
    /* It never tells of a block's end: its blocks go with their segment. */
    bool frees_whole_segments;
    /* Each block that it takes from a driver's pool is one tensor, of which it does not tell. */
    bool pooled_blocks_are_tensors;
    /* Told of each of its tensors as it enters the books (1) and leaves them (-1). May be NULL. */
    void (*counted)(struct vt_block *block, int sign);
};

/* Marks the definition of an allocator. The linker gathers them into one array, so they are known
 * before any constructor has run. The alignment keeps the compiler from leaving gaps. */
#define VT_ALLOCATOR __attribute__((section("vt_allocators"), used, aligned(8)))
extern struct vt_allocator vt_allocators[] __asm__("__start_vt_allocators") VT_HIDDEN;
extern struct vt_allocator vt_allocators_end[] __asm__("__stop_vt_allocators") VT_HIDDEN;

/* These need no lock. A row whose name is NULL is spare, for a pool of the program's own. */
#define VT_EACH_ALLOCATOR(allocator)                                                               \
    for (struct vt_allocator *allocator = vt_allocators; allocator < vt_allocators_end; allocator++)

static inline unsigned vt_allocator_number(const struct vt_allocator *allocator) {
    return (unsigned)(allocator - vt_allocators);
}

/* An allocator's call that this thread is in. What the thread takes from the driver meanwhile is a
 * segment of that allocator. */
struct vt_at_work {
    struct vt_allocator *allocator; /* NULL outside such a call */
    const char *label;              /* for its segments; may be NULL */
    bool took_segment;
    int ordinal; /* where it took the latest one */
};

extern __thread struct vt_at_work vt_at_work __attribute__((tls_model("initial-exec")));

static inline bool vt_may_be_segment(enum vt_kind kind) {
    return kind == VT_ALLOCATED || kind == VT_MANAGED || kind == VT_PINNED;
}

/* The traits of a new site of this thread's, if its blocks are an allocator's segments; else 0. */
vt_ref vt_segment_traits(enum vt_kind kind, vt_ref stack);

/* An allocator's figures on one account. Makes them if need be; NULL after giving up. */
struct vt_allocator_record *vt_allocator_figures(const struct vt_allocator *allocator,
                                                 vt_ref account);

/* Stores traits once, and fills their `allocator`, which may be NULL. 0 if they are all empty. */
vt_ref vt_traits(const struct vt_allocator *allocator, struct vt_traits_record traits);

/* The allocator that these traits name, or NULL. */
struct vt_allocator *vt_allocator_of(vt_ref traits);

/* Stores a label. Past a limit, new ones share one text. 0 for NULL and for the empty text. */
vt_ref vt_label(const char *text);

#endif
