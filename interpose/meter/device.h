/* A GPU, and the calls that are under way on it. Members are guarded by the lock. */
#ifndef VT_DEVICE_H
#define VT_DEVICE_H

#include "base/table.h"
#include "ledger/accounts.h"
#include "vramtrack/cuda_abi.h"

/* Bytes in use by NVML's or the driver's word; -1: no answer. */
struct vt_usage {
    int64_t process; /* 0 if this process is not listed */
    int64_t device;
    unsigned id; /* under which this process is listed: its own, or one of its threads' */
    int list;
};

/* What has gone unread since the last clean reading; gaps.h explains it. */
struct vt_gap {
    bool grew;                        /* Memory may have come. */
    bool shrank;                      /* Memory may have gone. */
    bool mixed;                       /* The growth is not that of `site` alone. */
    bool minor_windows_count;         /* They have found growth, or the meter has had a gap. */
    struct vt_site_key site;          /* of the calls that went unread */
    const struct vt_context *context; /* of the same calls */
    uint64_t calls;
    struct vt_gaps_record *record; /* NULL until the first gap */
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

    int under_way;            /* calls that may move memory, and have begun but not ended */
    _Atomic int new_contexts; /* those among them that make a context */
    uint64_t calls;           /* how many such calls have begun */
    uint64_t changes;         /* the same, plus the changes found in pools */
    int64_t moving;           /* the most bytes that the counted calls under way may move */
    int64_t moved;            /* the same, summed over all that have begun */

    struct vt_context *contexts; /* the live ones */
    struct vt_context *primary;

    struct vt_pool *graph_pool;
    void *current_pool;    /* the handle that cuMemAllocAsync uses; NULL if it must be asked for */
    int64_t unasked_drift; /* what samples have put into `unexplained` with the pools unasked */

    struct vt_charge *charges;         /* a hash table of all of them */
    struct vt_charge *soft_charges;    /* a list of those that a reading may correct */
    struct vt_table charges_by_object; /* groups */
    _Atomic bool unsettled;            /* Some window's charge waits for a clean reading. */
    struct vt_gap gap;
    bool freed_since_reading;
    bool checkpointed;             /* The process holds nothing on it until it is restored. */
    int64_t unexplained_at_window; /* from before any sample that may have seen an unseen context */
};

/* Returns NULL if the driver knows no such device, or after giving up. */
struct vt_device *vt_device(int ordinal);

extern struct vt_device *vt_devices[VT_MAX_DEVICES] VT_HIDDEN;

/* Returns NULL if nothing has used it yet. It may be called with or without the lock. */
static inline struct vt_device *vt_device_if_known(int ordinal) {
    return ordinal >= 0 && ordinal < VT_MAX_DEVICES ? VT_LOAD(vt_devices[ordinal]) : NULL;
}

static inline enum vt_meter vt_device_meter(const struct vt_device *device) {
    return VT_LOAD(device->account->record->meter);
}

static inline bool vt_has_process_meter(const struct vt_device *device) {
    return vt_device_meter(device) == VT_METER_PROCESS;
}

/* Locked. */
static inline int64_t vt_unexplained(const struct vt_device *device) {
    return device->account->record->current[VT_UNEXPLAINED];
}

/* Locked. These two enclose a call that may move memory, of which we count up to `bytes`. A reading
 * that overlaps such a call is not clean. */
static inline void vt_device_enter(struct vt_device *device, int64_t bytes) {
    VT_STORE(device->under_way, device->under_way + 1);
    device->calls++;
    device->changes++;
    device->moving += bytes;
    device->moved = (int64_t)((uint64_t)device->moved + (uint64_t)bytes); /* may wrap */
}

static inline void vt_device_leave(struct vt_device *device, int64_t bytes) {
    VT_STORE(device->under_way, device->under_way - 1);
    device->moving -= bytes;
}

#endif
