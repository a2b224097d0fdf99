/* VRAMTRACK_LOG: a line whenever a footprint has moved far enough. */
#ifndef VT_LOG_H
#define VT_LOG_H

#include "base/base.h"

void vt_log_write(void);

/* Writes the line that this thread's last commit asked for, if any. Call it without the lock. */
static inline void vt_log_flush(void) {
    if (vt_self.log.account)
        vt_log_write();
}

#endif
