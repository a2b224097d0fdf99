/* What Python does with the exception that a lack of memory raises. Call these without the lock. */
#ifndef VT_PYTHON_ERRORS_H
#define VT_PYTHON_ERRORS_H

#include <stdbool.h>

/* Whether this thread is in an `except` or `finally` block for an exception. In doubt, false. */
bool vt_python_is_handling(void);

/* Has the ledger told, when the interpreter ends, which exception ended it. */
void vt_python_watch_ending(void);

#endif
