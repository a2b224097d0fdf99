#include "meter/gaps.h"

#include "ledger/store.h"
#include "meter/charges.h"

static void set_flags(struct vt_device *device, uint32_t flags) {
    struct vt_gap *gap = &device->gap;
    struct vt_gaps_record fresh = {.account = device->account->ref};
    if (!gap->record)
        gap->record = vt_store_add(VT_RECORD_GAPS, &fresh, sizeof fresh, NULL);
    if (gap->record)
        gap->record->flags |= flags;
    gap->minor_windows_count = true;
}

void vt_gap_grew(struct vt_device *device, const struct vt_site_key *site,
                 const struct vt_context *context) {
    struct vt_gap *gap = &device->gap;
    if (vt_device_meter(device) < VT_METER_DEVICE)
        return; /* With no meter, the measured kinds are unknown in any case. */
    if (!gap->grew) {
        device->account->highest = device->account->record->current[VT_FOOTPRINT];
        gap->grew = true;
        gap->mixed = gap->shrank;
        gap->calls = 0;
        gap->site = site ? *site : (struct vt_site_key){0};
        gap->context = context;
    }
    gap->calls++;
    gap->mixed |= !site || context != gap->context || memcmp(site, &gap->site, sizeof *site) != 0;
    set_flags(device, VT_GAP_OPEN);
}

void vt_gap_shrank(struct vt_device *device) {
    device->gap.shrank = device->gap.mixed = true;
    if (device->gap.grew)
        set_flags(device, VT_GAP_UNBOUNDED);
}

void vt_gap_silent(struct vt_device *device) {
    vt_gap_grew(device, NULL, NULL);
    device->gap.shrank = true; /* Memory that came by no hook may go by none. */
    set_flags(device, VT_GAP_SILENT);
}

/* What a gap's calls took cannot be split among their objects, so the gap itself stands for them.
 */
int64_t vt_gap_refund(struct vt_device *device, int64_t bytes) {
    return vt_refund(device, &device->gap, bytes, false);
}

void vt_gap_drop_guesses(struct vt_device *device) {
    if (!device->gap.shrank)
        return;
    device->gap.shrank = false;
    bool dropped = vt_gap_refund(device, INT64_MAX) < INT64_MAX || vt_unexplained(device) > 0;
    vt_account_set(device->account, VT_UNEXPLAINED, VT_MIN(vt_unexplained(device), 0));
    vt_commit(device->account);
    if (dropped)
        vt_gap_grew(device, NULL, NULL);
}

/* The bound is stored before the flag is cleared, in case the process is killed in between. */
void vt_gap_bound(struct vt_device *device, int64_t drift) {
    struct vt_gaps_record *record = device->gap.record;
    if (!device->gap.grew || !record)
        return;
    record->at_most = VT_MAX(record->at_most, device->account->highest + VT_MAX(drift, 0));
    VT_STORE(record->flags, record->flags & ~(uint32_t)VT_GAP_OPEN);
}

int64_t vt_gap_end(struct vt_device *device, int64_t drift) {
    struct vt_gap *gap = &device->gap;
    struct vt_site *site =
        gap->grew && !gap->mixed && drift > 0 ? vt_site(device->account, gap->site) : NULL;
    if (site) {
        site->record->calls += gap->calls;
        site->record->flags |= VT_SITE_ESTIMATE;
        vt_charge(device, &(struct vt_charge){.key = {site, gap->context, gap}, .bytes = drift});
        drift = 0;
    } else if (gap->shrank && drift < 0) {
        drift = -vt_gap_refund(device, -drift);
    }
    gap->grew = gap->shrank = false;
    return drift;
}
