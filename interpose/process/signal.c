#include "process/signal.h"

#include <errno.h>
#include <semaphore.h>
#include <time.h>

#include "base/say.h"
#include "base/settings.h"
#include "base/thread.h"
#include "ledger/log.h"
#include "process/report.h"

static VT_PER_PROCESS sem_t requests;
static VT_PER_PROCESS bool serving;

static void on_signal(int number) {
    (void)number;
    int error = errno;
    if (VT_LOAD(serving))
        sem_post(&requests);
    errno = error;
}

void vt_signal_install(void) {
    int number = (int)vt_option(VT_OPTION_SIGNAL);
    struct sigaction old;
    if (number && !sigaction(number, NULL, &old) &&
        (old.sa_handler == SIG_DFL || old.sa_handler == SIG_IGN))
        sigaction(number, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART},
                  NULL);
}

static void step(void) {
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec++;
    if (sem_timedwait(&requests, &deadline))
        return;
    char path[PATH_MAX];
    if (vt_report_now(NULL, path, sizeof path))
        vt_say("wrote %s", path);
    vt_log_flush();
}

void vt_signal_serve(void) {
    if (!vt_option(VT_OPTION_SIGNAL) || sem_init(&requests, 0, 0))
        return;
    VT_STORE(serving, true);
    vt_thread_start(step);
}
