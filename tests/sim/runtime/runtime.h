/* A stand-in for the runtime's public API. It reaches the driver as the real one does: dlopen, one
 * dlsym, and then cuGetProcAddress for everything, itself included. */
#ifndef SIM_RUNTIME_H
#define SIM_RUNTIME_H

#include <stdlib.h>
#include <string.h>

#include "cuda_api.h"

// clang-format off
#define ENTRIES(X) \
    X(cuInit, ) X(cuDevicePrimaryCtxRetain, ) X(cuDevicePrimaryCtxRelease, ) X(cuDevicePrimaryCtxReset, ) \
    X(cuCtxSetCurrent, ) X(cuCtxSynchronize, ) X(cuMemGetInfo, _v2) X(cuMemAlloc, _v2) X(cuMemFree, _v2) \
    X(cuMemAllocPitch, _v2) X(cuMemAllocManaged, ) X(cuMemHostAlloc, ) X(cuMemFreeHost, ) \
    X(cuMemHostRegister, _v2) X(cuMemHostUnregister, ) X(cuMipmappedArrayCreate, ) X(cuArrayDestroy, ) \
    X(cuMemAllocAsync, ) X(cuMemAllocFromPoolAsync, ) X(cuMemFreeAsync, ) X(cuLibraryLoadData, ) \
    X(cuLibraryGetKernel, ) X(cuKernelGetFunction, ) X(cuLaunchKernel, ) X(cuCtxSetLimit, ) \
    X(cuStreamCreate, ) X(cuStreamDestroy, _v2) X(cuStreamBeginCapture, _v2) X(cuStreamEndCapture, ) \
    X(cuGraphInstantiateWithFlags, ) X(cuGraphLaunch, ) X(cuDeviceGetDefaultMemPool, ) \
    X(cuMemPoolSetAttribute, ) X(cuMemPoolGetAttribute, ) X(cuCtxGetCurrent, ) X(cuCtxGetDevice, ) \
    X(cuDevicePrimaryCtxGetState, )
// clang-format on

#pragma GCC visibility push(hidden)

/* The entries that are looked up at the start. */
#define MEMBER(name, suffix) __typeof__(&name##suffix) name;
extern struct entries { ENTRIES(MEMBER) } driver;

/* Any other entry, as of CUDA 12.8, looked up at its first use. It has no prototype, so each
 * argument must have the width that the driver expects. */
#define DRIVER(name)                                                                               \
    ({                                                                                             \
        static void *entry_;                                                                       \
        (CUresult(*)())(entry_ ?: (entry_ = rt_entry(#name, 12080, 0)));                           \
    })

void *rt_entry(const char *name, int version, cuuint64_t flags);

cudaError_t rt_start(void); /* starts the driver, and makes no context */
cudaError_t rt_ready(void); /* also gives this thread a context */
int rt_device(void);
cudaError_t rt_note(cudaError_t result); /* keeps a failure for cudaGetLastError */

/* Images are loaded when the first context is made, or at the first call after they register. */
void rt_load_images(void);

/* Of the architectures in an image from nvcc, the one that a GPU of `capability` would run. */
int rt_architecture(const void *image, int capability);

#pragma GCC visibility pop

/* `volatile` prevents a tail call, since the real entry points are frames of their own too. */
#define ENTRY(name, parameters, preparation, call)                                                 \
    cudaError_t name parameters {                                                                  \
        volatile cudaError_t result = preparation;                                                 \
        if (!result)                                                                               \
            result = (call);                                                                       \
        return result ? rt_note(result) : 0;                                                       \
    }
#define FORWARD(name, parameters, call) ENTRY(name, parameters, rt_ready(), call)
#define WITHOUT_CONTEXT(name, parameters, call) ENTRY(name, parameters, rt_start(), call)

/* A function whose integers and pointers, at most seven, are those of a driver entry. */
#define SEVEN_WORDS (long a, long b, long c, long d, long e, long f, long g)
#define SAME(name, entry) FORWARD(name, SEVEN_WORDS, DRIVER(entry)(a, b, c, d, e, f, g))

#endif
