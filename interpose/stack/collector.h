/* Whether Python's garbage collector is at work, which tells a tensor that a reference cycle kept
 * from one that its last reference freed. Call these without the lock. They need no GIL. */
#ifndef VT_COLLECTOR_H
#define VT_COLLECTOR_H

#include <stdbool.h>

/* Call this for each new tensor. */
void vt_collector_watch(void);

/* Returns whether what is being freed now is garbage that the program left while it ran. */
bool vt_collector_is_freeing(void);

#endif
