#include "allocators/bfc.h"

#include "call/requests.h"

enum { DEVICE_MEMORY = 1 };

void *vt_bfc_allocate(struct vt_allocator *allocator, const struct vt_bfc *real, void *pool,
                      size_t alignment, size_t bytes, const void *attributes) {
    VT_REQUEST(allocator, NULL);
    void *block = real->allocate(pool, alignment, bytes, attributes);
    struct vt_tensor tensor = {
        .allocator = allocator, .ordinal = vt_request_ordinal(pool), .address = block};
    /* A pinned pool holds the staging copies of arrays, which are not the arrays themselves. */
    if (tensor.ordinal == VT_HOST || !bytes)
        return block;
    if (block && vt_tensors_followed(tensor.ordinal)) {
        /* A growing pool hands out a whole free piece where splitting it would gain little. */
        tensor.bytes = (int64_t)real->size(pool, block);
        (void)vt_tensor_add(&tensor);
    } else if (!block) {
        /* A pool that refuses its very first request has no segment to tell its GPU by. */
        if (tensor.ordinal == VT_NO_ORDINAL && real->memory_type &&
            real->memory_type(pool) == DEVICE_MEMORY)
            tensor.ordinal = vt_only_ordinal();
        tensor.bytes = (int64_t)VT_MIN(bytes, (size_t)INT64_MAX);
        vt_tensor_failed(&tensor);
    }
    return block;
}
