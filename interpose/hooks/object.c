/* Streams, events, graphs, graphics resources and limits: things whose size only the meter can
 * tell. */
#include "base/driver.h"
#include "call/contexts.h"
#include "call/first_use.h"
#include "hooks/hooks.h"
#include "ledger/text.h"
#include "ledger/work.h"
#include "meter/charges.h"
#include "meter/pools.h"

void vt_object_making(struct vt_call *call, enum vt_window_type type) {
    vt_context_current(call);
    vt_call_window(call, call->device, type);
}

void vt_object_made(struct vt_call *call, enum vt_kind kind, const void *object) {
    if (call->window_count)
        vt_window_charge(&call->windows[0], &(struct vt_claim){.site = vt_call_site(call, kind),
                                                               .context = call->context,
                                                               .object = object});
}

void vt_object_resized(struct vt_call *call, enum vt_kind kind, const void *object) {
    for (unsigned i = 0; i < call->window_count; i++)
        vt_window_charge(&call->windows[i], &(struct vt_claim){.site = vt_call_site(call, kind),
                                                               .context = call->context,
                                                               .object = object,
                                                               .may_shrink = true});
}

/* The object may belong to another context than the current one. */
void vt_object_destroying(struct vt_call *call, const void *object, enum vt_window_type type) {
    call->releases = true;
    vt_context_current(call);
    if (!vt_lock())
        return;
    vt_first_use_forget(object);
    for (int ordinal = 0; ordinal < VT_MAX_DEVICES; ordinal++) {
        struct vt_device *device = vt_device_if_known(ordinal);
        struct vt_charge *charge = NULL;
        if (device && object)
            DL_SEARCH_SCALAR(device->charges, charge, object, object);
        if (charge)
            call->device = device;
    }
    vt_unlock();
    vt_call_window(call, call->device, type);
}

void vt_object_destroyed(struct vt_call *call, const void *object) {
    for (unsigned i = 0; i < call->window_count; i++)
        vt_window_refund(&call->windows[i], object);
}

/* Frameworks make and destroy events all the time, and the driver keeps their memory for the next.
 * So only an event that makes more than the context has ever had gets a window. */
void vt_event_creating(struct vt_call *call) {
    vt_context_current(call);
    if (!call->context)
        return;
    if (call->context->spare_events > 0)
        call->context->spare_events--;
    else
        vt_call_window(call, call->device, VT_WINDOW_MINOR);
}

void vt_event_destroying(struct vt_call *call) {
    call->releases = true;
    vt_context_current(call);
    if (call->context)
        call->context->spare_events++;
}

/* A renderer maps its resources for every frame, and only the first time can take memory. */
void vt_graphics_mapping(struct vt_call *call, CUgraphicsResource first) {
    call->skip = !first || !vt_is_first_use(call, first, 0);
    if (!call->skip)
        vt_call_window(call, call->device, VT_WINDOW_SMALL);
}

void vt_graphics_mapped(struct vt_call *call, CUgraphicsResource first) {
    vt_first_use_done(call, first);
    vt_object_made(call, VT_OBJECTS, first);
}

void vt_limit_setting(struct vt_call *call, CUlimit limit) {
    vt_object_making(call, VT_WINDOW_LARGE);
    call->stack_limit = limit == CU_LIMIT_STACK_SIZE && call->context ? vt_stack_limit() : 0;
}

void vt_limit_set(struct vt_call *call, CUlimit limit, uint64_t value) {
    enum { DEFAULT_STACK = 1024 }; /* a context comes with this much for every thread */
    /* Kernels that have run before may now raise it again. */
    if (value < call->stack_limit && vt_lock()) {
        vt_first_use_forget(call->context);
        vt_unlock();
    }
    if (call->window_count)
        vt_window_charge(
            &call->windows[0],
            &(struct vt_claim){.site = vt_call_site(call, VT_LOCAL_MEMORY),
                               .context = call->context,
                               .object = vt_local_memory_of(call->context),
                               .may_shrink = true,
                               .shrinks_context = value < VT_MIN(call->stack_limit, DEFAULT_STACK),
                               .detail = limit == CU_LIMIT_STACK_SIZE ? vt_bytes(value) : 0});
}

/* All graphs on a device share one pool, so its site has no stack. */
static void watch_graph_pool(struct vt_device *device) {
    if (!device || VT_LOAD(device->graph_pool) || !vt_lock())
        return;
    struct vt_site_key key = {.kind = VT_GRAPHS, .api = vt_text("cuDeviceGetGraphMemAttribute")};
    if (!device->graph_pool)
        VT_STORE(device->graph_pool,
                 vt_pool_add(NULL, device->account, VT_GRAPHS, vt_site(device->account, key)));
    vt_unlock();
}

void vt_graph_instantiating(struct vt_call *call) {
    vt_context_current(call);
    watch_graph_pool(call->device);
    vt_call_window(call, call->device, VT_WINDOW_LARGE);
}

/* Programs try an update for every step, and make the graph anew if it is refused. */
void vt_graph_updating(struct vt_call *call) {
    call->question = true;
    vt_object_making(call, VT_WINDOW_MINOR);
}

/* Set once a graph has had memory of its own: from then on, any launch may grow the pool. */
static VT_PER_PROCESS bool graphs_allocate;

void vt_graph_running(struct vt_call *call, CUgraphExec graph, CUstream stream, bool launch) {
    vt_work_launch();
    if (vt_is_first_use(call, graph, launch)) {
        call->skip = vt_capturing(vt_call_stream(call, stream));
        watch_graph_pool(call->device);
        if (!call->skip)
            vt_call_window(call, call->device, VT_WINDOW_LARGE);
    } else if (VT_LOAD(graphs_allocate)) {
        vt_context_current(call);
        vt_call_move(call, call->device, 0);
    } else {
        call->skip = true;
    }
}

void vt_graph_ran(struct vt_call *call, CUgraphExec graph) {
    if (!call->window_count) {
        vt_pool_changed(call);
        return;
    }
    vt_first_use_done(call, graph);
    vt_object_made(call, VT_GRAPHS, graph);
    if (!vt_lock())
        return;
    vt_context_use(call->context);
    if (call->device->graph_pool && call->device->graph_pool->reserved)
        VT_STORE(graphs_allocate, true);
    vt_unlock();
}

void vt_graph_trimming(struct vt_call *call, CUdevice ordinal) {
    vt_call_move(call, vt_device_if_known(ordinal), 0);
}
