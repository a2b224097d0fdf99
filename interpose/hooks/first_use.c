#include "hooks/first_use.h"

#include "call/contexts.h"
#include "call/uses.h"

struct vt_use vt_use_of(struct vt_call *call, const void *handle, uint64_t variant) {
    uint64_t identity = vt_context_identity();
    struct vt_use use = {.key = vt_use_key(identity, handle, variant)};
    if (!identity || vt_table_get(&vt_uses, use.key) || !vt_lock())
        return use;
    bool had =
        vt_table_get(&vt_uses, use.key); /* Without the lock, a removal may have hidden it. */
    vt_unlock();
    if (!had)
        vt_context_current(call);
    use.first = !had && call->context;
    return use;
}

void vt_use_done(const struct vt_call *call, struct vt_use use, const void *owner) {
    if (!vt_lock())
        return;
    vt_use_add(use.key, call->context, owner);
    vt_unlock();
}
