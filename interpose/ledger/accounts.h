/* Commits accounts. Everything here is Locked.
 *
 * An event changes one or more sites, and then commits the account: only then are rounding and pool
 * caches brought up to date and a peak looked for, so that no half-booked event can be a peak. */
#ifndef VT_ACCOUNTS_H
#define VT_ACCOUNTS_H

#include "ledger/sites.h"

/* The sum of the sites in the footprint, with rounding and pool caches up to date. */
int64_t vt_account_known(struct vt_account *account);

static inline bool vt_at_peak(const struct vt_account *account) {
    return account->record->current[VT_FOOTPRINT] == account->record->max[VT_FOOTPRINT];
}

void vt_commit(struct vt_account *account);

/* Commits, and makes this instant the peak even if it is no higher: the figures that were taken
 * for the peak have just been corrected. */
void vt_commit_as_peak(struct vt_account *account);

#endif
