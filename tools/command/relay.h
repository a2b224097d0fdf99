/* Makes `run` and the program look like one process to those who send signals. */
#ifndef VT_RELAY_H
#define VT_RELAY_H

#include <signal.h>

struct vt_relay {
    pid_t program;
    pid_t witness; /* 0 if there is none */
    int socket;    /* to the witness */
};

/* Every signal must be blocked, from before this call until after the last of these. `command` is
 * the program's part of our own arguments. */
struct vt_relay vt_relay_start(pid_t program, char *const *command);

/* Passes a signal that we received on to the program, unless it has received that one itself. */
void vt_relay_signal(const struct vt_relay *relay, const siginfo_t *signal);

/* Stops as the program did, so that a shell sees it, and returns when either is continued. */
void vt_relay_stop(const struct vt_relay *relay, int number);

void vt_relay_end(struct vt_relay *relay);

#endif
