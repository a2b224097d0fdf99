#include "call/call.h"

#include <errno.h>

#include "base/driver.h"
#include "ledger/failures.h"
#include "ledger/log.h"
#include "ledger/text.h"
#include "meter/pools.h"
#include "meter/uncounted.h"
#include "process/activate.h"
#include "stack/python_errors.h"
#include "stack/stack.h"

/* A forked child that only runs its parent's clean-up has not used CUDA, and gets no report. */
VT_RARE static bool cleans_up_after_parent(const char *api) {
    static const char *const verbs[] = {"Free",  "Release",    "Destroy", "Unload",
                                        "Unmap", "Unregister", "Close"};
    for (size_t i = 0; vt_forked() && i < VT_COUNT(verbs); i++)
        if (strstr(api, verbs[i]))
            return true;
    return false;
}

bool vt_call_begin(struct vt_call *call, const char *api, bool per_thread, bool runtime) {
    bool first = !vt_active();
    if (vt_self.busy || !vt_tracking() || (first && cleans_up_after_parent(api)))
        return false;
    vt_self.busy = true;
    memset(call, 0, offsetof(struct vt_call, outer));
    call->api = api;
    call->error_number = errno;
    call->per_thread = per_thread;
    call->runtime = runtime;
    call->bytes = call->moving = -1;
    if (first)
        vt_activate();
    return true;
}

/* glibc runs these handlers when a thread is cancelled, and also when it leaves by longjmp. Unlike
 * the macros of pthread.h they need no setjmp. */
void push_cleanup(struct _pthread_cleanup_buffer *buffer, void (*handler)(void *),
                  void *argument) __asm__("_pthread_cleanup_push");
void pop_cleanup(struct _pthread_cleanup_buffer *buffer, int run) __asm__("_pthread_cleanup_pop");

static void come_back(struct vt_call *call) {
    if (!call->runtime)
        return;
    vt_self.busy = true;
    vt_self.runtime_call = call->outer;
    if (call->outer)
        call->outer->handled = true;
}

/* The real function will never return, and the thread goes on to its own clean-up. What the call
 * did is unknown: it is taken to have done nothing, and the meter finds the rest. */
static void abandon(void *argument) {
    struct vt_call *call = argument;
    call->forwarded = false;
    call->error_number = errno;
    come_back(call);
    call->result = CUDA_ERROR_NOT_SUPPORTED;
    call->handled = true;
    (void)vt_call_end(call);
}

VT_RARE void vt_call_unwound(struct vt_call *call) {
    pop_cleanup(&call->cleanup, 1);
}

void vt_call_forward(struct vt_call *call) {
    call->forwarded = true;
    if (call->runtime) {
        call->outer = vt_self.runtime_call;
        vt_self.runtime_call = call;
        vt_self.busy = false;
    }
    push_cleanup(&call->cleanup, abandon, call);
    errno = call->error_number;
}

static bool succeeded(const struct vt_call *call) {
    return !call->result || (call->releases && call->result == CUDA_ERROR_DEINITIALIZED);
}

bool vt_call_returned(struct vt_call *call, CUresult result) {
    call->error_number = errno;
    call->result = result;
    call->forwarded = false;
    pop_cleanup(&call->cleanup, 0);
    come_back(call);
    if (result == CUDA_ERROR_DEINITIALIZED && !vt_exiting() && !call->runtime && call->releases)
        vt_begin_exiting();
    return succeeded(call) && !call->skip && vt_tracking();
}

