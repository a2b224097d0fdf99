/* One intercepted call, from before the real function to after it.
 *
 * Every wrapper is: begin, the hook's "before", the real call, the hook's "after" if the call
 * succeeded, end. A "before" leaves in the call what it took or opened; if the real call fails,
 * vt_call_end puts that back, closes the windows and records the failure. */
#ifndef VT_CALL_H
#define VT_CALL_H

#include <pthread.h>

#include "ledger/blocks.h"
#include "ledger/text.h"
#include "meter/window.h"
#include "stack/stack.h"

enum { VT_CALL_WINDOWS = 16 };

struct vt_call {
    const char *api; /* a string literal */
    CUresult result;
    int error_number;      /* the program's errno */
    bool per_thread;       /* a _ptsz entry: the null stream is the thread's own */
    bool runtime;          /* a wrapper of the runtime, not of the driver */
    bool handled;          /* runtime: a driver hook has counted it, or its failure */
    bool releases;         /* it frees something, so "shutting down" counts as success */
    bool question;         /* programs expect it to fail: only want of memory is a failure */
    bool skip;             /* "before" found that "after" has nothing to do */
    bool forwarded;        /* the real function is running */
    struct vt_call *outer; /* runtime: the wrapper around this one */
    struct vt_device *device;
    struct vt_context *context;
    int64_t bytes;                 /* asked for; -1: none */
    int64_t limit;                 /* of the pool that is asked; 0: none */
    int64_t moving;                /* with which it entered the device; -1: it has not */
    void *taken;                   /* out of the books for the time of the call */
    void (*put_back)(void *taken); /* Locked */
    struct vt_block_key key;       /* what a free names */
    const void *object;
    size_t stack_limit; /* before a launch or a new limit; SIZE_MAX: not asked */
    uint64_t value;     /* anything else that "before" passes to "after" */
    unsigned window_count;
    struct _pthread_cleanup_buffer cleanup; /* this and what follows are not zeroed */
    struct vt_window windows[VT_CALL_WINDOWS];
};

/* False if the call is to pass through uncounted: it comes from within another, or from us. */
bool vt_call_begin(struct vt_call *call, const char *api, bool per_thread, bool runtime);

/* Just before the real function, and with its result; the second says whether it succeeded. */
void vt_call_forward(struct vt_call *call);
bool vt_call_returned(struct vt_call *call, CUresult result);

/* For the cleanup attribute: ends a call whose real function an exception has left. */
void vt_call_unwound(struct vt_call *call);

static inline void vt_call_end_if_unwound(struct vt_call **call) {
    if ((*call)->forwarded)
        vt_call_unwound(*call);
}

CUresult vt_call_end(struct vt_call *call);

/* All that a call needs which had nothing to do before it, and has failed. Returns `result`. */
CUresult vt_call_failed(const char *api, CUresult result);

/* Records a failure, at the caller's stack. */
void vt_call_record_failure(struct vt_call *call);

/* This is the allocation or free that a runtime wrapper around it asked for: it takes that name. */
void vt_call_claim(struct vt_call *call);

/* Enters the device until the call's end, as moving up to `bytes`. */
void vt_call_move(struct vt_call *call, struct vt_device *device, int64_t bytes);

/* The same for an allocation that adds up to `growth`, once no stale figure can go into a peak. */
void vt_call_grow(struct vt_call *call, struct vt_device *device, int64_t bytes, int64_t growth);

/* Locked. For hooks that hold the lock anyway: enters, and leaves once the call is in the books. */
void vt_call_enter(struct vt_call *call, struct vt_device *device, int64_t bytes);
void vt_call_leave(struct vt_call *call);

/* Opens one more window. */
void vt_call_window(struct vt_call *call, struct vt_device *device, enum vt_window_type type);

/* The key of this call's site. Call it without the lock: it walks the stack. */
VT_INLINE struct vt_site_key vt_call_site(const struct vt_call *call, enum vt_kind kind) {
    return (struct vt_site_key){.kind = kind, .stack = vt_stack(), .api = vt_literal(call->api)};
}

static inline CUstream vt_call_stream(const struct vt_call *call, CUstream stream) {
    return !stream && call->per_thread ? CU_STREAM_PER_THREAD : stream;
}

/* A size as the accounts keep it. Only a call that fails can ask for more. */
static inline int64_t vt_bytes(uint64_t size) {
    return (int64_t)VT_MIN(size, (uint64_t)INT64_MAX);
}

#endif
