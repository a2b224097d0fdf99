/* Failed calls, one record for each device, API, error and stack. Locked. */
#ifndef VT_FAILURES_H
#define VT_FAILURES_H

#include "ledger/pool_state.h"

/* Counts a failure, and returns its record, or NULL after giving up. A lack of device memory also
 * keeps every site's share at this instant: the first one's for good, and the latest one's until
 * the next. */
struct vt_failure_record *vt_failure_count(struct vt_failure_record failure);

/* If the failure that has just been counted is a lack of device memory, keeps the pools' state. */
void vt_failure_keep_state(struct vt_failure_facts facts);

#endif
