#include "meter/settle.h"

#include "meter/charges.h"
#include "meter/gaps.h"

void vt_settle(struct vt_device *device, int64_t excess) {
    struct vt_account *account = device->account;
    int64_t drift = excess - vt_unexplained(device), left = drift;
    bool counted_peak = vt_at_peak(account) && !account->peak_read && !device->gap.shrank;
    vt_gap_bound(device, drift);
    /* A drop is likelier to be that of an unread release than that of a soft charge. */
    if (drift < 0)
        left = vt_gap_end(device, left);
    if (device->unsettled)
        left = vt_charges_correct(device, left, !device->gap.grew);
    left = vt_gap_end(device, left);
    vt_account_set(account, VT_UNEXPLAINED, vt_unexplained(device) + left);
    /* A peak that was only counted may be too high by what we guessed: rounding and estimates. A
     * larger drop is memory that really went away since. */
    if (counted_peak && drift < 0 && -left <= account->record->current[VT_ROUNDING])
        vt_commit_as_peak(account);
    else
        vt_commit(account);
    account->peak_read |= counted_peak || vt_at_peak(account);
    device->unsettled = false;
    device->freed_since_reading = false;
}
