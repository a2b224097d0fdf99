/* The contexts that are alive, by handle. */
#ifndef VT_CONTEXTS_H
#define VT_CONTEXTS_H

#include "call/call.h"

/* Never freed, because a call on another thread may still point to one that has ended. Its memory
 * serves a new context only after many others have ended too. */
struct vt_context {
    struct vt_device *device;
    struct vt_site *site;
    struct vt_context_name *names; /* its handle, and those of green contexts that share it */
    bool named;                    /* Its own handle is among them. */
    _Atomic bool ending;           /* A call that destroys it is under way. */
    bool ended;
    int attached;                   /* the references that cuCtxAttach has added */
    _Atomic int spare_events;       /* destroyed, and not yet made up for by new ones */
    struct vt_context *prev, *next; /* on its device, or among the ended */
};

/* Sets the call's context and device to the thread's current ones, or leaves them NULL. A context
 * that turns up here without its creation having been seen is charged to this call. */
void vt_context_current(struct vt_call *call);

/* Locked. NULL for a handle that is not known. */
struct vt_context *vt_context_find(CUcontext handle);

/* Makes `handle` the context's own name, or that of a green context which lives on it. */
void vt_context_name(struct vt_context *context, CUcontext handle, bool green);

/* Books the context that was made while `window` was open, unless another thread has. `handle`
 * may be NULL for a primary context. Returns NULL after giving up. */
struct vt_context *vt_context_add(struct vt_call *call, struct vt_window *window, CUcontext handle,
                                  bool primary);

/* Ends the primary context in the books if the driver has replaced or ended it unseen. */
void vt_context_check_primary(struct vt_device *device, CUcontext handle);

/* Takes back its blocks and charges. */
void vt_context_end(struct vt_context *context);

/* Locked. Something was allocated or launched in it. */
void vt_context_use(const struct vt_context *context);

/* 1 or 0, or -1 if the driver does not say. */
int vt_primary_active(const struct vt_device *device);

#endif
