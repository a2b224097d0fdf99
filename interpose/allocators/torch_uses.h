/* Decides what each of PyTorch's tensors is for, from what happens to it. Everything here is
 * Locked. A tensor is named by its block, which is NULL if it is not in the books. */
#ifndef VT_TORCH_USES_H
#define VT_TORCH_USES_H

#include "ledger/blocks.h"

/* For the allocator's row: a tensor is made (1) or freed (-1). */
void vt_torch_counted(struct vt_block *block, int sign);

/* A backward pass begins or ends. They may nest, and run on several threads at once. */
void vt_torch_backward_begins(void);
void vt_torch_backward_ends(void);

void vt_torch_is_parameter(struct vt_block *block);

/* `data` becomes the contents of a tensor that held `former`. */
void vt_torch_replaces(struct vt_block *data, const struct vt_block *former);

/* It is the result of an operator that autograd records. */
void vt_torch_is_recorded(struct vt_block *block);

/* Autograd keeps it for the backward pass, as a result of the operator or as an argument. */
void vt_torch_is_saved(struct vt_block *block, bool is_result);

/* A backward pass has left `gradient` in the `grad` of `leaf`. */
void vt_torch_accumulated(struct vt_block *leaf, struct vt_block *gradient);

#endif
