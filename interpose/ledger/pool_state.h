/* Keeps what a device's pools looked like when its memory ran out. Locked. */
#ifndef VT_POOL_STATE_H
#define VT_POOL_STATE_H

#include "vramtrack/oom.h"

/* What the caller knows of a failure, beside its record. */
struct vt_failure_facts {
    bool in_handler;    /* the thread is handling an exception */
    int64_t pool_limit; /* the maxSize of the driver's pool that was asked, or 0 */
};

/* For a failure that has just been counted and stamped. */
void vt_pool_state_keep(vt_ref failure, struct vt_failure_facts facts);

/* Adds VT_OOM_ flags to the latest state, if there is one. */
void vt_pool_state_flag(uint32_t flags);

#endif
