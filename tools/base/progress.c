/* A timer draws the line, because finding the symbols of a single ledger can take many seconds. */
#include "base/progress.h"

#include <errno.h>
#include <signal.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/base.h"

enum { WIDTH = 60 };

static size_t done, total;
static bool timing;
static volatile sig_atomic_t drawn;
static char line[WIDTH + 2];

/* The cursor stays at the start of the line, so that an error overwrites it. */
static void draw(int number) {
    (void)number;
    int error = errno;
    drawn = true;
    (void)!write(STDERR_FILENO, line, WIDTH + 1);
    errno = error;
}

/* The alarm is held back while the line changes, and for good after the last file. */
static void update(void) {
    sigset_t alarm;
    char text[WIDTH + 1] = "";
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    sigprocmask(SIG_BLOCK, &alarm, NULL);
    if (done < total)
        snprintf(text, sizeof text, "Reading %zu of %zu files", done + 1, total);
    snprintf(line, sizeof line, "%-*s\r", WIDTH, text);
    if (done < total) {
        sigprocmask(SIG_UNBLOCK, &alarm, NULL);
        return;
    }
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    signal(SIGALRM, SIG_IGN); /* drops one that is pending */
    if (drawn)
        draw(SIGALRM);
    timing = false;
    drawn = false;
    done = total = 0;
}

void vt_progress_add(size_t files) {
    static const struct itimerval timer = {.it_value.tv_sec = 2, .it_interval.tv_usec = 250000};
    if (!files || !isatty(STDERR_FILENO))
        return;
    if (!timing) {
        sigaction(SIGALRM, &(struct sigaction){.sa_handler = draw, .sa_flags = SA_RESTART}, NULL);
        setitimer(ITIMER_REAL, &timer, NULL);
    }
    timing = true;
    total += files;
    update();
}

void vt_progress_done(size_t files) {
    if (!timing)
        return;
    done += files;
    update();
}
