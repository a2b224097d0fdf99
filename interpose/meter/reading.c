#include "meter/reading.h"

#include <pthread.h>
#include <sched.h>

#include "base/driver.h"
#include "base/loader.h"
#include "meter/budget.h"
#include "meter/nvml.h"
#include "meter/pools.h"
#include "meter/uncounted.h"

static VT_PER_PROCESS int under_way;

static bool ask_driver(const struct vt_device *device, CUcontext context, int64_t *used,
                       int64_t *free_bytes) {
    if (vt_exiting())
        return false;
    bool pushed = context && VT_QUERY(cuCtxPopCurrent_v2) && !VT_ASK(cuCtxPushCurrent_v2, context);
    CUdevice ordinal;
    size_t available = 0, total = 0;
    bool answered = !VT_ASK(cuCtxGetDevice, &ordinal) && ordinal == device->ordinal &&
                    !VT_ASK(cuMemGetInfo_v2, &available, &total);
    if (pushed)
        (void)VT_ASK(cuCtxPopCurrent_v2, &context);
    if (answered) {
        *used = (int64_t)(total - available);
        *free_bytes = (int64_t)available;
    }
    return answered;
}

static struct vt_usage read_usage(struct vt_device *device, CUcontext context) {
    struct vt_usage usage = {.process = -1, .device = -1};
    enum vt_meter meter = vt_device_meter(device);
    if (meter == VT_METER_NONE)
        return usage;
    int64_t unused;
    vt_walk_enter(); /* A child that is forked now could find NVML's locks taken for ever. */
    if (meter != VT_METER_DEVICE)
        vt_nvml_process(device, meter == VT_METER_PROCESS ? &device->chosen : NULL, &usage);
    bool answered = meter == VT_METER_PROCESS || vt_nvml_memory(device, &usage.device, &unused);
    vt_walk_leave();
    if (!answered)
        (void)ask_driver(device, context, &usage.device, &unused);
    return usage;
}

static void read_with_pools(struct vt_device *device, CUcontext context,
                            struct vt_reading *reading) {
    bool asks_driver = !(reading->how & VT_READ_NVML_ONLY);
    if (asks_driver)
        vt_pools_read(device);
    if (!vt_lock())
        return;
    bool cached = device->account->record->current[VT_POOL_CACHE] > 0;
    reading->at_start.alone = device->under_way == (reading->how & VT_READ_IN_CALL ? 1 : 0);
    reading->at_start.had_context = device->contexts != NULL;
    reading->at_start.changes = device->changes;
    reading->at_start.moved = (uint64_t)device->moved - (uint64_t)device->moving;
    vt_unlock();
    reading->usage = read_usage(device, context);
    /* A pool that has released its cache meanwhile counts as a change, and spoils the reading. */
    if (cached && asks_driver)
        vt_pools_read(device);
}

void vt_reading_take(struct vt_device *device, int how, CUcontext context,
                     struct vt_reading *reading) {
    *reading = VT_NO_READING;
    reading->how = how;
    int cancel; /* NVML opens and reads files, and a thread must not end in there. */
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel);
    __atomic_add_fetch(&under_way, 1, __ATOMIC_SEQ_CST);
    if (vt_device_meter(device) != VT_METER_NONE)
        (void)vt_nvml_find(device); /* Its start-up is not the price of a reading. */
    uint64_t start = vt_now_ns();
    read_with_pools(device, context, reading);
    if (!(how & VT_READ_NVML_ONLY))
        vt_budget_spend(vt_now_ns() - start);
    __atomic_sub_fetch(&under_way, 1, __ATOMIC_SEQ_CST);
    pthread_setcancelstate(cancel, NULL);
}

void vt_reading_judge(struct vt_device *device, struct vt_reading *reading) {
    struct vt_usage *usage = &reading->usage;
    /* A process that has a context holds something, so 0 is the driver's way to say "unknown". If
     * the process is not listed at all, its context may have ended by a route that has no hook. */
    reading->silent = usage->process < 0 && !vt_exiting();
    if (!usage->process && reading->at_start.had_context && device->contexts &&
        !device->checkpointed) {
        usage->process = -1;
        reading->silent = usage->id && reading->at_start.alone;
    }
    int64_t uncounted = vt_uncounted_bytes(reading->how & VT_READ_IN_CALL);
    reading->clean =
        reading->at_start.alone && reading->at_start.changes == device->changes && !uncounted;
    reading->known = vt_account_known(device->account);
    reading->doubt = (int64_t)((uint64_t)device->moved - reading->at_start.moved) + uncounted;
}

/* NVML may list the host's ids, and one of them may equal ours by chance. The entry is ours if it
 * came with our context, or grew about as much as the device did. */
static bool entry_is_ours(const struct vt_device *device, const struct vt_usage *after) {
    const struct vt_usage *before = &device->first;
    if (after->process <= 0)
        return false;
    if (!device->has_first || before->id != after->id)
        return true;
    int64_t growth = after->process - VT_MAX(before->process, 0);
    bool comparable = before->process > 0 && before->device >= 0 && after->device >= 0;
    return growth > 0 && (!comparable || growth * 4 >= (after->device - before->device) * 3);
}

void vt_meter_choose(struct vt_device *device, const struct vt_reading *after) {
    if (vt_device_meter(device) != VT_METER_UNCHOSEN)
        return;
    enum vt_meter meter = after->usage.device >= 0 ? VT_METER_DEVICE : VT_METER_NONE;
    if (entry_is_ours(device, &after->usage))
        meter = VT_METER_PROCESS;
    device->chosen = after->usage;
    VT_STORE(device->account->record->meter, meter);
}

bool vt_reading_excess(const struct vt_device *device, const struct vt_reading *reading,
                       int64_t *excess) {
    int64_t bytes = -1;
    if (vt_device_meter(device) == VT_METER_DEVICE)
        bytes = reading->usage.device;
    else if (vt_device_meter(device) == VT_METER_PROCESS)
        bytes = !reading->usage.id || reading->usage.id == device->chosen.id
                    ? reading->usage.process
                    : -1;
    *excess = bytes - reading->known;
    return bytes >= 0;
}

int64_t vt_meter_free_bytes(struct vt_device *device) {
    int64_t used, free_bytes = -1;
    int cancel;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel);
    if (!ask_driver(device, NULL, &used, &free_bytes))
        (void)vt_nvml_memory(device, &used, &free_bytes);
    pthread_setcancelstate(cancel, NULL);
    return free_bytes;
}

void vt_meter_drain(void) {
    uint64_t deadline = vt_now_ns() + 2000000000;
    while (__atomic_load_n(&under_way, __ATOMIC_SEQ_CST) && vt_now_ns() < deadline)
        sched_yield();
}
