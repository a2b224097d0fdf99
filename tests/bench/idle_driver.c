/* A driver and an NVML whose calls do next to nothing, so that only the library's cost shows. The
 * meter is the process meter, as on most GPUs, and reads the size of a context and of one pool.
 * They count the questions that they are asked, for measure.py to put a price on.
 *
 * IDLE_NS: nanoseconds for which each allocation and free spins, sharing nothing.
 * IDLE_READING_NS: the same for a reading of NVML. */
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "cuda_api.h"
#include "questions.h"
#include "vramtrack/nvml_abi.h"

#define PER_THREAD __thread __attribute__((tls_model("initial-exec")))

enum { POOL = 32 << 20 };

/* The library rations readings by their time, so by default they take as long as they are said to.
 */
static long spin_ns, reading_ns = 150000;
static char context, default_pool;
static unsigned long long used, context_id = 1;
static CUmemoryPool filled_pool;
static uint64_t handles, arenas;
static PER_THREAD CUcontext current;
static PER_THREAD CUdeviceptr next_address, last_freed;
static PER_THREAD struct questions asked;

struct questions idle_questions(void) {
    return asked;
}

static void read_settings(void) {
    const char *call = getenv("IDLE_NS"), *reading = getenv("IDLE_READING_NS");
    spin_ns = call ? atol(call) : spin_ns;
    reading_ns = reading ? atol(reading) : reading_ns;
}

static void spin(long ns) {
    struct timespec start, now;
    clock_gettime(CLOCK_MONOTONIC, &start);
    do
        clock_gettime(CLOCK_MONOTONIC, &now);
    while ((now.tv_sec - start.tv_sec) * 1000000000 + now.tv_nsec - start.tv_nsec < ns);
}

/* Like a driver, it gives out the address that was freed last. A thread's blocks are of one size.
 */
CUresult cuMemAlloc_v2(CUdeviceptr *out, size_t bytes) {
    if (spin_ns)
        spin(spin_ns);
    if (!next_address)
        next_address = __atomic_add_fetch(&arenas, 1, __ATOMIC_RELAXED) << 44;
    *out = last_freed ? last_freed : (next_address += bytes) - bytes;
    last_freed = 0;
    return 0;
}

CUresult cuMemFree_v2(CUdeviceptr address) {
    if (spin_ns)
        spin(spin_ns);
    last_freed = address;
    return 0;
}

#define NEW_HANDLE ((void *)(uintptr_t)(handles += 256))

#pragma GCC diagnostic ignored "-Wunused-parameter"
// clang-format off
#define ENTRY(symbol, parameters, effect) CUresult symbol parameters { effect; return 0; }
#define ABOUT_THREAD(symbol, parameters, effect) ENTRY(symbol, parameters, asked.about_thread++; effect)
#define ABOUT_OBJECT(symbol, parameters, effect) ENTRY(symbol, parameters, asked.about_object++; effect)
ENTRY(cuInit, (unsigned flags), read_settings())
ENTRY(cuDevicePrimaryCtxRetain, (CUcontext *out, CUdevice device), *out = (CUcontext)&context; used = 300 * MIB)
ENTRY(cuDevicePrimaryCtxRelease_v2, (CUdevice device), used = 0; context_id++)
ENTRY(cuCtxSetCurrent, (CUcontext handle), current = handle)
ENTRY(cuCtxSynchronize, (void), )
ENTRY(cuModuleLoadData, (CUmodule *out, const void *image), *out = NEW_HANDLE; used += 2 * MIB)
ENTRY(cuModuleGetFunction, (CUfunction *out, CUmodule module, const char *name), *out = NEW_HANDLE)
ENTRY(cuLaunchKernel, (VT_LAUNCH_PARAMETERS, void **extra), )
ENTRY(cuStreamCreate, (CUstream *out, unsigned flags), *out = NEW_HANDLE; used += 2 * MIB)
ENTRY(cuStreamDestroy_v2, (CUstream stream), used -= 2 * MIB)
ENTRY(cuGraphCreate, (CUgraph *out, unsigned flags), *out = NEW_HANDLE)
ENTRY(cuGraphInstantiateWithFlags, (CUgraphExec *out, CUgraph graph, unsigned long long flags), *out = NEW_HANDLE; used += 2 * MIB)
ENTRY(cuGraphExecDestroy, (CUgraphExec graph), used -= 2 * MIB)
ENTRY(cuMemPoolCreate, (CUmemoryPool *out, const CUmemPoolProps *properties), *out = NEW_HANDLE)
ENTRY(cuMemPoolDestroy, (CUmemoryPool pool), )
ENTRY(cuMemAllocAsync, (CUdeviceptr *out, size_t bytes, CUstream stream), filled_pool = (CUmemoryPool)&default_pool; cuMemAlloc_v2(out, bytes))
ENTRY(cuMemFreeAsync, (CUdeviceptr address, CUstream stream), last_freed = address)
ABOUT_THREAD(cuCtxGetCurrent, (CUcontext *out), *out = current)
ABOUT_THREAD(cuCtxGetId, (CUcontext handle, unsigned long long *id), *id = context_id)
ABOUT_THREAD(cuCtxGetDevice, (CUdevice *out), *out = 0)
ABOUT_THREAD(cuThreadExchangeStreamCaptureMode, (CUstreamCaptureMode *mode), *mode = 0)
ABOUT_OBJECT(cuDevicePrimaryCtxGetState, (CUdevice device, unsigned *flags, int *active), *active = used > 0)
ABOUT_OBJECT(cuDeviceGetUuid_v2, (CUuuid *out, CUdevice device), memset(out, 1, sizeof *out))
ABOUT_OBJECT(cuDeviceGetName, (char *out, int size, CUdevice device), snprintf(out, size, "idle driver"))
ABOUT_OBJECT(cuDeviceGetMemPool, (CUmemoryPool *out, CUdevice device), *out = (CUmemoryPool)&default_pool)
ABOUT_OBJECT(cuDeviceGetGraphMemAttribute, (CUdevice device, CUgraphMem_attribute attribute, void *out), *(uint64_t *)out = 0)
ABOUT_OBJECT(cuModuleGetLoadingMode, (CUmoduleLoadingMode *out), *out = CU_MODULE_LAZY_LOADING)
ABOUT_OBJECT(cuStreamGetCtx, (CUstream stream, CUcontext *out), *out = (CUcontext)&context)
ABOUT_OBJECT(cuStreamIsCapturing, (CUstream stream, CUstreamCaptureStatus *out), *out = 0)
ABOUT_OBJECT(cuMemPoolGetAttribute, (CUmemoryPool pool, CUmemPool_attribute attribute, void *out), *(uint64_t *)out = pool == filled_pool ? POOL : 0)
ENTRY(nvmlInit_v2, (void), )
ENTRY(nvmlDeviceGetHandleByUUID, (const char *uuid, void **out), *out = &context)
ENTRY(nvmlDeviceGetComputeRunningProcesses_v2, (void *device, unsigned *count, nvmlProcessInfo_v2_t *out),
      asked.readings++; spin(reading_ns); *count = used > 0; out->pid = getpid(); out->usedGpuMemory = used + (filled_pool ? POOL : 0))
// clang-format on
