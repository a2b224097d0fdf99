/* The program's progress, against which a site's growth is judged: launches, and allocations that
 * follow a free. Threads count launches by themselves, and tell the ledger of the first one after
 * each allocation, and then of each 1/256 that they add. */
#ifndef VT_WORK_H
#define VT_WORK_H

#include "base/base.h"
#include "vramtrack/ledger.h"

extern uint64_t vt_work_slack VT_HIDDEN;
VT_RARE void vt_work_tell(void);

/* Needs no lock. */
static inline void vt_work_launch(void) {
    if (++vt_self.launches > VT_LOAD(vt_work_slack))
        vt_work_tell();
}

/* Locked. Takes one step, from which launches are told as finely as at the start. Returns the work
 * so far, which is more than that of any earlier allocation. */
uint64_t vt_work_restart(void);

/* Locked. Keeps what tells a site that grows while the program works from one filled once. */
void vt_work_allocation(struct vt_site_record *site, bool follows_free);

#endif
