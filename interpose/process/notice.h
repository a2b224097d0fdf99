/* Sends notices to `run`, and does nothing in a process that it did not start. These keep errno,
 * are no cancellation points, and may be called from a signal handler. */
#ifndef VT_NOTICE_H
#define VT_NOTICE_H

#include "vramtrack/notice.h"

void vt_notify(struct vt_notice notice);

/* Says that this process has begun its ledger, whether or not that could be written. */
void vt_notify_tracked(void);

#endif
