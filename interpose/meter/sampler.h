/* Readings outside windows. They find memory that no hook saw, end gaps, and check peaks that were
 * only counted. Only the process meter has any use for them. */
#ifndef VT_SAMPLER_H
#define VT_SAMPLER_H

#include "meter/device.h"

/* Starts the sampler's thread, and books a last sample for the start of exit. Once is enough. */
void vt_sampler_start(const struct vt_device *device);

/* Brings the device's figures up to date, on one of the program's threads. */
void vt_sample(struct vt_device *device);

/* Something that brings figures up to date. It is called without the lock. */
typedef void vt_refresh(struct vt_device *device);

/* Locked. Each returns what to call first, or NULL if the books will do as they are: before an
 * allocation, so that no stale figure goes into a new peak; before a block goes back to its pool;
 * and before a call that may lower the footprint, so that no peak ends unseen. */
vt_refresh *vt_refresh_before_growth(const struct vt_device *device, int64_t bytes);
vt_refresh *vt_refresh_before_pooled_free(const struct vt_device *device);
vt_refresh *vt_refresh_before_release(const struct vt_device *device);

/* After a call: the last one to leave a device settles what overlapping windows left pending. */
void vt_sample_if_unsettled(struct vt_device *device);

#endif
