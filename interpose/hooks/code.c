/* Modules, libraries and kernels. With lazy loading, code arrives at a look-up or first launch. */
#include "base/driver.h"
#include "base/groups.h"
#include "call/contexts.h"
#include "hooks/hooks.h"
#include "ledger/store.h"
#include "ledger/text.h"
#include "ledger/work.h"
#include "stack/stack.h"

/* A module or library, or something that was looked up in one. */
struct code {
    const void *root;   /* the module or library; its unloading refunds the charges */
    vt_ref owner, name; /* the module that holds the image; a kernel's name */
};

/* A module is in the group of its context, and what was looked up is in that of its root. */
struct entry {
    struct vt_member member;
    const void *handle;
    struct code code;
};

static VT_PER_PROCESS struct vt_table table, groups;

static struct code describe(const void *handle) {
    struct code copy = {0};
    if (!vt_lock())
        return copy;
    const struct entry *entry = (struct entry *)vt_table_get(&table, (uintptr_t)handle);
    if (entry)
        copy = entry->code;
    vt_unlock();
    return copy;
}

static void remember(const void *handle, const void *group, struct code code, const char *name) {
    if (!handle || !vt_lock())
        return;
    code.name = name ? vt_text(name) : code.name;
    struct entry *entry = (struct entry *)vt_table_get(&table, (uintptr_t)handle);
    if (!entry && (entry = vt_new(sizeof *entry)))
        (void)vt_table_exchange(&table, (uintptr_t)handle, (uintptr_t)entry);
    if (entry) {
        vt_group_leave(&groups, &entry->member);
        *entry = (struct entry){.handle = handle, .code = code};
        vt_group_join(&groups, group, &entry->member);
    }
    vt_unlock();
}

/* Locked. */
static void forget(const void *handle) {
    struct entry *entry = (struct entry *)vt_table_exchange(&table, (uintptr_t)handle, 0);
    if (entry)
        vt_group_leave(&groups, &entry->member);
    free(entry);
}

/* Locked. */
static void forget_root(const void *root) {
    for (const struct entry *entry; vt_tracking() && (entry = vt_group_first(&groups, root));)
        forget(entry->handle);
    forget(root);
}

void vt_code_forget_context(const struct vt_context *context) {
    if (!vt_lock())
        return;
    for (const struct entry *entry; vt_tracking() && (entry = vt_group_first(&groups, context));)
        forget_root(entry->handle);
    vt_unlock();
}

static enum vt_window_type window_for_libraries(void) {
    return VT_LOAD(vt_header()->loading) == VT_LOADING_LAZY ? VT_WINDOW_SMALL : VT_WINDOW_LARGE;
}

/* A library belongs to no context, and may be loaded into those of every device. */
static void open_on_other_devices(struct vt_call *call) {
    for (int ordinal = 0; ordinal < VT_MAX_DEVICES; ordinal++) {
        struct vt_device *device = vt_device_if_known(ordinal);
        if (!device || device == call->device || !vt_lock())
            continue;
        bool has_contexts = device->contexts != NULL;
        vt_unlock();
        if (has_contexts)
            vt_call_window(call, device, window_for_libraries());
    }
}

void vt_module_loading(struct vt_call *call) {
    vt_object_making(call, VT_WINDOW_LARGE);
}

void vt_library_loading(struct vt_call *call) {
    vt_object_making(call, window_for_libraries());
    open_on_other_devices(call);
}

static void charge(struct vt_call *call, struct code code, struct vt_payer payer) {
    if (!call->windows)
        return;
    vt_ref kernel = payer.site.kernel;
    payer.site = vt_call_site(call, payer.site.kind);
    payer.site.owner = payer.site.kind == VT_CODE ? code.owner : 0;
    payer.site.kernel = kernel;
    for (struct vt_window *window = call->windows; window && vt_lock(); window = window->next) {
        const struct vt_device *device = window->device;
        if (device) {
            payer.context = device == call->device ? call->context : device->contexts;
            /* What went into several contexts is charged to one of them. */
            payer.soft |= device->contexts && device->contexts->next;
        }
        vt_unlock();
        vt_window_charge(window, &payer);
    }
}

void vt_code_loaded(struct vt_call *call, const void *handle, const void *image, bool library) {
    struct code code = {.root = handle, .owner = image ? vt_module_holding(image) : 0};
    remember(handle, library ? NULL : call->context, code, NULL);
    charge(call, code, (struct vt_payer){.site.kind = VT_CODE, .object = handle});
}

void vt_code_unloading(struct vt_call *call, const void *handle, bool library) {
    call->releases = true;
    if (!vt_lock())
        return;
    forget_root(handle);
    vt_unlock();
    vt_object_destroying(call, handle, library ? window_for_libraries() : VT_WINDOW_LARGE);
    if (library)
        open_on_other_devices(call);
}

struct vt_use vt_code_looking_up(struct vt_call *call, const void *parent, const char *name) {
    uint64_t variant = vt_hash((uintptr_t)call->api, name, name ? strlen(name) : 0);
    struct vt_use use = vt_use_of(call, parent, variant);
    if (use.first)
        vt_call_window(call, call->device, VT_WINDOW_SMALL);
    return use;
}

void vt_code_looked_up(struct vt_call *call, struct vt_use use, const void *parent,
                       const void *found, const char *name) {
    struct code code = describe(parent);
    if (found != parent)
        remember(found, code.root, code, name);
    if (!use.first)
        return;
    vt_use_done(call, use, code.root);
    charge(call, code, (struct vt_payer){.site.kind = VT_CODE, .object = code.root});
}

struct vt_use vt_kernel_asking(struct vt_call *call, CUfunction function) {
    struct vt_use use = function ? vt_code_looking_up(call, function, NULL) : (struct vt_use){0};
    call->question = true;
    call->skip = !use.first;
    return use;
}

struct vt_launch vt_launching(struct vt_call *call, CUfunction function, CUstream stream) {
    enum { RUN, CAPTURED };
    vt_work_launch();
    struct vt_launch launch = {.use = vt_use_of(call, function, RUN), .stack_limit = SIZE_MAX};
    /* A captured launch may load the kernel, and leaves local memory to the first that runs. */
    if (launch.use.first && vt_capturing(vt_call_stream(call, stream)))
        launch.use = vt_use_of(call, function, CAPTURED);
    else if (launch.use.first)
        launch.stack_limit = vt_stack_limit();
    call->skip = !launch.use.first;
    if (launch.use.first)
        vt_call_window(call, call->device, VT_WINDOW_SMALL);
    return launch;
}

void vt_launched(struct vt_call *call, struct vt_launch launch, CUfunction function) {
    struct code code = describe(function);
    const char *name = NULL;
    /* The program may launch a function or a library's kernel, and found it by a private route. */
    if (!code.name && VT_ASK(cuFuncGetName, &name, function))
        (void)VT_ASK(cuKernelGetName, &name, function);
    size_t limit = launch.stack_limit == SIZE_MAX ? 0 : vt_stack_limit();
    if (!vt_lock())
        return;
    struct vt_payer payer = {
        .site = {.kind = VT_CODE, .kernel = code.name ? code.name : vt_text(name)},
        .object = code.root};
    vt_context_use(call->context);
    vt_unlock();
    if (limit > launch.stack_limit) {
        payer.site.kind = VT_LOCAL_MEMORY;
        payer.object = vt_local_memory_of(call->context);
        payer.detail = vt_bytes(limit);
        payer.soft = true; /* the kernel's code came with it */
    }
    vt_use_done(call, launch.use, code.root);
    charge(call, code, payer);
}
