/* Finds the unwind table for a return address. Call this without the lock. */
#ifndef VT_TABLES_H
#define VT_TABLES_H

#include "stack/step.h"

/* Any value may be given: the address is only looked up. */
struct vt_step vt_find_step(uint64_t return_address);

#endif
