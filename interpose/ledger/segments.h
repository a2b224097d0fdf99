/* Where a pool's blocks lie in its segments, and so which of its bytes are free. */
#ifndef VT_SEGMENTS_H
#define VT_SEGMENTS_H

#include "ledger/blocks.h"

/* Some pools serve a request only from segments that were taken for one like it. */
struct vt_segment_owner {
    uint64_t stream;
    uint64_t capture; /* the number of the graph that is being captured, or 0 */
    bool small;       /* small blocks have segments of their own */
};

struct vt_segment {
    uint64_t start;
    int64_t bytes, unused, largest_piece;
    int64_t page; /* the size of each mapping that it is made of; 0 for a plain allocation */
    unsigned pieces;
    struct vt_segment_owner owner;
    struct vt_block **blocks; /* by address */
    size_t count;
};

struct vt_survey {
    struct vt_segment *segments; /* by address */
    struct vt_block **blocks;
    size_t count, block_count;
};

/* What is known of one pool on one device, beside its blocks. */
struct vt_pool_facts {
    const struct vt_allocator *allocator;
    struct vt_account *account;
    struct vt_allocator_record *figures;
    int64_t limit;                 /* as of its latest refusal; 0 if unknown */
    struct vt_segment_owner asker; /* of the request that it refused */
    struct vt_owner_entry *owners;
    struct vt_pool_growth_record *growth;
    int64_t explained; /* the reserved size up to which its growth has been looked at */
};

/* Locked. Makes them if need be; NULL after giving up. */
struct vt_pool_facts *vt_pool_facts(const struct vt_allocator *allocator,
                                    struct vt_account *account);

/* Locked. The allocator for which this thread calls the driver at `stack`, or NULL. */
static inline const struct vt_allocator *vt_allocator_calling(vt_ref stack) {
    return vt_allocator_of(vt_segment_traits(VT_ALLOCATED, stack));
}

/* Locked. The block at this address is the first in a new segment. */
void vt_segment_set_owner(struct vt_pool_facts *pool, uint64_t address,
                          struct vt_segment_owner owner);

/* Locked. A survey sorts all of the pool's blocks. It has no segments if memory was short. */
struct vt_survey vt_survey(const struct vt_pool_facts *pool);
void vt_survey_free(struct vt_survey *survey);

/* Locked. Whether surveys have so far been cheap beside the allocations that were made. */
bool vt_survey_is_affordable(const struct vt_account *account);

/* Locked. For other walks over blocks, which share that allowance. */
void vt_survey_count_visit(void);

/* The free bytes before a segment's block. With `index` at the count, those after the last. */
int64_t vt_gap_before(const struct vt_segment *segment, size_t index);

/* The free bytes of a survey, by whether a request of `asker` could have had them. */
struct vt_free_bytes {
    int64_t own, largest_own, of_other_streams, of_graphs;
};
struct vt_free_bytes vt_free_bytes(const struct vt_survey *survey, struct vt_segment_owner asker);

/* An allocator may call this, without the lock, just before vt_tensor_failed. `limit` is the most
 * that it may reserve, or 0. */
void vt_pool_refusing(const struct vt_allocator *allocator, int ordinal, int64_t limit,
                      struct vt_segment_owner asker);

#endif
