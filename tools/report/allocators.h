/* What the views know of each allocator, so that none of them names a framework. */
#ifndef VT_REPORT_ALLOCATORS_H
#define VT_REPORT_ALLOCATORS_H

#include "report/model.h"

struct vt_allocator_row {
    const char *name;  /* as in a site's `allocator` and `pool` */
    const char *title; /* the framework, in a sentence */
    /* What its users call its blocks and its segments. */
    const char *blocks, *pool;
    /* The framework's own names for the peaks of the two. NULL where it has none. */
    const char *in_use_figure, *reserved_figure;
    /* What makes the pool take less, as the end of a sentence. NULL if nothing does. */
    const char *shrink;
    /* A segment is known by this owner, with this in a frame's function, module or file. */
    const char *owner, *sign;
};

/* Never NULL: for a name that the program gave, the row is made up from that name. */
const struct vt_allocator_row *vt_allocator_row(const char *name);

/* The allocator that gave a site's tensors or refused a failure's request; else NULL. It knows
 * those of reports that name no allocators. */
const char *vt_allocator_name(const json_t *item);

/* The allocator whose segments a site holds, else NULL. It too knows those of older reports. */
const char *vt_pool_name(const json_t *site);

/* The allocator whose segments a site must hold, to judge by its stack alone; else NULL. */
const char *vt_pool_by_stack(const json_t *process, const json_t *site);

/* A device's allocators, each with `name`, `peak` and `reserved`, also for a report that lists
 * none. The caller owns the reference. */
json_t *vt_allocators_of(const json_t *device);

#endif
