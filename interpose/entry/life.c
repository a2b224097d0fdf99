/* The library's constructor, and the exit handler that writes the report. */
#include <errno.h>
#include <pthread.h>
#include <unistd.h>

#include "base/loader.h"
#include "base/settings.h"
#include "ledger/clock.h"
#include "ledger/store.h"
#include "process/activate.h"
#include "process/identity.h"
#include "process/report.h"
#include "process/signal.h"
#include "route/bypass.h"

static void finish(int status, void *unused) {
    (void)unused;
    /* A child of vfork or of a raw clone has our state, but the ledger is its parent's. */
    if (vt_active() && vt_header()->pid != getpid())
        return;
    int cancel;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel);
    /* Not after exit() from a signal that came within us, nor in a child that never used CUDA. */
    bool may_look = !vt_self.busy && (vt_active() || !vt_forked());
    vt_self.busy = true;
    if (may_look)
        vt_note_bypasses();
    if (!vt_active()) {
        vt_self.busy = false;
        return;
    }
    bool locked = vt_lock();
    if (locked)
        (void)vt_clock(); /* the end of the timeline */
    vt_end_tracking();    /* other threads may still run */
    if (locked)
        vt_unlock();
    vt_note_peak_rss();
    vt_header()->exit_status = status & 0xff;
    vt_header()->complete = true;
    vt_report_at_exit();
}

/* Handlers run in reverse order, and the one that runs every library's destructors is registered
 * after ours. So we report after all of them, which atexit and a destructor of our own would not.
 */
__attribute__((constructor)) static void start(void) {
    /* Two copies would each count every call, so all but the first only pass calls on. */
    if (vt_follows_a_copy()) {
        vt_end_tracking();
        return;
    }
    int error = errno;
    (void)vt_settings();
    vt_signal_install();
    pthread_atfork(vt_walks_pause, vt_walks_resume, vt_forget_parent);
    on_exit(finish, NULL);
    errno = error;
}

/* A program built with AddressSanitizer would otherwise refuse to start behind a preload. */
VT_EXPORT const char *vt_asan_options(void) __asm__("__asan_default_options");

VT_UNCHECKED const char *vt_asan_options(void) {
    return "verify_asan_link_order=0";
}
