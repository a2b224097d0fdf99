/* Windows: the meter is read before and after a call that may take memory unasked, and the call
 * is charged with the growth that the accounts do not explain. window.c has the arithmetic. */
#ifndef VT_WINDOW_H
#define VT_WINDOW_H

#include "meter/reading.h"

/* When the meter is slow, the first three are skipped, in this order. */
enum vt_window_type {
    VT_WINDOW_MINOR, /* As a rule it finds nothing, so skipping it is worth no note. */
    VT_WINDOW_SMALL,
    VT_WINDOW_LARGE,
    VT_WINDOW_CONTEXT_END,
    VT_WINDOW_CONTEXT,
    VT_WINDOW_UNSEEN /* It is for a context that exists already, so there is no "before". */
};

struct vt_window {
    struct vt_device *device; /* NULL once it is closed */
    enum vt_window_type type;
    bool skipped;
    bool alone;     /* No other call was under way when it opened. */
    uint64_t calls; /* the device's count at that moment */
    struct vt_reading before;
    struct vt_window *next; /* of the same call, on another device */
};

/* Who is to be charged with what a window finds. */
struct vt_payer {
    struct vt_site_key site; /* The window fills in the account. */
    const struct vt_context *context;
    const void *object; /* The charge is refunded when this ends. */
    CUcontext handle;   /* a new context, through which the meter can be read */
    int64_t detail;
    bool soft;            /* Some of the growth may belong to other objects. */
    bool may_shrink;      /* A drop is refunded to `object`, */
    bool shrinks_context; /* and what is left of it to the context. */
};

/* `releases` says that the call destroys something. */
void vt_window_open(struct vt_window *window, struct vt_device *device, enum vt_window_type type,
                    bool releases);

/* Each of these closes the window, and does nothing to a closed one. */
void vt_window_charge(struct vt_window *window, const struct vt_payer *payer);
void vt_window_refund(struct vt_window *window, const void *object);
void vt_window_close(struct vt_window *window);

#endif
