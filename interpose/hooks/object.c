/* Streams, events, graphs, graphics resources and limits: things whose size only the meter can
 * tell. */
#include "base/driver.h"
#include "call/contexts.h"
#include "call/uses.h"
#include "hooks/hooks.h"
#include "ledger/pool_growth.h"
#include "ledger/text.h"
#include "ledger/work.h"
#include "meter/charges.h"
#include "meter/pools.h"

void vt_object_making(struct vt_call *call, enum vt_window_type type) {
    vt_context_current(call);
    vt_call_window(call, call->device, type);
}

void vt_object_made(struct vt_call *call, enum vt_kind kind, const void *object) {
    if (call->windows)
        vt_window_charge(call->windows, &(struct vt_payer){.site = vt_call_site(call, kind),
                                                           .context = call->context,
                                                           .object = object});
}

void vt_object_resized(struct vt_call *call, enum vt_kind kind, const void *object) {
    if (call->windows)
        vt_window_charge(call->windows, &(struct vt_payer){.site = vt_call_site(call, kind),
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
    vt_uses_forget_owner(object);
    for (int ordinal = 0; ordinal < VT_MAX_DEVICES; ordinal++) {
        struct vt_device *device = vt_device_if_known(ordinal);
        if (device && vt_has_charges(device, object))
            call->device = device;
    }
    vt_unlock();
    vt_call_window(call, call->device, type);
}

void vt_object_destroyed(struct vt_call *call, const void *object) {
    for (struct vt_window *window = call->windows; window; window = window->next)
        vt_window_refund(window, object);
}

/* Frameworks make and destroy events all the time, and the driver keeps their memory for the next.
 * So only an event that makes more than the context has ever had gets a window. */
void vt_event_creating(struct vt_call *call) {
    vt_context_current(call);
    if (!call->context)
        return;
    if (vt_pool_events_matter())
        vt_pool_event_made(call->device->account, vt_stack());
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
struct vt_use vt_graphics_mapping(struct vt_call *call, CUgraphicsResource first) {
    struct vt_use use = first ? vt_use_of(call, first, 0) : (struct vt_use){0};
    call->skip = !use.first;
    if (use.first)
        vt_call_window(call, call->device, VT_WINDOW_SMALL);
    return use;
}

void vt_graphics_mapped(struct vt_call *call, struct vt_use use, CUgraphicsResource first) {
    vt_use_done(call, use, first);
    vt_object_made(call, VT_OBJECTS, first);
}

struct vt_limit_change vt_limit_setting(struct vt_call *call, CUlimit limit) {
    vt_object_making(call, VT_WINDOW_LARGE);
    bool of_stack = limit == CU_LIMIT_STACK_SIZE && call->context;
    return (struct vt_limit_change){.old_stack_limit = of_stack ? vt_stack_limit() : 0};
}

void vt_limit_set(struct vt_call *call, struct vt_limit_change change, CUlimit limit,
                  uint64_t value) {
    enum { DEFAULT_STACK = 1024 }; /* a context comes with this much for every thread */
    /* Kernels that have run before may now raise it again. */
    if (value < change.old_stack_limit && vt_lock()) {
        vt_uses_forget_context(call->context);
        vt_unlock();
    }
    if (call->windows)
        vt_window_charge(
            call->windows,
            &(struct vt_payer){.site = vt_call_site(call, VT_LOCAL_MEMORY),
                               .context = call->context,
                               .object = vt_local_memory_of(call->context),
                               .may_shrink = true,
                               .shrinks_context =
                                   value < VT_MIN(change.old_stack_limit, DEFAULT_STACK),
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

/* Marks a call that may change the pool for graphs as under way. */
static void move_graph_pool(struct vt_call *call, struct vt_device *device, bool may_shrink) {
    if (!device || !vt_lock())
        return;
    vt_refresh *refresh = may_shrink ? vt_refresh_before_release(device) : NULL;
    if (!refresh)
        vt_call_enter(call, device, 0);
    vt_unlock();
    if (refresh)
        vt_call_move(call, device, 0, refresh);
}

struct vt_use vt_graph_running(struct vt_call *call, CUgraphExec graph, CUstream stream,
                               bool launch) {
    vt_work_launch();
    struct vt_use use = vt_use_of(call, graph, launch);
    if (use.first) {
        call->skip = vt_capturing(vt_call_stream(call, stream));
        watch_graph_pool(call->device);
        if (!call->skip)
            vt_call_window(call, call->device, VT_WINDOW_LARGE);
    } else if (VT_LOAD(graphs_allocate)) {
        vt_context_current(call);
        move_graph_pool(call, call->device, false);
    } else {
        call->skip = true;
    }
    return use;
}

void vt_graph_ran(struct vt_call *call, struct vt_use use, CUgraphExec graph) {
    /* A window that is skipped does not ask the pool. */
    if (!call->windows || call->windows->skipped)
        vt_pool_changed(call, NULL);
    if (!call->windows)
        return;
    vt_use_done(call, use, graph);
    vt_object_made(call, VT_GRAPHS, graph);
    if (!vt_lock())
        return;
    vt_context_use(call->context);
    if (call->device->graph_pool && call->device->graph_pool->reserved)
        VT_STORE(graphs_allocate, true);
    vt_unlock();
}

void vt_graph_trimming(struct vt_call *call, CUdevice ordinal) {
    move_graph_pool(call, vt_device_if_known(ordinal), true);
}
