/* The library's side of vramtrack.h. */
#include <errno.h>

#include "allocators/own.h"
#include "base/settings.h"
#include "call/contexts.h"
#include "entry/ranges.h"
#include "ledger/log.h"
#include "ledger/store.h"
#include "ledger/unpooled.h"
#include "meter/sampler.h"
#include "process/activate.h"
#include "process/report.h"
#include "vramtrack.h"

static bool can_know(int ordinal, const struct vt_account *account, unsigned kind) {
    int64_t tensors = vt_option(VT_OPTION_TENSORS);
    if (kind == VT_RESERVED)
        return account && account->record->max[VT_RESERVED];
    if (kind == VT_TENSORS && account)
        return vt_tensors_known(vt_header(), account->record);
    if (kind == VT_TENSORS)
        return ordinal == VT_HOST ? tensors == VT_TENSORS_ALL : tensors != VT_TENSORS_OFF;
    if (!account)
        return true; /* nothing has touched this device */
    enum vt_meter meter = account->record->meter;
    if (kind == VT_UNEXPLAINED)
        return meter == VT_METER_PROCESS;
    return !account->unmeasured[kind] && !(vt_kind_measured(kind) && meter == VT_METER_NONE);
}

static int unpooled_usage(int ordinal, struct vramtrack_bytes *bytes) {
    if (!vt_lock())
        return VRAMTRACK_UNKNOWN;
    struct vt_unpooled unpooled = vt_unpooled(ordinal + 1);
    vt_unlock();
    *bytes = (struct vramtrack_bytes){unpooled.current, unpooled.peak};
    return VRAMTRACK_OK;
}

static int usage(int ordinal, const char *name, struct vramtrack_bytes *bytes) {
    if (name && bytes && !strcmp(name, "unpooled") && ordinal >= 0 && ordinal < VT_MAX_DEVICES)
        return unpooled_usage(ordinal, bytes);
    unsigned kind = 0;
    while (name && kind < VT_FIGURES && strcmp(name, vt_kind_name(kind)) != 0)
        kind++;
    bool host = ordinal == VT_HOST;
    if (!name || !bytes || kind == VT_FIGURES || ordinal < VT_HOST || ordinal >= VT_MAX_DEVICES ||
        (kind != VT_TENSORS && host != (kind == VT_PINNED)))
        return VRAMTRACK_INVALID;

    struct vt_call call;
    if (vt_active() && (vt_kind_in_sum(kind) || kind >= VT_UNEXPLAINED) &&
        vt_call_begin(&call, "vramtrack_usage", false, false)) {
        vt_context_current(&call);
        struct vt_device *device = vt_device_if_known(ordinal);
        if (device)
            vt_sample(device);
        (void)vt_call_end(&call);
    }
    if (!vt_lock())
        return VRAMTRACK_UNKNOWN;
    struct vt_account *account;
    LL_SEARCH_SCALAR(vt_accounts(), account, slot, ordinal + 1);
    bool known = can_know(ordinal, account, kind);
    if (known)
        *bytes = account ? (struct vramtrack_bytes){account->record->current[kind],
                                                    account->since_reset[kind]}
                         : (struct vramtrack_bytes){0, 0};
    vt_unlock();
    return known ? VRAMTRACK_OK : VRAMTRACK_UNKNOWN;
}

static int reset_peak(void) {
    if (!vt_lock())
        return VRAMTRACK_UNKNOWN;
    struct vt_account *account;
    LL_FOREACH(vt_accounts(), account)
        memcpy(account->since_reset, account->record->current, sizeof account->since_reset);
    vt_unpooled_reset_peaks();
    vt_unlock();
    return VRAMTRACK_OK;
}

static const char domain;

static int phase_begin(const char *name) {
    if (!name)
        return VRAMTRACK_INVALID;
    vt_range_push(&domain, name);
    return VRAMTRACK_OK;
}

static int phase_end(void) {
    return vt_range_pop(&domain) ? VRAMTRACK_OK : VRAMTRACK_INVALID;
}

static int phase_open(const char *name, uint64_t *handle) {
    if (!name || !handle)
        return VRAMTRACK_INVALID;
    *handle = vt_range_start(name);
    return *handle ? VRAMTRACK_OK : VRAMTRACK_UNKNOWN;
}

static int phase_close(uint64_t handle) {
    vt_range_end(handle);
    return handle ? VRAMTRACK_OK : VRAMTRACK_INVALID;
}

static int report(const char *path, char *written, size_t size) {
    if (vt_self.busy)
        return VRAMTRACK_FAILED;
    int error = errno;
    vt_self.busy = true;
    bool done = vt_report_now(path, written, written ? size : 0);
    vt_log_flush();
    vt_self.busy = false;
    errno = error;
    return done ? VRAMTRACK_OK : VRAMTRACK_FAILED;
}

VT_EXPORT const struct vramtrack_api vramtrack_api_1 = {
    .size = sizeof(struct vramtrack_api),
    .usage = usage,
    .reset_peak = reset_peak,
    .phase_begin = phase_begin,
    .phase_end = phase_end,
    .report = report,
    .phase_open = phase_open,
    .phase_close = phase_close,
    .block_add = vt_own_add,
    .block_remove = vt_own_remove,
};
