/* For the hooks that open a window only at the first use of something in a context. */
#ifndef VT_FIRST_USE_H
#define VT_FIRST_USE_H

#include "call/call.h"

struct vt_use {
    uint64_t key;
    bool first;
};

/* Finds whether the current context has had this use before. If not, the call gets its context. */
struct vt_use vt_use_of(struct vt_call *call, const void *handle, uint64_t variant);

/* Marks the use as had, until the end of the call's context or of `owner`. */
void vt_use_done(const struct vt_call *call, struct vt_use use, const void *owner);

#endif
