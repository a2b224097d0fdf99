/* The loaded driver, and the questions that we ask it. None makes a context or synchronizes. */
#ifndef VT_DRIVER_H
#define VT_DRIVER_H

#include <stdbool.h>

#include "vramtrack/cuda_abi.h"

/* X(symbol, name in the toolkit's PFN_ types, parameters) */
// clang-format off
#define VT_QUERIES(X) \
    X(cuDriverGetVersion, cuDriverGetVersion_v2020, (int *)) \
    X(cuDeviceGetName, cuDeviceGetName_v2000, (char *, int, CUdevice)) \
    X(cuDeviceGetUuid, cuDeviceGetUuid_v9020, (CUuuid *, CUdevice)) \
    X(cuDeviceGetUuid_v2, cuDeviceGetUuid_v11040, (CUuuid *, CUdevice)) \
    X(cuDeviceTotalMem_v2, cuDeviceTotalMem_v3020, (size_t *, CUdevice)) \
    X(cuDeviceGetAttribute, cuDeviceGetAttribute_v2000, (int *, CUdevice_attribute, CUdevice)) \
    X(cuDeviceGetMemPool, cuDeviceGetMemPool_v11020, (CUmemoryPool *, CUdevice)) \
    X(cuDeviceGetGraphMemAttribute, cuDeviceGetGraphMemAttribute_v11040, (CUdevice, CUgraphMem_attribute, void *)) \
    X(cuDevicePrimaryCtxGetState, cuDevicePrimaryCtxGetState_v7000, (CUdevice, unsigned *, int *)) \
    X(cuCtxGetCurrent, cuCtxGetCurrent_v4000, (CUcontext *)) \
    X(cuCtxGetDevice, cuCtxGetDevice_v2000, (CUdevice *)) \
    X(cuCtxGetId, cuCtxGetId_v12000, (CUcontext, unsigned long long *)) \
    X(cuCtxGetLimit, cuCtxGetLimit_v3010, (size_t *, CUlimit)) \
    X(cuCtxPushCurrent_v2, cuCtxPushCurrent_v4000, (CUcontext)) \
    X(cuCtxPopCurrent_v2, cuCtxPopCurrent_v4000, (CUcontext *)) \
    X(cuMemGetInfo_v2, cuMemGetInfo_v3020, (size_t *, size_t *)) \
    X(cuMemGetAddressRange_v2, cuMemGetAddressRange_v3020, (CUdeviceptr *, size_t *, CUdeviceptr)) \
    X(cuMemGetAllocationPropertiesFromHandle, cuMemGetAllocationPropertiesFromHandle_v10020, (CUmemAllocationProp *, CUmemGenericAllocationHandle)) \
    X(cuMemPoolGetAttribute, cuMemPoolGetAttribute_v11020, (CUmemoryPool, CUmemPool_attribute, void *)) \
    X(cuModuleGetLoadingMode, cuModuleGetLoadingMode_v11070, (CUmoduleLoadingMode *)) \
    X(cuFuncGetName, cuFuncGetName_v12030, (const char **, CUfunction)) \
    X(cuKernelGetName, cuKernelGetName_v12030, (const char **, CUkernel)) \
    X(cuStreamGetCtx, cuStreamGetCtx_v9020, (CUstream, CUcontext *)) \
    X(cuStreamGetCaptureInfo_v2, cuStreamGetCaptureInfo_v11030, (CUstream, CUstreamCaptureStatus *, uint64_t *, CUgraph *, const CUgraphNode **, size_t *)) \
    X(cuStreamIsCapturing, cuStreamIsCapturing_v10000, (CUstream, CUstreamCaptureStatus *)) \
    X(cuThreadExchangeStreamCaptureMode, cuThreadExchangeStreamCaptureMode_v10010, (CUstreamCaptureMode *))
// clang-format on

#define VT_QUERY_MEMBER(symbol, type, parameters) CUresult(*symbol) parameters;
struct vt_queries {
    VT_QUERIES(VT_QUERY_MEMBER)
};

/* The driver's handle, or NULL while the program has not loaded it. We never load it. */
void *vt_driver(void) __attribute__((cold));

extern struct vt_queries vt_queries __attribute__((visibility("hidden")));

/* NULL where the driver, or that entry, is missing. */
#define VT_QUERY(symbol)                                                                           \
    (__atomic_load_n(&vt_queries.symbol, __ATOMIC_RELAXED)                                         \
         ?: (vt_driver(), __atomic_load_n(&vt_queries.symbol, __ATOMIC_RELAXED)))

CUstreamCaptureMode vt_relax(void);
void vt_unrelax(CUstreamCaptureMode mode);

/* For the few questions that only read the state of a thread or a stream, and so cannot harm a
 * capture. */
#define VT_PEEK(symbol, ...)                                                                       \
    ({                                                                                             \
        __typeof__(vt_queries.symbol) query_ = VT_QUERY(symbol);                                   \
        query_ ? query_(__VA_ARGS__) : (CUresult)CUDA_ERROR_NOT_SUPPORTED;                         \
    })

/* Asks in relaxed capture mode: in any other, a query may invalidate some thread's capture. */
#define VT_ASK(symbol, ...)                                                                        \
    ({                                                                                             \
        CUstreamCaptureMode mode_ = vt_relax();                                                    \
        CUresult result_ = VT_PEEK(symbol, __VA_ARGS__);                                           \
        vt_unrelax(mode_);                                                                         \
        result_;                                                                                   \
    })

/* Whether work sent to this stream goes into a graph. The null stream can never be captured. */
bool vt_capturing(CUstream stream);

/* The current context's bytes of stack a thread, or 0. */
size_t vt_stack_limit(void);

/* The process has begun to exit: NVML and the driver's objects may be gone. */
bool vt_exiting(void);
void vt_begin_exiting(void);

#endif
