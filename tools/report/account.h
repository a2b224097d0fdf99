/* What lies inside the footprint: each allocator's pool, its blocks, and what those are for. The
 * text, the page and `top` all show this. */
#ifndef VT_ACCOUNT_H
#define VT_ACCOUNT_H

#include <math.h>

#include "report/allocators.h"
#include "report/rows.h"

/* One allocator on one GPU. Each figure is summed over the processes, and is NAN if unknown. */
struct vt_pool {
    const struct vt_allocator_row *words;
    double reserved, peak, current;
    double total; /* cumulative */
    struct vt_pool *prev, *next;
};

/* The allocators that held anything, the largest first. */
struct vt_pool *vt_pools(const struct vt_group *group);

/* For a pool whose blocks are unknown, a sentence that says so and names the setting that shrinks
 * it. NULL for any other, and where advice is about that pool already. */
const char *vt_unseen_pool_text(const struct vt_group *group, const struct vt_pool *pool);

/* "arrays" if that is what every allocator of the group calls its blocks; else "tensors". */
const char *vt_blocks_word(const struct vt_group *group);

/* The tensors' peak by category, summed over the processes: an object, largest first, without
 * those that are 0. It is empty unless every process that has tensors knows them, and something is
 * not `other`. The caller owns the reference. */
json_t *vt_categories(const struct vt_group *group);

/* Whether readings were missed, so that the peak footprint may have been higher. */
bool vt_peak_is_bound(const struct vt_group *group);

/* The most that the peak footprint can have been; NAN if that is unknown. */
double vt_peak_at_most(const struct vt_group *group);

#endif
