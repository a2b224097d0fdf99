#include "ledger/work.h"

#include "ledger/store.h"

VT_PER_PROCESS uint64_t vt_work_slack;
static VT_PER_PROCESS uint64_t restarted_at;

/* Not an atomic add: a lost step does no harm. */
static uint64_t add(uint64_t steps) {
    uint64_t *work = &vt_header()->work, sum = VT_LOAD(*work) + steps;
    if (steps)
        VT_STORE(*work, sum);
    return sum;
}

void vt_work_tell(void) {
    if (vt_tracking()) { /* else there may be no header */
        uint64_t work = add(vt_self.launches);
        VT_STORE(vt_work_slack, (work - VT_MIN(work, VT_LOAD(restarted_at))) / 256);
    }
    vt_self.launches = 0;
}

uint64_t vt_work_restart(void) {
    uint64_t work = add(vt_self.launches + 1);
    vt_self.launches = 0;
    VT_STORE(restarted_at, work);
    VT_STORE(vt_work_slack, 0);
    return work;
}

void vt_work_allocation(struct vt_site_record *site, bool follows_free) {
    uint64_t work = add(follows_free);
    if (VT_LOAD(vt_work_slack))
        VT_STORE(vt_work_slack, 0);
    site->rounds += site->calls && work != site->last_work;
    site->last_work = work;
    site->flags |= site->frees ? VT_SITE_REGREW : 0;
}
