/* Runs the `vramtrack` command that lies beside the library. Call it without the lock. */
#ifndef VT_HELPER_H
#define VT_HELPER_H

#include <stddef.h>

/* `arguments` ends with NULL, and its first element is filled here. What the command prints on
 * stdout goes into `output`. Returns its exit status, or -1 if it did not run to its end.
 * The program sees no child, no SIGCHLD and no descriptor. */
int vt_helper(const char **arguments, char *output, size_t size);

#endif
