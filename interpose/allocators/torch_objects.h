/* The little that we read of PyTorch's own objects. */
#ifndef VT_TORCH_OBJECTS_H
#define VT_TORCH_OBJECTS_H

#include "ledger/blocks.h"
#include "route/torch_list.h"

extern struct vt_allocator vt_torch VT_HIDDEN;

/* The address of a live tensor's storage. 0 if it has none, or if this release's layout is not
 * one that we know. `library` is any address in PyTorch. Call it without the lock. */
uint64_t vt_torch_storage(vt_torch_tensor tensor, const void *library);

/* Locked. The block of that storage, or NULL. */
static inline struct vt_block *vt_torch_block(uint64_t storage) {
    return storage ? vt_block_find(vt_space_of(&vt_torch), storage) : NULL;
}

/* Locked. The stack that recorded a live autograd node, or 0 if none was kept. A node that runs
 * for the last time is forgotten, which keeps the table small enough for the CPU's cache. */
vt_ref vt_torch_node_stack(const void *node, bool last_time);
void vt_torch_node_keep(const void *node, vt_ref stack);

/* Locked. Call it when no backward pass runs. It may forget the stacks of old nodes. */
void vt_torch_nodes_age(void);

#endif
