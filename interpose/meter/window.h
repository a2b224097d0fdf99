/* Windows: the meter is read before and after a call that may take memory unasked, and the call
 * is charged with the growth that the accounts do not explain. Call these without the lock. */
#ifndef VT_WINDOW_H
#define VT_WINDOW_H

#include "meter/reading.h"

enum vt_window_type {
    VT_WINDOW_MINOR, /* as a rule finds nothing, so it gives way first, and with no note */
    VT_WINDOW_SMALL, /* reads nothing while the meter is too slow */
    VT_WINDOW_LARGE,
    VT_WINDOW_CONTEXT,
    VT_WINDOW_UNSEEN /* for a context that exists already: there is no "before" */
};

struct vt_window {
    struct vt_device *device; /* NULL once closed */
    enum vt_window_type type;
    bool skipped;
    bool alone;     /* no other call was under way when it opened */
    uint64_t calls; /* the device's count then */
    struct vt_reading before;
};

struct vt_claim {
    struct vt_site_key site; /* the account is filled in */
    const struct vt_context *context;
    const void *object; /* whose end gives the memory back */
    CUcontext handle;   /* a new context, through which the meter can be read */
    int64_t detail;
    bool soft;            /* some of the growth may belong to other objects */
    bool may_shrink;      /* a drop refunds `object` */
    bool shrinks_context; /* and what is left of it, the context */
};

void vt_window_open(struct vt_window *window, struct vt_device *device, enum vt_window_type type);

/* Each of these closes the window, and does nothing to a closed one. */
void vt_window_charge(struct vt_window *window, const struct vt_claim *claim);
void vt_window_refund(struct vt_window *window, const void *object);
void vt_window_close(struct vt_window *window);

#endif
