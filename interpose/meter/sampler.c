#include "meter/sampler.h"

#include <time.h>

#include "base/driver.h"
#include "base/settings.h"
#include "base/thread.h"
#include "ledger/log.h"
#include "meter/charges.h"
#include "meter/pools.h"
#include "meter/reading.h"

/* Checks of peaks may use this much of the time for readings; windows matter more. */
enum { PEAK_PERCENT = 50 };

/* Unexplained memory beyond this is no rounding error, and may have gone away unseen. */
#define LARGE_REMAINDER (4 * VT_PAGE)

static void sample(struct vt_device *device, int how, bool last) {
    struct vt_reading reading;
    if (!vt_read_and_lock(device, how, NULL, &reading))
        return;
    struct vt_account *account = device->account;
    const int64_t *current = account->record->current;
    int64_t excess;
    bool usable = vt_reading_excess(device, &reading, &excess) && reading.clean;
    if (usable && (how & VT_READ_NVML_ONLY) && current[VT_POOL_CACHE]) {
        /* The pools were not asked. A drop is theirs as far as they can have released memory. */
        usable = !device->unsettled || last;
        if (usable)
            vt_pools_release(account, VT_MAX(current[VT_UNEXPLAINED] - excess, 0));
        excess += reading.known - vt_account_known(account);
    }
    if (usable)
        vt_settle(device, excess);
    else
        vt_commit(account);
    vt_unlock();
}

static void sample_all(bool last) {
    for (int ordinal = 0; ordinal < VT_MAX_DEVICES; ordinal++) {
        struct vt_device *device = vt_device_if_known(ordinal);
        if (device && vt_device_meter(device) == VT_METER_PROCESS && !vt_exiting()) {
            sample(device, VT_READ_NVML_ONLY, last);
            vt_log_flush();
        }
    }
}

/* Rests a hundred times as long as the readings took, if that is longer than the period. */
static void step(void) {
    static VT_PER_PROCESS uint64_t due;
    uint64_t period = (uint64_t)vt_option(VT_OPTION_SAMPLE_MS) * 1000000, now = vt_now_ns();
    if (due && now >= due) {
        sample_all(false);
        period = VT_MAX(period, (vt_now_ns() - now) * 100);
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
    if (vt_device_meter(device) == VT_METER_PROCESS && vt_option(VT_OPTION_SAMPLE_MS) &&
        !__atomic_exchange_n(&started, true, __ATOMIC_ACQ_REL))
        vt_thread_start(step);
}

void vt_sample(struct vt_device *device) {
    if (vt_device_meter(device) == VT_METER_PROCESS)
        sample(device, 0, false);
    else
        vt_pools_update(device);
}

vt_refresh *vt_refresh_before_growth(const struct vt_device *device, int64_t bytes) {
    const struct vt_account_record *record = device->account->record;
    int64_t remainder = record->current[VT_UNEXPLAINED];
    bool may_peak =
        record->current[VT_FOOTPRINT] + bytes - VT_MIN(remainder, 0) > record->max[VT_FOOTPRINT];
    bool stale = (remainder && device->freed_since_reading) || remainder > LARGE_REMAINDER;
    bool cached = record->current[VT_POOL_CACHE] > 0;
    if (!may_peak)
        return NULL;
    if (stale && vt_meter_affordable(PEAK_PERCENT))
        return vt_sample;
    return cached ? vt_pools_update : NULL;
}

void vt_sample_if_unsettled(struct vt_device *device) {
    if (device->unsettled && !VT_LOAD(device->busy) &&
        vt_device_meter(device) == VT_METER_PROCESS && !vt_exiting() &&
        vt_meter_affordable(PEAK_PERCENT))
        sample(device, 0, false);
}

bool vt_peak_wants_reading(const struct vt_device *device) {
    return vt_at_peak(device->account) && !device->account->peak_read && !device->busy &&
           vt_device_meter(device) == VT_METER_PROCESS && vt_meter_affordable(PEAK_PERCENT);
}
