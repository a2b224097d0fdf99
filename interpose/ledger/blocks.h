/* Live blocks, by address or handle. Locked. Callers commit the account. */
#ifndef VT_BLOCKS_H
#define VT_BLOCKS_H

#include "ledger/accounts.h"

/* One value can name different things at once, such as a segment and the first tensor in it. Each
 * allocator's tensors have a space of their own: VT_SPACE_TENSOR plus the allocator's number. */
enum vt_space {
    VT_SPACE_POINTER,
    VT_SPACE_REGISTERED,
    VT_SPACE_ARRAY,
    VT_SPACE_TENSOR,
    VT_SPACES = VT_SPACE_TENSOR + VT_MAX_ALLOCATORS
};

static inline enum vt_space vt_space_of(const struct vt_allocator *allocator) {
    return VT_SPACE_TENSOR + vt_allocator_number(allocator);
}

struct vt_block_key {
    uint64_t space, value;
};

/* What a tensor is for, as far as its allocator has found out. Zeros if it has not. */
struct vt_block_use {
    uint32_t born; /* by the allocator's own clock */
    uint8_t category, pass;
    bool saved; /* for a backward pass */
};

struct vt_block {
    struct vt_block_key key;
    struct vt_site *site;
    int64_t bytes;
    const struct vt_context *context; /* whose end takes it back; NULL if it outlives contexts */
    struct vt_pool *pool;
    struct vt_block *tensor; /* of a pool's block that is also a tensor; they go together */
    struct vt_stamps since;  /* when it was booked */
    struct vt_block_use use;
    unsigned references; /* beyond the first */
    bool paged;          /* a plain allocation: the rest of its pages is rounding */
    bool by_runtime;     /* counted by a runtime wrapper, because no driver hook saw it */
};

/* Books a copy of `block` at `site`, but leaves it out of the index. NULL after giving up. */
struct vt_block *vt_block_book_at(const struct vt_block *block, struct vt_site *site);

VT_INLINE struct vt_block *vt_block_book(struct vt_block block) {
    return vt_block_book_at(&block, block.site);
}

/* Unbooks and frees a block that is not in the index. */
void vt_block_unbook(struct vt_block *block);

/* A block already under this key went without our seeing it, and is unbooked. */
void vt_block_index(struct vt_block *block);
void vt_block_unindex(struct vt_block *block);
struct vt_block *vt_block_find(enum vt_space space, uint64_t value);

/* The plain, managed or pinned block in which an address lies, or NULL. */
struct vt_block *vt_block_holding(uint64_t address);

/* Finds a block and takes it out of the index. */
struct vt_block *vt_block_take(enum vt_space space, uint64_t value);

/* Gives a booked block other traits, as if it had always had them. */
void vt_block_retrait(struct vt_block *block, vt_ref traits);

/* Calls `visit` for each block in the index of one space, in no order. It must change no index. */
void vt_blocks_visit(enum vt_space space, void (*visit)(struct vt_block *block, void *argument),
                     void *argument);

/* Unbooks a context's blocks as leaked. */
void vt_blocks_take_back(const struct vt_context *context);

#endif
