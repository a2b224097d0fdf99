/* The seam that allocators call: a block added, a block removed, a request failed, what is
 * reserved.
 *
 * Call these without the lock. They keep errno, and do nothing for a device that `--tensors` leaves
 * out, or from within another of our hooks. An ordinal may be VT_HOST. */
#ifndef VT_TENSORS_H
#define VT_TENSORS_H

#include "ledger/allocators.h"

enum { VT_NO_ORDINAL = VT_MAX_DEVICES };

struct vt_tensor {
    struct vt_allocator *allocator;
    int ordinal;
    const void *address;
    int64_t bytes;
    int64_t reserved;  /* on this device now; only from an allocator that `tells_reserved` */
    const char *api;   /* a string literal, or NULL for the allocator's own */
    const char *label; /* may be NULL */
};

/* Whether `--tensors` covers this device. */
bool vt_tensors_followed(int ordinal);

/* Returns whether the block is in the books. It replaces one of that allocator at that address. */
bool vt_tensor_add(const struct vt_tensor *tensor);

/* Call it before the allocator can give the address out again. Returns whether it was booked. */
bool vt_tensor_remove(const struct vt_allocator *allocator, const void *address);

/* The allocator has refused `request`, whose address is unused, for lack of memory. */
void vt_tensor_failed(const struct vt_tensor *request);

/* For an allocator that `tells_reserved`, when that changes with no new block. */
void vt_tensors_reserved(const struct vt_allocator *allocator, int ordinal, int64_t bytes);

/* For an allocator that does not say when it takes a segment: the driver's block that holds this
 * address is one. `label` may be NULL. A block that is another allocator's segment stays so.
 * Returns the block's ordinal, or VT_NO_ORDINAL if it is no segment of this allocator. */
int vt_segment_adopt(const struct vt_allocator *allocator, const void *address, const char *label);

/* Labels the driver's block that starts at this address, unless it is a segment. */
void vt_allocation_label(const void *address, const char *label);

/* Notes in the report that this allocator's blocks cannot be followed, and why. */
void vt_tensors_closed(const struct vt_allocator *allocator, const char *reason);

#endif
