/* Starts a program, and stands in for it until it has ended. */
#ifndef VT_SUPERVISE_H
#define VT_SUPERVISE_H

#include "command/roster.h"
#include "report/model.h"

struct vt_outcome {
    pid_t pid;
    bool started;      /* exec worked */
    int status;        /* as wait gives it */
    int stop_signal;   /* the SIGTERM or SIGINT that the job was sent; else 0 */
    json_t *survivors; /* {pid, program} of each process that it left running */
};

/* Passes signals on, reaps orphans and fills the roster. Of the descriptors that the program
 * inherits, we keep only stderr and those of the file `kept`, which may be NULL.
 *
 * All signals stay blocked afterwards: a second Ctrl-C must not cost the report. Returns false,
 * having said why, if there was no process to try the program in. */
bool vt_supervise(char *const *command, const char *kept, struct vt_roster *roster,
                  struct vt_outcome *outcome);

#endif
