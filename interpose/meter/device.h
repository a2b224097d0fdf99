/* A GPU, and the calls that are under way on it. Members are guarded by the lock. */
#ifndef VT_DEVICE_H
#define VT_DEVICE_H

#include "ledger/accounts.h"
#include "vramtrack/cuda_abi.h"

/* Bytes in use by NVML's or the driver's word; -1: no answer. */
struct vt_usage {
    int64_t process; /* 0 if this process is not listed */
    int64_t device;
    unsigned id; /* under which this process is listed: its own, or one of its threads' */
    int list;
};

struct vt_device {
    int ordinal;
    struct vt_account *account;
    CUuuid uuid;
    void *nvml; /* its handle, once `nvml_asked` */
    bool nvml_asked;
    struct vt_usage first; /* from before the first context, if `has_first` */
    bool has_first;
    struct vt_usage chosen; /* where the process meter finds us */

    int busy;                 /* calls under way that may move memory */
    _Atomic int new_contexts; /* those among them that make a context */
    uint64_t calls;           /* how many such calls have begun */
    uint64_t changes;         /* the same, plus the changes found in pools */
    int64_t moving;           /* at most what the counted calls under way move */
    int64_t moved;            /* the same, summed over all that have begun */

    struct vt_context *contexts; /* the live ones */
    struct vt_context *primary;
    struct vt_pool *graph_pool;
    struct vt_charge *charges;
    _Atomic bool unsettled; /* some window's charge waits for a clean reading */
    bool freed_since_reading;
    bool checkpointed;    /* the process holds nothing on it until it is restored */
    bool has_page_tables; /* granting access to a mapping has been charged on it */
    int64_t unexplained_at_window; /* before any sample that may have seen an unseen context */
};

/* Call without the lock. NULL if the driver knows no such device, or after giving up. */
struct vt_device *vt_device(int ordinal);

extern struct vt_device *vt_devices[VT_MAX_DEVICES] VT_HIDDEN;

/* NULL if nothing has used it yet. Needs no lock. */
static inline struct vt_device *vt_device_if_known(int ordinal) {
    return ordinal >= 0 && ordinal < VT_MAX_DEVICES ? VT_LOAD(vt_devices[ordinal]) : NULL;
}

static inline enum vt_meter vt_device_meter(const struct vt_device *device) {
    return VT_LOAD(device->account->record->meter);
}

/* Locked. Around a call that may move up to `bytes` that we count. */
static inline void vt_device_enter(struct vt_device *device, int64_t bytes) {
    VT_STORE(device->busy, device->busy + 1);
    device->calls++;
    device->changes++;
    device->moving += bytes;
    device->moved = (int64_t)((uint64_t)device->moved + (uint64_t)bytes); /* may wrap */
}

static inline void vt_device_leave(struct vt_device *device, int64_t bytes) {
    VT_STORE(device->busy, device->busy - 1);
    device->moving -= bytes;
}

#endif
