/* Turning tracking on. Until the program's first CUDA call, the library only waits. */
#ifndef VT_ACTIVATE_H
#define VT_ACTIVATE_H

#include <stdbool.h>

/* Gives the ledger its file, on the first call. Call it without the lock. */
void vt_activate(void);
bool vt_active(void);

#endif
