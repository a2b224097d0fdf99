/* Which kernels, look-ups and graphs each context has seen. Only the first use can take memory
 * unasked, so only it gets a window; every later one must cost next to nothing. */
#ifndef VT_FIRST_USE_H
#define VT_FIRST_USE_H

#include "base/driver.h"
#include "base/table.h"
#include "call/call.h"

extern struct vt_table vt_uses VT_HIDDEN;

/* The current context's id or, where the driver has none, its handle, plus one; 0 with no context.
 * An id tells a primary context from its life before a reset that we did not see. */
uint64_t vt_use_context(void);

VT_INLINE uint64_t vt_use_key(uint64_t context, const void *handle, uint64_t variant) {
    return ((uintptr_t)handle ^ variant) + context * 0xe7037ed1a0b428db;
}

/* True only if the current context has launched this kernel before. It takes no lock and needs no
 * vt_call, so a repeated launch costs one question to the driver and one look-up. */
VT_INLINE bool vt_launched_before(CUfunction function) {
    if (__builtin_expect(vt_self.busy || !vt_tracking(), 0))
        return false;
    __typeof__(vt_queries.cuCtxGetId) ask = VT_LOAD(vt_queries.cuCtxGetId);
    unsigned long long id;
    uint64_t context = __builtin_expect(ask && !ask(NULL, &id), 1) ? id + 1 : vt_use_context();
    return vt_table_get(&vt_uses, vt_use_key(context, function, 0));
}

/* Whether the current context has had this use before. It takes no lock if so, as a rule. If not,
 * the call has its context, and remembers the use for vt_first_use_done. */
bool vt_is_first_use(struct vt_call *call, const void *handle, uint64_t variant);

/* Marks the call's use as had, until the end of its context or of `owner`. Not Locked. */
void vt_first_use_done(struct vt_call *call, const void *owner);

/* Locked. For a context or an owner that has ended. */
void vt_first_use_forget(const void *ended);

#endif
