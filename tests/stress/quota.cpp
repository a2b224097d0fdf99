/* A layer between the program and the driver, which throws for a request of more than 1 GiB and
 * for the next free after refuse_a_free(). It ends a thread that asks for a graph. */
#include <dlfcn.h>
#include <pthread.h>

#include <new>

#include "cuda_api.h"

static bool refusing;

extern "C" void refuse_a_free() {
    refusing = true;
}

#define NEXT(name) reinterpret_cast<decltype(&name)>(dlsym(RTLD_NEXT, #name))

CUresult cuMemAlloc_v2(CUdeviceptr *out, size_t bytes) {
    if (bytes > 1024 * MIB)
        throw std::bad_alloc();
    return NEXT(cuMemAlloc_v2)(out, bytes);
}

CUresult cuMemFree_v2(CUdeviceptr address) {
    if (refusing && !(refusing = false))
        throw std::bad_alloc();
    return NEXT(cuMemFree_v2)(address);
}

CUresult cuModuleLoad(CUmodule *, const char *) {
    throw std::bad_alloc();
}

cudaError_t cudaMallocHost(void **, size_t) {
    throw std::bad_alloc();
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *, CUgraph, unsigned long long) {
    pthread_exit(nullptr);
}
