#include "call/contexts.h"

#include "base/driver.h"
#include "call/uses.h"
#include "ledger/store.h"
#include "meter/charges.h"

/* The driver reuses a handle (a primary context keeps its own), but never an id. */
struct vt_context_name {
    CUcontext handle;
    unsigned long long id; /* 0: this driver has none */
    bool green;
    struct vt_context *context;
    struct vt_context_name *next;
};

static VT_PER_PROCESS struct vt_table names;
static VT_PER_PROCESS uint64_t names_version; /* rises when a name goes */

static VT_PER_PROCESS bool any_unseen;

static VT_PER_PROCESS struct {
    struct vt_context *oldest;
    unsigned count;
} ended;

/* Locked. To be called whenever a name has come or gone. */
static void find_sole_context(void) {
    const struct vt_context *sole = NULL, *context;
    unsigned count = 0;
    for (int ordinal = 0; names.count == 1 && ordinal < VT_MAX_DEVICES; ordinal++) {
        const struct vt_device *device = vt_device_if_known(ordinal);
        DL_FOREACH(device ? device->contexts : NULL, context) {
            sole = context;
            count++;
        }
    }
    bool known = count == 1 && sole->names && !sole->names->green && !any_unseen;
    VT_STORE(vt_sole_context, known ? sole->names->id : 0);
}

static struct vt_context_name *find_name(CUcontext handle) {
    return (struct vt_context_name *)vt_table_get(&names, (uintptr_t)handle);
}

struct vt_context *vt_context_find(CUcontext handle) {
    struct vt_context_name *name = find_name(handle);
    return name ? name->context : NULL;
}

/* False if the handle is of a context that has ended. */
static bool ask_id(CUcontext handle, unsigned long long *id) {
    CUresult result = VT_PEEK(cuCtxGetId, handle, id);
    *id = result ? 0 : *id + 1;
    return !result || result == CUDA_ERROR_NOT_SUPPORTED;
}

static void remove_name(struct vt_context_name *name) {
    LL_DELETE(name->context->names, name);
    (void)vt_table_exchange(&names, (uintptr_t)name->handle, 0);
    VT_STORE(names_version, names_version + 1);
    free(name);
}

static void add_name(struct vt_context *context, CUcontext handle, unsigned long long id,
                     bool green) {
    struct vt_context_name *name = find_name(handle);
    if (name)
        remove_name(name);
    if (!handle || context->ended || !(name = vt_new(sizeof *name)))
        return;
    *name =
        (struct vt_context_name){.handle = handle, .id = id, .green = green, .context = context};
    context->named |= !green;
    LL_PREPEND(context->names, name);
    (void)vt_table_exchange(&names, (uintptr_t)handle, (uintptr_t)name);
    find_sole_context();
}

void vt_context_name(struct vt_context *context, CUcontext handle, bool green) {
    unsigned long long id;
    if (!context || !ask_id(handle, &id) || !vt_lock())
        return;
    add_name(context, handle, id, green);
    vt_unlock();
}

/* Locked. */
static void end(struct vt_context *context) {
    if (!context || context->ended)
        return;
    struct vt_device *device = context->device;
    context->ended = true;
    struct vt_context_name *name, *next;
    LL_FOREACH_SAFE(context->names, name, next)
        remove_name(name);
    DL_DELETE(device->contexts, context);
    if (device->primary == context)
        VT_STORE(device->primary, NULL);
    vt_blocks_take_back(context);
    vt_refund_context(device, context);
    vt_uses_forget_context(context);
    DL_APPEND(ended.oldest, context);
    ended.count++;
    find_sole_context();
    VT_STORE(device->current_pool, NULL);
    device->freed_since_reading = true;
    struct vt_account *account;
    LL_FOREACH(vt_accounts(), account)
        vt_commit(account);
}

void vt_context_end(struct vt_context *context) {
    if (!vt_lock())
        return;
    end(context);
    vt_unlock();
}

/* Locked. Returns the context that has this name now, and ends one that had it under an older id.
 */
static struct vt_context *find_current(CUcontext handle, unsigned long long id) {
    struct vt_context_name *name = find_name(handle);
    if (!name)
        return NULL;
    if (name->id == id)
        return name->context;
    if (name->id < id && !name->green) {
        any_unseen |= !name->context->ending;
        end(name->context);
    }
    return NULL;
}

void vt_context_check_primary(struct vt_device *device, CUcontext handle) {
    unsigned long long id;
    if (!ask_id(handle, &id) || !vt_lock())
        return;
    struct vt_context *context = find_current(handle, id);
    if (context)
        VT_STORE(device->primary, context);
    vt_unlock();
}

int vt_primary_active(const struct vt_device *device) {
    unsigned flags;
    int active;
    return VT_ASK(cuDevicePrimaryCtxGetState, device->ordinal, &flags, &active) ? -1 : active != 0;
}

