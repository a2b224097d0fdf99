/* JAX and TensorFlow each carry a copy of one allocator, tsl::BFCAllocator. They differ only in how
 * we come before its functions. */
#ifndef VT_BFC_H
#define VT_BFC_H

#include "ledger/allocators.h"

#define VT_BFC_SIZE "_ZNK3tsl12BFCAllocator13AllocatedSizeEPKv"
#define VT_BFC_MEMORY_TYPE "_ZNK3tsl12BFCAllocator13GetMemoryTypeEv"

/* One copy's own member functions. `memory_type` may be NULL. */
struct vt_bfc {
    void *(*allocate)(void *pool, size_t alignment, size_t bytes, const void *attributes);
    size_t (*size)(void *pool, const void *block);
    int (*memory_type)(void *pool);
};

/* Calls the real function, and books its block or its failure. */
void *vt_bfc_allocate(struct vt_allocator *allocator, const struct vt_bfc *real, void *pool,
                      size_t alignment, size_t bytes, const void *attributes);

#endif