void vt_call_record_failure(struct vt_call *call) {
    struct vt_site_key site = vt_call_site(call, VT_ALLOCATED);
    struct vt_device *device = call->device;
    struct vt_failure_facts facts = {.pool_limit = call->limit};
    if (device && call->result == CUDA_ERROR_OUT_OF_MEMORY) {
        vt_pools_read(device);
        facts.in_handler = vt_python_is_handling();
        vt_python_watch_ending();
    }
    if (!vt_lock())
        return;
    if (device)
        vt_commit(device->account);
    struct vt_failure_record *failure =
        vt_failure_count((struct vt_failure_record){.account = device ? device->account->ref : 0,
                                                    .api = site.api,
                                                    .stack = site.stack,
                                                    .error = (int32_t)call->result,
                                                    .bytes = call->bytes,
                                                    .free = -1});
    vt_failure_keep_state(facts);
    uint64_t number = failure ? failure->count : 0;
    vt_unlock();
    if (!failure || !device || (number > 1 && call->result != CUDA_ERROR_OUT_OF_MEMORY))
        return;
    int64_t free_bytes = vt_meter_free_bytes(device);
    if (!vt_lock())
        return;
    if (number == failure->count) /* another thread may have failed there since */
        failure->last_free = free_bytes;
    if (number == 1)
        failure->free = free_bytes;
    vt_unlock();
}

__attribute__((noinline)) static void wind_up(struct vt_call *call) {
    bool failed = !succeeded(call);
    while (call->windows) {
        struct vt_window *window = call->windows;
        call->windows = window->next;
        vt_window_close(window);
        free(window);
    }
    if ((call->moving >= 0 || (failed && call->undo.taken)) && vt_lock()) {
        if (failed && call->undo.taken)
            call->undo.put_back(call->undo.taken);
        vt_call_leave(call);
        vt_unlock();
    }
    if (failed && !call->handled && call->result != CUDA_ERROR_DEINITIALIZED &&
        (!call->question || call->result == CUDA_ERROR_OUT_OF_MEMORY)) {
        vt_call_record_failure(call);
        if (!call->runtime && vt_self.runtime_call)
            vt_self.runtime_call->handled = true;
    }
}

CUresult vt_call_end(struct vt_call *call) {
    if (call->result || call->windows || call->moving >= 0)
        wind_up(call);
    if (call->runtime)
        vt_uncounted_end(false);
    if (call->device && call->device->unsettled)
        vt_sample_if_unsettled(call->device);
    vt_log_flush();
    vt_self.busy = false;
    errno = call->error_number;
    return call->result;
}

VT_RARE CUresult vt_call_failed(const char *api, CUresult result) {
    struct vt_call call;
    if (!vt_call_begin(&call, api, false, false))
        return result;
    call.result = result;
    return vt_call_end(&call);
}

void vt_call_stand_for_runtime(struct vt_call *call) {
    if (call->runtime || !vt_self.runtime_call)
        return;
    call->api = vt_self.runtime_call->api;
    vt_self.runtime_call->handled = true;
    vt_uncounted_end(false);
}

void vt_call_enter(struct vt_call *call, struct vt_device *device, int64_t bytes) {
    if (call->moving >= 0)
        return;
    call->device = device;
    call->moving = VT_MIN(bytes, (int64_t)1 << 48) + 2 * VT_PAGE; /* a page at either end */
    vt_device_enter(device, call->moving);
    if (call->runtime)
        vt_uncounted_end(bytes > 0);
}

void vt_call_leave(struct vt_call *call) {
    if (call->moving >= 0)
        vt_device_leave(call->device, call->moving);
    call->moving = -1;
}

void vt_call_move(struct vt_call *call, struct vt_device *device, int64_t bytes,
                  vt_refresh *refresh) {
    if (refresh)
        refresh(device);
    if (!device || call->moving >= 0 || !vt_lock())
        return;
    vt_call_enter(call, device, bytes);
    vt_unlock();
}

void vt_call_grow(struct vt_call *call, struct vt_device *device, int64_t bytes, int64_t growth) {
    if (!vt_lock())
        return;
    /* A runtime wrapper comes here after its allocation, when a reading would count it twice. */
    vt_refresh *refresh = call->runtime ? NULL : vt_refresh_before_growth(device, growth);
    if (!refresh)
        vt_call_enter(call, device, bytes);
    vt_unlock();
    if (refresh)
        vt_call_move(call, device, bytes, refresh);
}

void vt_call_window(struct vt_call *call, struct vt_device *device, enum vt_window_type type) {
    struct vt_window *window = device ? vt_new(sizeof *window) : NULL;
    if (!window)
        return;
    vt_window_open(window, device, type, call->releases);
    LL_APPEND(call->windows, window);
}