/* Returns whether loading is eager, so that the context's size includes the kernels. */
static bool note_loading(void) {
    int version = 0;
    CUmoduleLoadingMode mode = 0;
    (void)VT_ASK(cuDriverGetVersion, &version);
    enum vt_loading loading =
        version && version < 11070 ? VT_LOADING_EAGER_ONLY : VT_LOADING_UNKNOWN;
    if (!VT_ASK(cuModuleGetLoadingMode, &mode))
        loading = mode == CU_MODULE_LAZY_LOADING ? VT_LOADING_LAZY : VT_LOADING_EAGER;
    VT_STORE(vt_header()->driver_version, (uint32_t)version);
    VT_STORE(vt_header()->loading, loading);
    return loading != VT_LOADING_LAZY;
}

/* Locked. */
static struct vt_context *new_or_long_ended(void) {
    enum { MANY = 256 };
    struct vt_context *context = ended.oldest;
    if (ended.count < MANY)
        return vt_new(sizeof *context);
    DL_DELETE(ended.oldest, context);
    ended.count--;
    return context;
}

/* Locked. */
static struct vt_context *make(struct vt_device *device, struct vt_site_key key, bool unseen) {
    struct vt_site *site = vt_site(device->account, key);
    struct vt_context *context = site ? new_or_long_ended() : NULL;
    if (!context)
        return NULL;
    *context = (struct vt_context){.device = device, .site = site};
    DL_APPEND(device->contexts, context);
    any_unseen |= unseen;
    find_sole_context();
    site->record->calls++;
    site->record->flags |= unseen ? VT_SITE_UNSEEN : 0;
    return context;
}

struct vt_context *vt_context_add(struct vt_call *call, struct vt_window *window, CUcontext handle,
                                  bool primary) {
    struct vt_device *device = window ? window->device : NULL;
    unsigned long long id = 0;
    if (handle)
        (void)ask_id(handle, &id);
    struct vt_payer payer = {.site = vt_call_site(call, VT_CONTEXT), .handle = handle};
    if (!device || !vt_tracking())
        return NULL;
    payer.soft = note_loading();
    if (!vt_lock())
        return NULL;

    struct vt_context *context = handle ? find_current(handle, id) : NULL;
    if (context && context->ending && !id) {
        end(context);
        context = NULL;
    }
    /* A primary context that a green one brought to life has no name yet. */
    if (!context && primary && device->primary && (!handle || !device->primary->named))
        context = device->primary;
    if (!context)
        context = make(device, payer.site, window->type == VT_WINDOW_UNSEEN);
    if (context) {
        if (handle)
            add_name(context, handle, id, false);
        if (primary)
            VT_STORE(device->primary, context);
        payer.site = context->site->key;
        payer.object = payer.context = context;
    }
    vt_unlock();
    if (context)
        vt_window_charge(window, &payer);
    return context;
}

VT_RARE static struct vt_context *adopt(struct vt_call *call, CUcontext handle) {
    CUdevice ordinal;
    struct vt_device *device = VT_ASK(cuCtxGetDevice, &ordinal) ? NULL : vt_device(ordinal);
    if (!device)
        return NULL;
    bool active = vt_primary_active(device) == 1;
    if (!vt_lock())
        return NULL;
    struct vt_context *primary = device->primary;
    bool nameless = primary && !primary->named;
    vt_unlock();
    if (nameless) {
        vt_context_name(primary, handle, false);
        return primary;
    }
    /* A runtime wrapper asks after its allocation, which the meter shows and the accounts lack. */
    if (call->runtime && call->bytes > 0)
        vt_call_move(call, device, call->bytes, NULL);
    struct vt_window window;
    vt_window_open(&window, device, VT_WINDOW_UNSEEN, false);
    return vt_context_add(call, &window, handle, active && !primary);
}

/* Finds the current context in the books, and remembers it for the thread under its identity. */
VT_RARE static struct vt_context *look_up(struct vt_call *call, uint64_t identity) {
    CUcontext handle = NULL;
    unsigned long long id;
    if (VT_PEEK(cuCtxGetCurrent, &handle) || !handle || !ask_id(handle, &id) || !vt_lock())
        return NULL;
    struct vt_context *context = find_current(handle, id);
    vt_self.current = (__typeof__(vt_self.current)){identity, names_version, context};
    vt_unlock();
    return context || vt_exiting() ? context : adopt(call, handle);
}

void vt_context_current(struct vt_call *call) {
    uint64_t identity = call->context ? 0 : vt_context_identity();
    if (!identity)
        return;
    bool same = vt_self.current.context && vt_self.current.id == identity &&
                vt_self.current.version == VT_LOAD(names_version);
    call->context = same ? vt_self.current.context : look_up(call, identity);
    if (call->context && !call->device)
        call->device = call->context->device;
}

void vt_context_use(const struct vt_context *context) {
    if (context)
        context->site->record->flags |= VT_SITE_USED;
}
