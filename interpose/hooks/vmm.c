/* Virtual memory management: cuMemCreate takes the memory, and contexts do not own it. */
#include "ledger/vmm.h"

#include "base/driver.h"
#include "call/contexts.h"
#include "hooks/hooks.h"
#include "meter/charges.h"
#include "meter/sampler.h"

/* The memory lies where its properties say, with or without a current context. */
static void locate(struct vt_call *call, const CUmemAllocationProp *where) {
    vt_context_current(call);
    int ordinal = where ? vt_location_ordinal(where->location) : -1;
    call->device = vt_device(ordinal);
    call->value = ordinal >= 0 ? VT_ALLOCATED : VT_PINNED;
}

void vt_physical_creating(struct vt_call *call, uint64_t bytes, const CUmemAllocationProp *where) {
    call->bytes = vt_bytes(bytes);
    locate(call, where);
    if (call->device)
        vt_call_grow(call, call->device, call->bytes, VT_MIN(call->bytes, INT64_MAX / 2));
}

static void book(struct vt_call *call, enum vt_kind kind, uint64_t handle, int64_t bytes) {
    struct vt_block *block = vt_book_and_lock(call, kind, &(struct vt_block){.bytes = bytes});
    if (!block)
        return;
    vt_vmm_create(handle, block);
    vt_commit(block->site->account);
    vt_unlock();
}

void vt_physical_created(struct vt_call *call, uint64_t handle) {
    book(call, (enum vt_kind)call->value, handle, call->bytes);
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
    return &device->has_page_tables;
}

void vt_access_granting(struct vt_call *call, const CUmemAccessDesc *access, size_t count) {
    for (size_t i = 0; access && i < count; i++)
        vt_call_window(call, vt_device_if_known(vt_location_ordinal(access[i].location)),
                       VT_WINDOW_MINOR);
}

void vt_access_granted(struct vt_call *call) {
    for (unsigned i = 0; i < call->window_count; i++) {
        struct vt_device *device = call->windows[i].device;
        if (!device)
            continue;
        struct vt_claim claim = {.site = vt_call_site(call, VT_OBJECTS),
                                 .object = page_tables_of(device)};
        vt_window_charge(&call->windows[i], &claim);
        if (!vt_lock())
            return;
        struct vt_charge *charge;
        DL_SEARCH_SCALAR(device->charges, charge, object, claim.object);
        device->has_page_tables = charge != NULL;
        vt_unlock();
    }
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

/* Locked; returns without the lock. */
static void begin_release(struct vt_call *call, struct vt_hold *holds, int64_t bytes) {
    call->releases = true;
    call->taken = holds;
    call->put_back = put_back;
    const struct vt_block *block = vt_vmm_last_held(holds);
    struct vt_device *device = NULL;
    if (block && block->site->key.kind == VT_ALLOCATED) {
        device = vt_device_if_known(block->site->account->record->ordinal);
        bytes = VT_MAX(bytes, block->bytes);
    }
    bool check = device && vt_peak_wants_reading(device);
    vt_unlock();
    if (check)
        vt_sample(device);
    vt_call_move(call, device, bytes);
}

void vt_physical_releasing(struct vt_call *call, uint64_t handle) {
    if (vt_lock())
        begin_release(call, vt_vmm_take_handle(handle), 0);
}

void vt_physical_unmapping(struct vt_call *call, uint64_t address, uint64_t bytes) {
    if (vt_lock())
        begin_release(call, vt_vmm_take_mappings(address, bytes), vt_bytes(bytes));
}

void vt_physical_released(struct vt_call *call) {
    if (!vt_lock())
        return;
    vt_vmm_drop(call->taken);
    /* Page tables may have gone with a mapping, on any device. The next reading tells how many. */
    for (int ordinal = 0; ordinal < VT_MAX_DEVICES; ordinal++) {
        struct vt_device *device = vt_device_if_known(ordinal);
        if (device && device->has_page_tables)
            vt_doubt(device, page_tables_of(device));
    }
    if (call->device)
        call->device->freed_since_reading = true;
    vt_unlock();
}
