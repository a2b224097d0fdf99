/* The allocator seam, for PyTorch's tensors: these also tell whose cache a segment is, and what
 * caps the pool. Call them without the lock, on the thread that asked for the tensor. They keep
 * errno. */
#ifndef VT_TORCH_CACHE_H
#define VT_TORCH_CACHE_H

#include "call/tensors.h"

/* As vt_tensor_add and vt_tensor_failed. */
bool vt_torch_cache_add(const struct vt_tensor *tensor);
void vt_torch_cache_failed(const struct vt_tensor *request);

#endif
