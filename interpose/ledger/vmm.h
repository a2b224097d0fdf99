/* The books of virtual memory management. Locked.
 *
 * Physical memory stays while anything holds it: each reference to its handle, and each mapping to
 * addresses or to an array. Handles that are not in these books, such as multicast ones, hold
 * nothing. Nor does an exported descriptor: all of them are the same device file, so we could not
 * tell when one is closed. Functions that drop a hold commit the account. */
#ifndef VT_LEDGER_VMM_H
#define VT_LEDGER_VMM_H

#include "ledger/blocks.h"
#include "vramtrack/cuda_abi.h"

/* Holds that were taken out of the books before a call, as a list. */
struct vt_hold;

/* A handle for a booked block. An imported block starts empty, and grows as it is mapped. */
void vt_vmm_create(uint64_t handle, struct vt_block *block);
void vt_vmm_retain(uint64_t handle, uint64_t address);
void vt_vmm_map(uint64_t handle, uint64_t address, int64_t bytes, int64_t offset);
void vt_vmm_map_array(const CUarrayMapInfo *operation);

/* An import that gives a handle which is in the books already is one more reference to it. */
bool vt_vmm_import_known(uint64_t handle);

/* Forgets an imported handle that has turned out to be a multicast object. */
void vt_vmm_forget(uint64_t handle);

struct vt_hold *vt_vmm_take_handle(uint64_t handle);
struct vt_hold *vt_vmm_take_mappings(uint64_t address, uint64_t bytes);
void vt_vmm_put_back(struct vt_hold *holds);
void vt_vmm_drop(struct vt_hold *holds);
void vt_vmm_drop_array(const void *array);

/* Calls `visit` for each mapping to addresses, in no order. */
void vt_vmm_visit(void (*visit)(const struct vt_block *block, uint64_t address, int64_t bytes,
                                void *argument),
                  void *argument);

/* The first block that dropping these holds would free, or NULL. */
const struct vt_block *vt_vmm_last_held(const struct vt_hold *holds);

#endif
