/* One reading of a device's meter, and whether it can be compared with the accounts.
 *
 * No call waits for a reading, so memory may move while it is taken. A reading is clean if no
 * other call that moves memory was under way on the device at any moment of it. */
#ifndef VT_READING_H
#define VT_READING_H

#include "meter/device.h"

enum {
    VT_READ_IN_CALL = 1,  /* The caller's own call is one of those under way on the device. */
    VT_READ_NVML_ONLY = 2 /* The driver is to be asked nothing. */
};

struct vt_reading {
    struct vt_usage usage;
    int how;
    struct {
        bool alone, had_context;
        uint64_t changes, moved;
    } at_start; /* the device's state just before the meter was asked */

    bool clean;
    bool silent;   /* The process meter should have answered, and did not. */
    int64_t known; /* the sum of the sites */
    int64_t doubt; /* the most by which other threads' calls may have moved the meter unbooked */
};

#define VT_NO_READING ((struct vt_reading){.usage = {.process = -1, .device = -1}})

/* Asks the meter. `context`, if not NULL, is one of the caller's own that may be made current for a
 * moment. */
void vt_reading_take(struct vt_device *device, int how, CUcontext context,
                     struct vt_reading *reading);

/* Locked. Fills the last four members. They describe the books as they are now, so the caller acts
 * on them before it lets go of the lock. */
void vt_reading_judge(struct vt_device *device, struct vt_reading *reading);

/* Locked. Chooses the meter from a reading that follows the first context, unless it is chosen. */
void vt_meter_choose(struct vt_device *device, const struct vt_reading *after);

/* Locked. What the chosen meter showed beyond the accounts; false if it showed nothing. */
bool vt_reading_excess(const struct vt_device *device, const struct vt_reading *reading,
                       int64_t *excess);

/* The device's free bytes, or -1. */
int64_t vt_meter_free_bytes(struct vt_device *device);

/* Returns once no reading is under way. For after vt_begin_exiting. */
void vt_meter_drain(void);

#endif
