/* Contexts: created ones, primary ones, and green ones, which live on the primary one. */
#include <unistd.h>

#include "base/driver.h"
#include "call/contexts.h"
#include "hooks/hooks.h"

/* References to each primary context, as far as we saw them. */
static VT_PER_PROCESS int retained[VT_MAX_DEVICES];

static VT_PER_PROCESS struct vt_table greens; /* the device of each green context */

void vt_context_creating(struct vt_call *call, CUdevice ordinal) {
    call->device = vt_device(ordinal);
    call->skip = !call->device;
    vt_call_window(call, call->device, VT_WINDOW_CONTEXT);
}

void vt_context_created(struct vt_call *call, CUcontext handle) {
    vt_context_add(call, call->windows, handle, false);
}

static void keep_context(void *context) {
    ((struct vt_context *)context)->ending = false;
}

/* Locked. */
static void mark_as_ending(struct vt_call *call, struct vt_context *context) {
    if (!context)
        return;
    context->ending = true;
    call->undo.taken = call->context = context;
    call->undo.put_back = keep_context;
    call->device = context->device;
}

static void open_window_if_ending(struct vt_call *call) {
    if (call->undo.taken)
        vt_call_window(call, call->device, VT_WINDOW_CONTEXT_END);
}

void vt_context_destroying(struct vt_call *call, CUcontext handle) {
    if (!vt_lock())
        return;
    mark_as_ending(call, vt_context_find(handle));
    vt_unlock();
    open_window_if_ending(call);
}

void vt_context_destroyed(struct vt_call *call) {
    vt_code_forget_context(call->context);
    vt_context_end(call->context);
    vt_object_destroyed(call, NULL);
}

void vt_context_attached(CUcontext handle) {
    if (!vt_lock())
        return;
    struct vt_context *context = vt_context_find(handle);
    if (context)
        context->attached++;
    vt_unlock();
}

void vt_context_detaching(struct vt_call *call, CUcontext handle) {
    if (!vt_lock())
        return;
    struct vt_context *context = vt_context_find(handle);
    if (context && context->attached)
        context->attached--;
    else
        mark_as_ending(call, context);
    vt_unlock();
    open_window_if_ending(call);
}

static struct vt_context *primary_of(struct vt_device *device) {
    return VT_LOAD(device->primary);
}

/* A primary context that is alive and not in the books came by a route that we cannot see. */
static enum vt_window_type window_for_primary(struct vt_device *device) {
    bool unseen = vt_primary_active(device) == 1 && !primary_of(device) && !device->new_contexts;
    return unseen ? VT_WINDOW_UNSEEN : VT_WINDOW_CONTEXT;
}

void vt_primary_retaining(struct vt_call *call, CUdevice ordinal) {
    struct vt_device *device = call->device = vt_device(ordinal);
    if ((call->skip = !device))
        return;
    struct vt_context *primary = primary_of(device);
    if (primary && !primary->ending && !vt_primary_active(device)) {
        vt_context_end(primary); /* it was reset by a route that we cannot see */
        primary = NULL;
    }
    if (!primary || primary->ending)
        vt_call_window(call, device, window_for_primary(device));
}

void vt_primary_retained(struct vt_call *call, CUcontext handle) {
    struct vt_device *device = call->device;
    __atomic_add_fetch(&retained[device->ordinal], 1, __ATOMIC_ACQ_REL);
    if (handle)
        vt_context_check_primary(device, handle);
    struct vt_context *primary = primary_of(device);
    if (!call->windows && primary) {
        if (handle)
            vt_context_name(primary, handle, false);
        return;
    }
    if (!call->windows)
        vt_call_window(call, device, VT_WINDOW_UNSEEN);
    vt_context_add(call, call->windows, handle, true);
}

void vt_primary_releasing(struct vt_call *call, CUdevice ordinal, bool reset) {
    struct vt_device *device = call->device = vt_device_if_known(ordinal);
    if ((call->skip = !device) || !vt_lock())
        return;
    call->context = device->primary;
    if (reset || VT_LOAD(retained[ordinal]) <= 1)
        mark_as_ending(call, device->primary);
    vt_unlock();
    open_window_if_ending(call);
}

/* The driver's word decides: the program may hold references that we did not see. */
void vt_primary_released(struct vt_call *call, bool reset) {
    struct vt_device *device = call->device;
    int left = __atomic_sub_fetch(&retained[device->ordinal], !reset, __ATOMIC_ACQ_REL);
    int active = reset ? 0 : vt_exiting() ? -1 : vt_primary_active(device);
    if (active < 0 ? left <= 0 : !active)
        vt_context_destroyed(call);
    else if (call->undo.taken)
        call->context->ending = false;
}

struct vt_green_request vt_green_creating(struct vt_call *call, CUdevice ordinal) {
    vt_primary_retaining(call, ordinal);
    struct vt_green_request request = {.makes_primary = call->windows != NULL};
    if (!call->skip && !request.makes_primary)
        vt_call_window(call, call->device, VT_WINDOW_LARGE);
    return request;
}

void vt_green_created(struct vt_call *call, struct vt_green_request request, CUgreenCtx green) {
    if (request.makes_primary) {
        vt_primary_retained(call, NULL);
    } else {
        __atomic_add_fetch(&retained[call->device->ordinal], 1, __ATOMIC_ACQ_REL);
        call->context = primary_of(call->device);
        vt_object_made(call, VT_OBJECTS, green);
    }
    if (!vt_lock())
        return;
    (void)vt_table_exchange(&greens, (uintptr_t)green, (uintptr_t)call->device);
    vt_unlock();
}

static struct vt_device *device_of_green(CUgreenCtx green) {
    if (!vt_lock())
        return NULL;
    struct vt_device *device = (struct vt_device *)vt_table_get(&greens, (uintptr_t)green);
    vt_unlock();
    return device;
}

void vt_green_converted(CUgreenCtx green, CUcontext handle) {
    struct vt_device *device = device_of_green(green);
    if (device)
        vt_context_name(primary_of(device), handle, true);
}

void vt_green_stream_creating(struct vt_call *call, CUgreenCtx green) {
    call->device = device_of_green(green);
    call->context = call->device ? primary_of(call->device) : NULL;
    vt_call_window(call, call->device, VT_WINDOW_SMALL);
}

void vt_green_destroying(struct vt_call *call, CUgreenCtx green) {
    struct vt_device *device = device_of_green(green);
    call->releases = true;
    vt_primary_releasing(call, device ? device->ordinal : -1, false);
    if (!call->windows)
        vt_call_window(call, device, VT_WINDOW_LARGE);
}

void vt_green_destroyed(struct vt_call *call, CUgreenCtx green) {
    vt_primary_released(call, false);
    vt_object_destroyed(call, green);
    if (!vt_lock())
        return;
    (void)vt_table_exchange(&greens, (uintptr_t)green, 0);
    vt_unlock();
}

/* A checkpoint moves all that the process holds to the host, and frees no block. The sites keep
 * their sizes, and until the process is restored the remainder takes them off the footprint. */
void vt_checkpointed(int pid, bool away) {
    for (int ordinal = 0; pid == getpid() && ordinal < VT_MAX_DEVICES; ordinal++) {
        struct vt_device *device = vt_device_if_known(ordinal);
        if (!device || !vt_has_process_meter(device) || !vt_lock())
            continue;
        device->checkpointed = away;
        vt_account_set(device->account, VT_UNEXPLAINED,
                       away ? -vt_account_known(device->account) : 0);
        vt_commit(device->account);
        vt_unlock();
    }
}
