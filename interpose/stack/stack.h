/* Call stacks. Call these without the lock. */
#ifndef VT_STACK_H
#define VT_STACK_H

#include "vramtrack/ledger.h"

/* The calling thread's native and Python frames, less our own, stored once. 0 after giving up. */
vt_ref vt_stack(void);

/* Until it is called again with 0, vt_stack gives this thread `stack` and walks nothing. That lets
 * a worker thread allocate on the line of the thread that it works for. Returns the former loan. */
vt_ref vt_stack_lend(vt_ref stack);

/* The loaded module that holds an address, or 0. */
vt_ref vt_module_holding(const void *address);

#endif
