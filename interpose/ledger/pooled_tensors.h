/* An allocator may leave all pooling to the driver, as PyTorch's does under cudaMallocAsync. It
 * then tells of no tensor, but each block that it takes from a driver's pool is one. Locked. */
#ifndef VT_POOLED_TENSORS_H
#define VT_POOLED_TENSORS_H

#include "ledger/blocks.h"

/* Books a pool's new block once more, as a tensor, if it is such an allocator's. The tensor goes
 * when the block does. */
void vt_pooled_tensor_add(struct vt_block *block);

#endif
