/* Shows on a terminal how far reading has come, once it has taken two seconds. */
#ifndef VT_PROGRESS_H
#define VT_PROGRESS_H

#include <stddef.h>

/* Adds files to those that are to be read. It takes over SIGALRM until all are done. */
void vt_progress_add(size_t files);

/* Counts files as read or given up. The line is erased after the last. */
void vt_progress_done(size_t files);

#endif
