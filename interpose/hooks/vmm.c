/* Virtual memory management: cuMemCreate takes the memory, and contexts do not own it. */
#include "ledger/vmm.h"

#include "base/driver.h"
#include "call/contexts.h"
#include "hooks/hooks.h"
#include "meter/charges.h"
#include "meter/pools.h"

/* The memory lies where its properties say, with or without a current context. */
static void locate(struct vt_call *call, const CUmemAllocationProp *where) {
    vt_context_current(call);
    call->device = vt_device(where ? vt_location_ordinal(where->location) : -1);
}

void vt_physical_creating(struct vt_call *call, uint64_t bytes, const CUmemAllocationProp *where) {
    call->bytes = vt_bytes(bytes);
    locate(call, where);
    if (call->device)
        vt_call_grow(call, call->device, call->bytes, VT_MIN(call->bytes, INT64_MAX / 2));
}

static void book(struct vt_call *call, enum vt_kind kind, uint64_t handle, int64_t bytes) {
    struct vt_site_key site = vt_call_site(call, kind);
    /* The driver may have emptied any pool to make room. */
    if (kind == VT_ALLOCATED && call->device)
        vt_pools_read_before_peak(call->device, bytes);
    if (!vt_lock())
        return;
    struct vt_block *block = vt_book(call, site, &(struct vt_block){.bytes = bytes});
    if (block) {
        vt_vmm_create(handle, block);
        vt_commit(block->site->account);
    }
    vt_unlock();
}

void vt_physical_created(struct vt_call *call, uint64_t handle, const CUmemAllocationProp *where) {
    bool on_device = vt_location_ordinal(where->location) >= 0;
    book(call, on_device ? VT_ALLOCATED : VT_PINNED, handle, call->bytes);
}

void vt_physical_retained(uint64_t handle, const void *address) {
    if (!vt_lock())
        return;
    vt_vmm_retain(handle, (uintptr_t)address);
    vt_unlock();
}

void vt_physical_mapped(uint64_t handle, uint64_t address, uint64_t bytes, uint64_t offset) {
    if (!vt_lock())
        return;
    vt_vmm_map(handle, address, vt_bytes(bytes), vt_bytes(offset));
    vt_unlock();
}

void vt_arrays_mapped(const CUarrayMapInfo *operations, unsigned count) {
    if (!vt_lock())
        return;
    for (unsigned i = 0; i < count; i++)
        vt_vmm_map_array(&operations[i]);
    vt_unlock();
}

/* What the page tables of a device's mappings are charged under. */
static const void *page_tables_of(const struct vt_device *device) {
    return &device->charges_by_object;
}

void vt_access_granting(struct vt_call *call, const CUmemAccessDesc *access, size_t count) {
    for (size_t i = 0; access && i < count; i++)
        vt_call_window(call, vt_device_if_known(vt_location_ordinal(access[i].location)),
                       VT_WINDOW_MINOR);
}

void vt_access_granted(struct vt_call *call) {
    for (struct vt_window *window = call->windows; window; window = window->next)
        if (window->device)
            vt_window_charge(window, &(struct vt_payer){.site = vt_call_site(call, VT_OBJECTS),
                                                        .object = page_tables_of(window->device)});
}

void vt_physical_imported(struct vt_call *call, uint64_t handle) {
    if (!vt_lock())
        return;
    bool known = vt_vmm_import_known(handle);
    vt_unlock();
    if (known)
        return;
    CUmemAllocationProp where;
    vt_context_current(call);
    if (!call->device && !VT_ASK(cuMemGetAllocationPropertiesFromHandle, &where, handle))
        locate(call, &where);
    book(call, VT_IMPORTED, handle, 0);
}

void vt_multicast_joined(uint64_t handle) {
    if (!vt_lock())
        return;
    vt_vmm_forget(handle);
    vt_unlock();
}

static void put_back(void *holds) {
    vt_vmm_put_back(holds);
}

/* `take` is Locked, and takes holds out of the books. */
static void begin_release(struct vt_call *call, struct vt_hold *take(uint64_t, uint64_t),
                          uint64_t key, uint64_t size) {
    call->releases = true;
    if (!vt_lock())
        return;
    call->undo.taken = take(key, size);
    call->undo.put_back = put_back;
    const struct vt_block *block = vt_vmm_last_held(call->undo.taken);
    struct vt_device *device = NULL;
    int64_t bytes = vt_bytes(size);
    if (block && block->site->key.kind == VT_ALLOCATED) {
        device = vt_device_if_known(block->site->account->record->ordinal);
        bytes = VT_MAX(bytes, block->bytes);
    }
    vt_refresh *refresh = device ? vt_refresh_before_release(device) : NULL;
    vt_unlock();
    vt_call_move(call, device, bytes, refresh);
}

static struct vt_hold *take_handle(uint64_t handle, uint64_t no_size) {
    (void)no_size;
    return vt_vmm_take_handle(handle);
}

void vt_physical_releasing(struct vt_call *call, uint64_t handle) {
    begin_release(call, take_handle, handle, 0);
}

void vt_physical_unmapping(struct vt_call *call, uint64_t address, uint64_t bytes) {
    begin_release(call, vt_vmm_take_mappings, address, bytes);
}

void vt_physical_released(struct vt_call *call) {
    if (!vt_lock())
        return;
    vt_vmm_drop(call->undo.taken);
    /* Page tables may have gone with a mapping, on any device. The next reading tells how many. */
    for (int ordinal = 0; ordinal < VT_MAX_DEVICES; ordinal++) {
        struct vt_device *device = vt_device_if_known(ordinal);
        if (device && vt_has_charges(device, page_tables_of(device)))
            vt_doubt(device, page_tables_of(device));
    }
    if (call->device)
        call->device->freed_since_reading = true;
    vt_unlock();
}
