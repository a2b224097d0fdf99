/* Which kernels, look-ups and graphs each context has used. Only the first use can take memory
 * unasked, so only it gets a window; every later one must cost next to nothing. */
#ifndef VT_USES_H
#define VT_USES_H

#include "base/driver.h"
#include "base/table.h"

struct vt_context;

/* It may be read without the lock, but may then miss a use while another is being removed. */
extern struct vt_table vt_uses VT_HIDDEN;

/* The identity of the process's context while it has only one, else 0. It is 0 for good once a
 * context has come by a route that has no hook, because another may come unseen as well. */
extern uint64_t vt_sole_context VT_HIDDEN;

/* The current context's identity: its id or, where the driver has none, its handle, plus one. It is
 * 0 with no context. An id tells a primary context from its life before a reset that we did not
 * see. */
uint64_t vt_context_identity(void);

VT_INLINE uint64_t vt_use_key(uint64_t identity, const void *handle, uint64_t variant) {
    return ((uintptr_t)handle ^ variant) + identity * 0xe7037ed1a0b428db;
}

/* True only if the current context has launched this kernel before. It takes no lock and needs no
 * vt_call, so a repeated launch costs one look-up and, with several contexts, one question. */
VT_INLINE bool vt_launched_before(CUfunction function) {
    if (__builtin_expect(vt_self.busy || !vt_tracking(), 0))
        return false;
    uint64_t identity = VT_LOAD(vt_sole_context);
    if (__builtin_expect(!identity, 0))
        identity = vt_context_identity();
    return vt_table_get(&vt_uses, vt_use_key(identity, function, 0));
}

/* Locked. Keeps a use until the end of its context or of `owner`, which may be NULL. */
void vt_use_add(uint64_t key, const struct vt_context *context, const void *owner);

/* Locked. */
void vt_uses_forget_owner(const void *owner);
void vt_uses_forget_context(const struct vt_context *context);

#endif
