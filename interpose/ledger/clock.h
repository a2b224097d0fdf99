/* The timeline's clock. Locked. */
#ifndef VT_CLOCK_H
#define VT_CLOCK_H

#include "base/base.h"
#include "vramtrack/timeline.h"

/* Returns the nanoseconds since its first reading, which are always more than those of the reading
 * before, or 0 after giving up. In a storm of events it may lag, by at most 32 events and one tick
 * of the kernel. Each reading also moves the end of the timeline. */
uint64_t vt_clock(void);

extern struct vt_clock_record *vt_clock_record VT_HIDDEN;

/* Returns what vt_clock last returned. */
static inline uint64_t vt_clock_latest(void) {
    return vt_clock_record ? vt_clock_record->now : 0;
}

#endif
