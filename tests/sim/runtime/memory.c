/* Allocation, copies and fills. */
#include "runtime.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

static CUresult make_array(void **out, const struct cudaChannelFormatDesc *format,
                           struct cudaExtent extent, unsigned levels, unsigned flags) {
    unsigned channels = (unsigned)(format->x + format->y + format->z + format->w) / 32;
    CUDA_ARRAY3D_DESCRIPTOR shape = {extent.width,       extent.height, extent.depth,
                                     CU_AD_FORMAT_FLOAT, channels,      flags};
    return driver.cuMipmappedArrayCreate(out, &shape, levels);
}

static CUresult copy_rows(char *to, size_t to_pitch, const char *from, size_t from_pitch,
                          size_t width, size_t height) {
    CUresult result = 0;
    for (size_t row = 0; !result && row < height && width * height <= MIB; row++)
        result = DRIVER(cuMemcpy)(to + row * to_pitch, from + row * from_pitch, width);
    return result;
}

struct pointer_attributes {
    unsigned type; /* 0 is ordinary host memory, 1 pinned, 2 device and 3 managed. */
    int device;
    const void *for_device, *for_host;
};

static CUresult describe(struct pointer_attributes *out, const void *address) {
    enum { TYPE = 2, IS_MANAGED = 8, ORDINAL = 9 };
    bool managed = false;
    *out = (struct pointer_attributes){.device = -2, .for_host = address};
    if (DRIVER(cuPointerGetAttribute)(&out->type, TYPE, address))
        return 0;
    DRIVER(cuPointerGetAttribute)(&managed, IS_MANAGED, address);
    out->type += managed;
    out->for_device = address;
    out->for_host = out->type == 2 ? NULL : address;
    return DRIVER(cuPointerGetAttribute)(&out->device, ORDINAL, address);
}

/* PyTorch asks this when it runs out of memory within a capture, and gets an answer. */
static CUresult measure(size_t *free_bytes, size_t *total) {
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    DRIVER(cuThreadExchangeStreamCaptureMode)(&mode);
    CUresult result = driver.cuMemGetInfo(free_bytes, total);
    DRIVER(cuThreadExchangeStreamCaptureMode)(&mode);
    return result;
}

#define AT(pointer) ((CUdeviceptr *)(pointer))
#define FORMAT const struct cudaChannelFormatDesc *format
#define ROWS                                                                                       \
    (void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width, size_t height)
// clang-format off
FORWARD(cudaMalloc, (void **out, size_t bytes), bytes ? driver.cuMemAlloc(AT(out), bytes) : (*out = NULL, 0))
FORWARD(cudaFree, (void *address), address ? driver.cuMemFree((uintptr_t)address) : 0)
FORWARD(cudaMallocPitch, (void **out, size_t *pitch, size_t width, size_t height), driver.cuMemAllocPitch(AT(out), pitch, width, height, 4))
FORWARD(cudaMalloc3D, (struct cudaPitchedPtr *out, struct cudaExtent extent), driver.cuMemAllocPitch(AT(&out->ptr), &out->pitch, extent.width, extent.height * extent.depth, 4))
FORWARD(cudaMallocManaged, (void **out, size_t bytes, unsigned flags), driver.cuMemAllocManaged(AT(out), bytes, flags))
FORWARD(cudaMallocHost, (void **out, size_t bytes), driver.cuMemHostAlloc(out, bytes, 0))
FORWARD(cudaHostAlloc, (void **out, size_t bytes, unsigned flags), driver.cuMemHostAlloc(out, bytes, flags))
FORWARD(cudaFreeHost, (void *address), driver.cuMemFreeHost(address))
FORWARD(cudaHostRegister, (void *address, size_t bytes, unsigned flags), driver.cuMemHostRegister(address, bytes, flags))
FORWARD(cudaHostUnregister, (void *address), driver.cuMemHostUnregister(address))
FORWARD(cudaMallocArray, (cudaArray_t *out, FORMAT, size_t width, size_t height, unsigned flags), make_array(out, format, (struct cudaExtent){width, height, 0}, 1, flags))
FORWARD(cudaMalloc3DArray, (cudaArray_t *out, FORMAT, struct cudaExtent extent, unsigned flags), make_array(out, format, extent, 1, flags))
FORWARD(cudaMallocMipmappedArray, (cudaMipmappedArray_t *out, FORMAT, struct cudaExtent extent, unsigned levels, unsigned flags), make_array(out, format, extent, levels, flags))
FORWARD(cudaFreeArray, (cudaArray_t array), driver.cuArrayDestroy(array))
FORWARD(cudaFreeMipmappedArray, (cudaMipmappedArray_t array), driver.cuArrayDestroy(array))
FORWARD(cudaMallocAsync, (void **out, size_t bytes, cudaStream_t stream), driver.cuMemAllocAsync(AT(out), bytes, stream))
FORWARD(cudaMallocFromPoolAsync, (void **out, size_t bytes, cudaMemPool_t pool, cudaStream_t stream), driver.cuMemAllocFromPoolAsync(AT(out), bytes, pool, stream))
FORWARD(cudaFreeAsync, (void *address, cudaStream_t stream), driver.cuMemFreeAsync((uintptr_t)address, stream))
FORWARD(cudaMemGetInfo, (size_t *free_bytes, size_t *total), measure(free_bytes, total))
FORWARD(cudaDeviceGetDefaultMemPool, (cudaMemPool_t *out, int device), driver.cuDeviceGetDefaultMemPool(out, device))
FORWARD(cudaMemPoolSetAttribute, (cudaMemPool_t pool, unsigned attribute, void *value), driver.cuMemPoolSetAttribute(pool, attribute, value))
FORWARD(cudaMemPoolGetAttribute, (cudaMemPool_t pool, unsigned attribute, void *value), driver.cuMemPoolGetAttribute(pool, attribute, value))
WITHOUT_CONTEXT(cudaPointerGetAttributes, (struct pointer_attributes *out, const void *address), describe(out, address))
FORWARD(cudaMemcpyPeerAsync, (void *to, int there, const void *from, int here, size_t bytes), DRIVER(cuMemcpy)(to, from, bytes))
FORWARD(cudaMemcpy2D, ROWS, copy_rows(to, to_pitch, from, from_pitch, width, height))
FORWARD(cudaMemcpy2DAsync, ROWS, copy_rows(to, to_pitch, from, from_pitch, width, height))
// clang-format on

/* Addresses are unified and copies are done at once, so the direction and the stream go unused. */
SAME(cudaMemcpy, cuMemcpy)
SAME(cudaMemcpyAsync, cuMemcpy)
SAME(cudaMemset, cuMemsetD8)
SAME(cudaMemsetAsync, cuMemsetD8Async)
SAME(cudaHostGetDevicePointer, cuMemHostGetDevicePointer)
SAME(cudaMemPoolCreate, cuMemPoolCreate)
SAME(cudaMemPoolDestroy, cuMemPoolDestroy)
SAME(cudaMemPoolSetAccess, cuMemPoolSetAccess)
SAME(cudaMemPoolTrimTo, cuMemPoolTrimTo)
SAME(cudaDeviceGetGraphMemAttribute, cuDeviceGetGraphMemAttribute)
SAME(cudaDeviceGraphMemTrim, cuDeviceGraphMemTrim)
