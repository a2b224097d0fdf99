#include "call/uses.h"

#include "base/groups.h"

struct use {
    struct vt_member of_owner;
    uint64_t key;
    const struct vt_context *context;
};

VT_PER_PROCESS struct vt_table vt_uses;
VT_PER_PROCESS uint64_t vt_sole_context;
static VT_PER_PROCESS struct vt_table by_owner;

uint64_t vt_context_identity(void) {
    unsigned long long id;
    CUcontext handle;
    if (!VT_PEEK(cuCtxGetId, NULL, &id))
        return id + 1;
    return VT_PEEK(cuCtxGetCurrent, &handle) || !handle ? 0 : (uintptr_t)handle + 1;
}

void vt_use_add(uint64_t key, const struct vt_context *context, const void *owner) {
    struct use *use = vt_table_get(&vt_uses, key) ? NULL : vt_new(sizeof *use);
    if (!use)
        return;
    *use = (struct use){.key = key, .context = context};
    vt_group_join(&by_owner, owner, &use->of_owner);
    vt_table_publish(&vt_uses, key, (uintptr_t)use);
}

void vt_uses_forget_owner(const void *owner) {
    for (struct use *use; (use = vt_group_first(&by_owner, owner)); free(use)) {
        vt_group_leave(&by_owner, &use->of_owner);
        (void)vt_table_exchange(&vt_uses, use->key, 0);
    }
}

static bool forget_if_in(uint64_t value, const void *context) {
    struct use *use = (struct use *)value;
    if (use->context != context)
        return false;
    vt_group_leave(&by_owner, &use->of_owner);
    free(use);
    return true;
}

void vt_uses_forget_context(const struct vt_context *context) {
    vt_table_drop(&vt_uses, forget_if_in, context);
}
