/* Allocations under way in the runtime that no hook of the driver has seen yet.
 *
 * If the runtime reaches the driver past our hooks, the meter shows such a block before we know its
 * device. A reading that is taken then must not be believed, or the block counts twice. */
#ifndef VT_UNCOUNTED_H
#define VT_UNCOUNTED_H

#include "base/base.h"

/* This thread is about to ask the runtime for `bytes`; -1 if the size is not known yet. */
void vt_uncounted_begin(int64_t bytes);

/* Ends this thread's, if it has one. `bypassed`: it took memory, and no driver hook saw that. */
void vt_uncounted_end(bool bypassed);

/* Returns the most that such calls on other threads may have taken. For a window it is 0 until the
 * runtime has bypassed us once: threads that merely wait for the first context must not make it an
 * estimate. */
int64_t vt_uncounted_bytes(bool for_window);

#endif
