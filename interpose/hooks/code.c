/* Modules, libraries and kernels. With lazy loading, code arrives at a look-up or first launch. */
#include "base/driver.h"
#include "call/contexts.h"
#include "call/first_use.h"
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

static VT_PER_PROCESS struct vt_table table;

static struct code describe(const void *handle) {
    struct code copy = {0};
    if (!vt_lock())
        return copy;
    const struct code *code = (struct code *)vt_table_get(&table, (uintptr_t)handle);
    if (code)
        copy = *code;
    vt_unlock();
    return copy;
}

static void remember(const void *handle, struct code facts, const char *name) {
    if (!handle || !vt_lock())
        return;
    facts.name = name ? vt_text(name) : facts.name;
    struct vt_slot *slot = vt_table_slot(&table, (uintptr_t)handle);
    if (slot && !slot->value)
        vt_table_set(&table, slot, (uintptr_t)vt_new(sizeof facts));
    if (slot && slot->value)
        *(struct code *)slot->value = facts;
    vt_unlock();
}

static bool forget(uint64_t value, const void *root) {
    struct code *code = (struct code *)value;
    if (code->root != root)
        return false;
    free(code);
    return true;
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

static void charge(struct vt_call *call, struct code code, struct vt_claim claim) {
    if (!call->window_count)
        return;
    vt_ref kernel = claim.site.kernel;
    claim.site = vt_call_site(call, claim.site.kind);
    claim.site.owner = claim.site.kind == VT_CODE ? code.owner : 0;
    claim.site.kernel = kernel;
    for (unsigned i = 0; i < call->window_count && vt_lock(); i++) {
        const struct vt_device *device = call->windows[i].device;
        if (device) {
            claim.context = device == call->device ? call->context : device->contexts;
            /* What went into several contexts is charged to one of them. */
            claim.soft |= device->contexts && device->contexts->next;
        }
        vt_unlock();
        vt_window_charge(&call->windows[i], &claim);
    }
}

void vt_code_loaded(struct vt_call *call, const void *handle, const void *image) {
    struct code code = {.root = handle, .owner = image ? vt_module_holding(image) : 0};
    remember(handle, code, NULL);
    charge(call, code, (struct vt_claim){.site.kind = VT_CODE, .object = handle});
}

void vt_code_unloading(struct vt_call *call, const void *handle, bool library) {
    call->releases = true;
    if (!vt_lock())
        return;
    vt_table_drop(&table, forget, handle);
    vt_unlock();
    vt_object_destroying(call, handle, library ? window_for_libraries() : VT_WINDOW_LARGE);
    if (library)
        open_on_other_devices(call);
}

void vt_code_looking_up(struct vt_call *call, const void *parent, const char *name) {
    uint64_t variant = vt_hash((uintptr_t)call->api, name, name ? strlen(name) : 0);
    if (vt_is_first_use(call, parent, variant))
        vt_call_window(call, call->device, VT_WINDOW_SMALL);
}

void vt_code_looked_up(struct vt_call *call, const void *parent, const void *found,
                       const char *name) {
    struct code code = describe(parent);
    if (found != parent)
        remember(found, code, name);
    if (!call->window_count)
        return;
    vt_first_use_done(call, code.root);
    charge(call, code, (struct vt_claim){.site.kind = VT_CODE, .object = code.root});
}

void vt_kernel_asking(struct vt_call *call, CUfunction function) {
    call->question = true;
    if (function)
        vt_code_looking_up(call, function, NULL);
    call->skip = !call->window_count;
}

void vt_launching(struct vt_call *call, CUfunction function, CUstream stream) {
    enum { RUN, CAPTURED };
    vt_work_launch();
    if ((call->skip = !vt_is_first_use(call, function, RUN)))
        return;
    /* A captured launch may load the kernel, and leaves local memory to the first that runs. */
    bool captured = vt_capturing(vt_call_stream(call, stream));
    if ((call->skip = captured && !vt_is_first_use(call, function, CAPTURED)))
        return;
    call->stack_limit = captured ? SIZE_MAX : vt_stack_limit();
    vt_call_window(call, call->device, VT_WINDOW_SMALL);
}

void vt_launched(struct vt_call *call, CUfunction function) {
    struct code code = describe(function);
    const char *name = NULL;
    /* The program may launch a function or a library's kernel, and found it by a private route. */
    if (!code.name && VT_ASK(cuFuncGetName, &name, function))
        (void)VT_ASK(cuKernelGetName, &name, function);
    size_t limit = call->stack_limit == SIZE_MAX ? 0 : vt_stack_limit();
    if (!vt_lock())
        return;
    struct vt_claim claim = {
        .site = {.kind = VT_CODE, .kernel = code.name ? code.name : vt_text(name)},
        .object = code.root};
    vt_context_use(call->context);
    vt_unlock();
    if (limit > call->stack_limit) {
        claim.site.kind = VT_LOCAL_MEMORY;
        claim.object = vt_local_memory_of(call->context);
        claim.detail = vt_bytes(limit);
        claim.soft = true; /* the kernel's code came with it */
    }
    vt_first_use_done(call, code.root);
    charge(call, code, claim);
}
