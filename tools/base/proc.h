/* What /proc says about processes. Nothing here keeps memory, so it may be asked again and again.
 */
#ifndef VT_PROC_H
#define VT_PROC_H

#include <stdbool.h>
#include <sys/types.h>

struct vt_proc {
    pid_t pid, parent;
    char state; /* R, S, T, Z and so on; 0 if there is no such process */
    char name[16];
};

struct vt_proc vt_proc(pid_t pid);

/* Whether a signal or a debugger has stopped it. */
bool vt_is_stopped(pid_t pid);

/* Calls `found` for each child of this process. */
void vt_each_child(void (*found)(void *context, struct vt_proc child), void *context);

#endif
