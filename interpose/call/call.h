/* One intercepted call, from before the real function to after it.
 *
 * Every wrapper is: begin, the hook's "before", the real call, the hook's "after" if the call
 * succeeded, end. This struct has what all hooks share, and what vt_call_end needs if the real call
 * fails: it then undoes the "before", closes the windows and records the failure. Whatever else a
 * "before" has for its "after", it returns in a struct of its own family's. */
#ifndef VT_CALL_H
#define VT_CALL_H

#include <pthread.h>

#include "ledger/blocks.h"
#include "ledger/text.h"
#include "meter/sampler.h"
#include "meter/window.h"
#include "stack/stack.h"

struct vt_call {
    const char *api; /* a string literal */
    CUresult result;
    int error_number; /* the program's errno */
    bool per_thread;  /* It is a _ptsz entry, whose null stream is the thread's own. */
    bool runtime;     /* It is a wrapper of the runtime, not of the driver. */
    bool handled;     /* A driver hook within this wrapper has counted it, or its failure. */
    bool releases;    /* It frees something, so "shutting down" counts as success. */
    bool question;    /* Programs expect it to fail, so only a lack of memory is recorded. */
    bool skip;        /* "before" found that "after" has nothing to do. */
    bool forwarded;   /* The real function is running. */
    struct vt_device *device;
    struct vt_context *context;
    int64_t bytes;  /* what it asks for, or -1 */
    int64_t limit;  /* the most that the pool which it asks may hold, or 0 */
    int64_t moving; /* the most bytes that it may move while it is under way on `device`, or -1 */
    struct vt_window *windows; /* one for each device on which it may take memory unasked */
    struct {
        void (*put_back)(void *taken); /* Locked */
        void *taken;
    } undo; /* what "before" has taken out of the books, which a failure puts back */

    /* vt_call_forward fills the rest. */
    struct vt_call *outer; /* the runtime wrapper around this one */
    struct _pthread_cleanup_buffer cleanup;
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

/* This is the allocation or free that a runtime wrapper around it asked for, if there is one. It
 * takes that wrapper's name, and leaves it nothing to count. */
void vt_call_stand_for_runtime(struct vt_call *call);

/* Locked. Puts the call among those under way on the device, as one that may move up to `bytes`. It
 * leaves them at its end or, sooner, once its effect is in the books. */
void vt_call_enter(struct vt_call *call, struct vt_device *device, int64_t bytes);
void vt_call_leave(struct vt_call *call);

/* Calls `refresh` unless it is NULL, and then enters the device unless that is. */
void vt_call_move(struct vt_call *call, struct vt_device *device, int64_t bytes,
                  vt_refresh *refresh);

/* Enters the device for an allocation that adds up to `growth`, once no stale figure can go into a
 * peak. */
void vt_call_grow(struct vt_call *call, struct vt_device *device, int64_t bytes, int64_t growth);

/* Opens one more window, unless `device` is NULL. */
void vt_call_window(struct vt_call *call, struct vt_device *device, enum vt_window_type type);

/* The key of this call's site. It walks the stack. */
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
