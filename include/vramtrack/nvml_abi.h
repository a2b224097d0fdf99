/* The part of NVML's binary interface that vramtrack uses. Names are NVIDIA's. */
#ifndef VRAMTRACK_NVML_ABI_H
#define VRAMTRACK_NVML_ABI_H

#include <stdio.h>

typedef unsigned nvmlReturn_t;
typedef void *nvmlDevice_t;

enum {
    NVML_SUCCESS = 0,
    NVML_ERROR_UNINITIALIZED = 1,
    NVML_ERROR_INSUFFICIENT_SIZE = 7,
    NVML_ERROR_FUNCTION_NOT_FOUND = 13
};

#define VT_NVML_LIBRARY "libnvidia-ml.so.1"
#define VT_NVML_NOT_AVAILABLE (~0ULL)

/* `used` includes what the driver reserves for itself: hundreds of MiB on an idle GPU. */
typedef struct {
    unsigned long long total, free, used;
} nvmlMemory_t;

/* From driver 510. `used` is what nvidia-smi shows. */
typedef struct {
    unsigned version;
    unsigned long long total, reserved, free, used;
} nvmlMemory_v2_t;

enum { nvmlMemory_v2 = sizeof(nvmlMemory_v2_t) | 2 << 24 };

/* The _v2 record, because the size of the _v3 record differs between 535 drivers. */
typedef struct {
    unsigned pid;
    unsigned long long usedGpuMemory;
    unsigned gpuInstanceId, computeInstanceId;
} nvmlProcessInfo_v2_t;

typedef nvmlReturn_t vt_nvml_list(nvmlDevice_t, unsigned *count, nvmlProcessInfo_v2_t *);

/* Where a process may be listed. */
#define VT_NVML_LISTS                                                                              \
    "nvmlDeviceGetComputeRunningProcesses_v2", "nvmlDeviceGetMPSComputeRunningProcesses_v2",       \
        "nvmlDeviceGetGraphicsRunningProcesses_v2"
enum { VT_NVML_LIST_COUNT = 3, VT_UUID_TEXT = 48 };

/* Spells CUDA's 16 bytes as NVML does, after "GPU" or "MIG". */
static inline void vt_nvml_uuid(char text[VT_UUID_TEXT], const char *prefix, const char bytes[16]) {
    text += snprintf(text, 4, "%s", prefix);
    for (int i = 0; i < 16; i++) {
        int dash = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
        text += snprintf(text, 4, "%s%02x", dash ? "-" : "", (unsigned char)bytes[i]);
    }
}

#endif
