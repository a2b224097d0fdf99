/* Memory over time; vramtrack/timeline.h has the model. Locked. */
#ifndef VT_TIMELINE_H
#define VT_TIMELINE_H

#include "ledger/registry.h"

/* At each commit. `account->last_changed` is the first site that the event changed, or NULL. */
void vt_timeline_observe(struct vt_account *account);

#endif
