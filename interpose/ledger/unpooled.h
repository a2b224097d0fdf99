/* What is allocated outside the segments of frameworks' pools. Unlike `allocated`, its rise during
 * a piece of code does not depend on what earlier code left in a pool's cache, so the pytest marker
 * judges by it. Everything here is Locked. */
#ifndef VT_UNPOOLED_H
#define VT_UNPOOLED_H

#include "base/base.h"

struct vt_unpooled {
    int64_t current;
    int64_t peak; /* since the last reset */
};

/* `slot` is an account's: its ordinal plus one. */
void vt_unpooled_add(int slot, int64_t bytes);
struct vt_unpooled vt_unpooled(int slot);

void vt_unpooled_reset_peaks(void);

#endif
