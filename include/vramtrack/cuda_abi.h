/* The part of CUDA's binary interface that vramtrack uses, so that it builds with no toolkit.
 * Names are NVIDIA's. tests/e2e/test_abi.py compares every layout and constant with the toolkit's.
 */
#ifndef VRAMTRACK_CUDA_ABI_H
#define VRAMTRACK_CUDA_ABI_H

#include <stddef.h>
#include <stdint.h>

typedef unsigned CUresult;
typedef int CUdevice;
typedef unsigned long long CUdeviceptr, CUmemGenericAllocationHandle;
typedef unsigned CUdeviceptr_v1;
typedef uint64_t cuuint64_t;

/* Enumerations */
typedef unsigned CUlimit, CUjit_option, CUlibraryOption, CUarray_format, CUmemAllocationType,
    CUmemAllocationHandleType, CUmemPool_attribute, CUgraphMem_attribute, CUdevice_attribute,
    CUstreamCaptureMode, CUstreamCaptureStatus, CUmoduleLoadingMode, CUdriverProcAddressQueryResult,
    CUfunction_attribute, CUfunc_cache, CUgraphExecUpdateResult;

/* Handles, and structures that are only passed on */
typedef void *CUcontext, *CUgreenCtx, *CUstream, *CUmodule, *CUlibrary, *CUfunction, *CUkernel,
    *CUarray, *CUmipmappedArray, *CUmemoryPool, *CUgraph, *CUgraphExec, *CUgraphNode,
    *CUexternalMemory, *CUdevResourceDesc, *CUevent, *CUgraphicsResource;
typedef void CUexecAffinityParam, CUctxCreateParams, CUmemPoolPtrExportData,
    CUDA_GRAPH_INSTANTIATE_PARAMS, CUgraphEdgeData, CUgraphExecUpdateResultInfo,
    CUcheckpointCheckpointArgs, CUcheckpointRestoreArgs;
typedef size_t (*CUoccupancyB2DSize)(int);

enum {
    CUDA_SUCCESS = 0,
    CUDA_ERROR_OUT_OF_MEMORY = 2,
    CUDA_ERROR_DEINITIALIZED = 4,
    CUDA_ERROR_STUB_LIBRARY = 34,
    CUDA_ERROR_NO_DEVICE = 100,
    CUDA_ERROR_NOT_FOUND = 500,
    CUDA_ERROR_NOT_PERMITTED = 800,
    CUDA_ERROR_NOT_SUPPORTED = 801,
    CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM = 2,
    CU_GRAPH_NODE_TYPE_KERNEL = 0,
    CU_LIMIT_STACK_SIZE = 0,
    CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT = 16,
    CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR = 39,
    CU_MEM_LOCATION_TYPE_DEVICE = 1,
    CU_MEM_LOCATION_TYPE_DEVICE_LOCALITY_DOMAIN = 6,
    CU_MEM_ALLOCATION_TYPE_PINNED = 1,
    CU_MEM_ALLOCATION_TYPE_MANAGED = 2,
    CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR = 1,
    CU_MEM_OPERATION_TYPE_MAP = 1,
    CU_MEMPOOL_ATTR_RELEASE_THRESHOLD = 4,
    CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT = 5,
    CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT = 2,
    CU_STREAM_CAPTURE_MODE_RELAXED = 2,
    CU_MODULE_LAZY_LOADING = 2,
    CU_AD_FORMAT_FLOAT = 0x20,
    CUDA_ARRAY3D_LAYERED = 0x01,
    CUDA_ARRAY3D_CUBEMAP = 0x04,
    CUDA_ARRAY3D_SPARSE = 0x40,
    CUDA_ARRAY3D_DEFERRED_MAPPING = 0x80,
};

#define CU_STREAM_PER_THREAD ((CUstream)2)

typedef struct {
    char bytes[16];
} CUuuid;

typedef struct {
    char reserved[64];
} CUipcMemHandle;

