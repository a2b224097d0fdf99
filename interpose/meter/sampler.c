#include "meter/sampler.h"

#include <time.h>

#include "base/driver.h"
#include "base/settings.h"
#include "base/thread.h"
#include "ledger/log.h"
#include "meter/budget.h"
#include "meter/gaps.h"
#include "meter/pools.h"
#include "meter/reading.h"
#include "meter/settle.h"

/* Unexplained memory beyond this is no rounding error, and may have gone away unseen. */
#define LARGE_REMAINDER (4 * VT_PAGE)

/* Locked. For a reading without the pools: a drop is theirs as far as they can have released
 * memory, and whatever else has changed may turn out to be theirs when they are next asked. */
static void settle_with_pools_unasked(struct vt_device *device, int64_t excess) {
    int64_t before = vt_unexplained(device);
    int64_t released = vt_pools_release(device->account, VT_MAX(before - excess, 0));
    (void)vt_account_known(device->account);
    vt_settle(device, excess + released);
    device->unasked_drift += vt_unexplained(device) - before + released;
}

static void sample(struct vt_device *device, int how, bool last) {
    struct vt_reading reading;
    vt_reading_take(device, how, NULL, &reading);
    if (!vt_lock())
        return;
    vt_reading_judge(device, &reading);
    struct vt_account *account = device->account;
    int64_t excess;
    bool usable = vt_reading_excess(device, &reading, &excess) && reading.clean;
    bool without_pools = (how & VT_READ_NVML_ONLY) &&
                         (account->record->current[VT_POOL_CACHE] || vt_pools_unasked(account));
    if (reading.silent)
        vt_gap_silent(device);
    if (usable && !without_pools)
        vt_settle(device, excess);
    else if (usable && (!device->unsettled || last))
        settle_with_pools_unasked(device, excess);
    else
        vt_commit(account);
    vt_unlock();
}

static void sample_all(bool last) {
    for (int ordinal = 0; ordinal < VT_MAX_DEVICES; ordinal++) {
        struct vt_device *device = vt_device_if_known(ordinal);
        if (device && vt_has_process_meter(device) && !vt_exiting()) {
            sample(device, VT_READ_NVML_ONLY, last);
            vt_log_flush();
        }
    }
}

/* Rests a hundred times as long as the readings took, if that is longer than the period. It goes by
 * the quicker of the last two rounds, so that one stall of the meter does not put it to sleep. */
static void step(void) {
    static VT_PER_PROCESS uint64_t due, took_before;
    uint64_t period = (uint64_t)vt_option(VT_OPTION_SAMPLE_MS) * 1000000, now = vt_now_ns();
    if (due && now >= due) {
        sample_all(false);
        uint64_t took = vt_now_ns() - now;
        period = VT_MAX(period, VT_MIN(took, took_before) * 100);
        took_before = took;
    }
    if (now >= due)
        due = now + period;
    nanosleep(&(struct timespec){.tv_nsec = (long)VT_MIN(due - now, 999999999U)}, NULL);
}

/* Registered after NVML and the driver have started, so it runs before their own teardown. */
static void begin_exit(void) {
    bool busy = vt_self.busy;
    vt_self.busy = true;
    if (!busy)
        sample_all(true);
    vt_begin_exiting();
    if (!busy)
        vt_meter_drain();
    vt_self.busy = busy;
}

void vt_sampler_start(const struct vt_device *device) {
    static VT_PER_PROCESS bool registered, started;
    if (!__atomic_exchange_n(&registered, true, __ATOMIC_ACQ_REL) && atexit(begin_exit))
        vt_give_up("out of memory");
    if (vt_has_process_meter(device) && vt_option(VT_OPTION_SAMPLE_MS) &&
        !__atomic_exchange_n(&started, true, __ATOMIC_ACQ_REL))
        vt_thread_start(step);
}

void vt_sample(struct vt_device *device) {
    if (vt_has_process_meter(device))
        sample(device, 0, false);
    else
        vt_pools_update(device);
}

static void sample_or_drop_guesses(struct vt_device *device) {
    if (vt_budget_allows(VT_FOR_GAPS))
        sample(device, 0, false);
    if (!vt_lock())
        return;
    vt_gap_drop_guesses(device);
    vt_unlock();
}

vt_refresh *vt_refresh_before_growth(const struct vt_device *device, int64_t bytes) {
    const struct vt_account_record *record = device->account->record;
    int64_t remainder = vt_unexplained(device);
    if (record->current[VT_FOOTPRINT] + bytes - VT_MIN(remainder, 0) <= record->max[VT_FOOTPRINT])
        return NULL;
    if (device->gap.shrank && vt_has_process_meter(device))
        return sample_or_drop_guesses;
    bool stale = (remainder && device->freed_since_reading) || remainder > LARGE_REMAINDER;
    return stale && vt_budget_allows(VT_FOR_PEAK_CHECKS) ? vt_sample : NULL;
}

/* A reading that begins while another call is under way cannot be clean. */
static bool can_sample(const struct vt_device *device, enum vt_share_of_budget share) {
    return !VT_LOAD(device->under_way) && vt_has_process_meter(device) && !vt_exiting() &&
           vt_budget_allows(share);
}

vt_refresh *vt_refresh_before_pooled_free(const struct vt_device *device) {
    bool unread_peak = vt_at_peak(device->account) && !device->account->peak_read;
    return unread_peak && can_sample(device, VT_FOR_PEAK_CHECKS) ? vt_sample : NULL;
}

vt_refresh *vt_refresh_before_release(const struct vt_device *device) {
    if (vt_refresh_before_pooled_free(device) ||
        (device->gap.grew && can_sample(device, VT_FOR_GAPS)))
        return vt_sample;
    return vt_pools_unasked(device->account) || device->unasked_drift ? vt_pools_update_unasked
                                                                      : NULL;
}

void vt_sample_if_unsettled(struct vt_device *device) {
    if (device->unsettled && can_sample(device, VT_FOR_PEAK_CHECKS))
        sample(device, 0, false);
}
