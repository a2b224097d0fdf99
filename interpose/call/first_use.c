#include "call/first_use.h"

#include "call/contexts.h"

struct use {
    const void *context, *owner;
};

VT_PER_PROCESS struct vt_table vt_uses;

uint64_t vt_use_context(void) {
    unsigned long long id;
    CUcontext handle;
    if (!VT_PEEK(cuCtxGetId, NULL, &id))
        return id + 1;
    return VT_PEEK(cuCtxGetCurrent, &handle) || !handle ? 0 : (uintptr_t)handle + 1;
}

bool vt_is_first_use(struct vt_call *call, const void *handle, uint64_t variant) {
    uint64_t context = vt_use_context(), key = call->value = vt_use_key(context, handle, variant);
    if (!context || vt_table_get(&vt_uses, key) || !vt_lock())
        return false;
    bool had = vt_table_get(&vt_uses, key); /* without the lock, a removal may have hidden it */
    vt_unlock();
    if (!had)
        vt_context_current(call);
    return call->context != NULL;
}

void vt_first_use_done(struct vt_call *call, const void *owner) {
    if (!vt_lock())
        return;
    struct use *use = vt_table_get(&vt_uses, call->value) ? NULL : vt_new(sizeof *use);
    if (use) {
        *use = (struct use){call->context, owner};
        vt_table_publish(&vt_uses, call->value, (uintptr_t)use);
    }
    vt_unlock();
}

static bool forget(uint64_t value, const void *ended) {
    struct use *use = (struct use *)value;
    if (use->context != ended && use->owner != ended)
        return false;
    free(use);
    return true;
}

void vt_first_use_forget(const void *ended) {
    vt_table_drop(&vt_uses, forget, ended);
}