typedef struct {
    unsigned Width, Height;
    CUarray_format Format;
    unsigned NumChannels;
} CUDA_ARRAY_DESCRIPTOR_v1;

typedef struct {
    size_t Width, Height;
    CUarray_format Format;
    unsigned NumChannels;
} CUDA_ARRAY_DESCRIPTOR;

typedef struct {
    unsigned Width, Height, Depth;
    CUarray_format Format;
    unsigned NumChannels, Flags;
} CUDA_ARRAY3D_DESCRIPTOR_v1;

typedef struct {
    size_t Width, Height, Depth;
    CUarray_format Format;
    unsigned NumChannels, Flags;
} CUDA_ARRAY3D_DESCRIPTOR;

typedef struct {
    unsigned type;
    int id;
} CUmemLocation;

/* The ordinal of the GPU that a location names, or -1 for any other place. A locality domain is a
 * part of a GPU, and has the ordinal in the first byte of `id`. */
static inline int vt_location_ordinal(CUmemLocation location) {
    if (location.type == CU_MEM_LOCATION_TYPE_DEVICE_LOCALITY_DOMAIN)
        return location.id & 0xff;
    return location.type == CU_MEM_LOCATION_TYPE_DEVICE ? location.id : -1;
}

typedef struct {
    CUmemLocation location;
    unsigned flags;
} CUmemAccessDesc;

typedef struct {
    CUmemAllocationType type;
    CUmemAllocationHandleType requestedHandleTypes;
    CUmemLocation location;
    void *win32HandleMetaData;
    unsigned char allocFlags[8];
} CUmemAllocationProp;

typedef struct {
    CUmemAllocationType allocType;
    CUmemAllocationHandleType handleTypes;
    CUmemLocation location;
    void *win32SecurityAttributes;
    size_t maxSize;
    unsigned char rest[56];
} CUmemPoolProps;

typedef struct {
    unsigned resourceType;
    void *resource;
    unsigned subresourceType;
    unsigned long long subresource[4];
    unsigned memOperationType, memHandleType;
    CUmemGenericAllocationHandle memHandle;
    unsigned long long offset;
    unsigned deviceBitMask, flags, reserved[2];
} CUarrayMapInfo;

typedef struct {
    unsigned long long offset, size;
    unsigned flags, reserved[16];
} CUDA_EXTERNAL_MEMORY_BUFFER_DESC;

typedef struct {
    unsigned long long offset;
    CUDA_ARRAY3D_DESCRIPTOR arrayDesc;
    unsigned numLevels, reserved[16];
} CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC;

typedef struct {
    unsigned gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY, blockDimZ, sharedMemBytes;
    CUstream hStream;
    void *attrs;
    unsigned numAttrs;
} CUlaunchConfig;

typedef struct {
    CUfunction func;
    unsigned gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY, blockDimZ, sharedMemBytes;
    void **kernelParams, **extra;
} CUDA_KERNEL_NODE_PARAMS_v1;

typedef struct {
    CUfunction func;
    unsigned gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY, blockDimZ, sharedMemBytes;
    void **kernelParams, **extra;
    CUkernel kern;
    CUcontext ctx;
} CUDA_KERNEL_NODE_PARAMS_v2;

typedef struct {
    unsigned type;
    int reserved0[3];
    CUDA_KERNEL_NODE_PARAMS_v2 kernel;
    unsigned char rest[168];
} CUgraphNodeParams;

/* The runtime */

typedef unsigned cudaError_t;
typedef void *cudaStream_t, *cudaMemPool_t, *cudaArray_t, *cudaMipmappedArray_t;

enum { cudaErrorSharedObjectSymbolNotFound = 302 };

struct cudaExtent {
    size_t width, height, depth;
};

struct cudaPitchedPtr {
    void *ptr;
    size_t pitch, xsize, ysize;
};

struct cudaChannelFormatDesc {
    int x, y, z, w;
    unsigned f;
};

#endif
