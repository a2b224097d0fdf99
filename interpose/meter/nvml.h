/* NVML, loaded on first use. */
#ifndef VT_NVML_H
#define VT_NVML_H

#include "meter/device.h"

/* Loads and starts NVML, and finds the device by its UUID. False if there is none to be had. */
bool vt_nvml_find(struct vt_device *device);

/* Fills `process`, `id` and `list`. With `known`, looks only where that reading found us. */
void vt_nvml_process(struct vt_device *device, const struct vt_usage *known,
                     struct vt_usage *usage);

/* The whole device's used and free bytes. */
bool vt_nvml_memory(struct vt_device *device, int64_t *used, int64_t *free_bytes);

#endif
