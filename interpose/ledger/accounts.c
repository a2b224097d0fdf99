#include "ledger/accounts.h"

#include "base/settings.h"
#include "ledger/history.h"
#include "ledger/phases.h"
#include "ledger/pools.h"
#include "ledger/stretch.h"
#include "ledger/timeline.h"

VT_INLINE int64_t known(struct vt_account *account) {
    const int64_t *current = account->record->current;
    /* Below zero only while a block that the driver has given out again waits to be unbooked. */
    int64_t rounding = VT_MAX(account->rounding, 0);
    if (rounding && !account->rounding_site)
        account->rounding_site = vt_site(account, (struct vt_site_key){.kind = VT_ROUNDING});
    if (rounding != current[VT_ROUNDING])
        vt_site_add(account->rounding_site, rounding - current[VT_ROUNDING]);
    if (account->pools)
        vt_pools_book(account);
    return current[VT_FOOTPRINT] - current[VT_UNEXPLAINED];
}

int64_t vt_account_known(struct vt_account *account) {
    return known(account);
}

/* The line is written later, when the thread has let go of the lock. */
static void consider_logging(struct vt_account *account) {
    int64_t step = vt_option(VT_OPTION_LOG);
    int64_t now = account->record->current[account->slot ? VT_FOOTPRINT : VT_TENSORS];
    if (!step || llabs(now - account->logged) < step)
        return;
    if (vt_self.log.account && vt_self.log.account != account)
        return;
    vt_self.log.moved = (vt_self.log.account ? vt_self.log.moved : 0) + now - account->logged;
    vt_self.log.account = account;
    vt_self.log.site = account->last_changed;
    vt_self.log.now = account->logged = now;
}

static void commit(struct vt_account *account, bool as_peak) {
    struct vt_account_record *record = account->record;
    (void)known(account);
    if (as_peak || record->current[VT_FOOTPRINT] > record->max[VT_FOOTPRINT]) {
        if (as_peak && account->since_reset[VT_FOOTPRINT] == record->max[VT_FOOTPRINT])
            account->since_reset[VT_FOOTPRINT] = record->current[VT_FOOTPRINT];
        record->max[VT_FOOTPRINT] = record->current[VT_FOOTPRINT];
        VT_STORE(record->peak_stamp, record->peak_stamp + 1);
        account->peak_read = false;
    }
    for (unsigned risen = account->risen | 1U << VT_FOOTPRINT; risen; risen &= risen - 1) {
        int figure = __builtin_ctz(risen);
        account->since_reset[figure] =
            VT_MAX(account->since_reset[figure], record->current[figure]);
        if (record->current[figure] > record->max[figure]) {
            record->max[figure] = record->current[figure];
            record->max_stamp[figure]++;
        }
    }
    account->risen = 0;
    account->highest = VT_MAX(account->highest, record->current[VT_FOOTPRINT]);
    vt_phases_observe(account);
    vt_timeline_observe(account);
    vt_stretch_observe(account);
    vt_history_commit();
    consider_logging(account);
    account->last_changed = NULL;
}

void vt_commit(struct vt_account *account) {
    commit(account, false);
}

void vt_commit_as_peak(struct vt_account *account) {
    commit(account, true);
}
