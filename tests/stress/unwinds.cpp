/* Exceptions pass through each sort of hook, on a thread that then ends within one. */
#include <pthread.h>

#include <new>

#include "../programs/check.h"

extern "C" void refuse_a_free();

static CUcontext context;

template <typename Call> static bool throws(Call call) {
    try {
        OK(call());
        return false;
    } catch (const std::bad_alloc &) {
        return true;
    }
}

/* Its destructor runs as the thread's stack unwinds, when the hook has just been left. */
struct last_words {
    ~last_words() {
        CUdeviceptr block;
        OK(cuMemAlloc_v2(&block, 20 * MIB));
    }
};

static void *work(void *) {
    CUdeviceptr batch, scratch;
    CUmodule module;
    void *pinned;
    OK(cuCtxSetCurrent(context));
    for (size_t bytes = 3200 * MIB; throws([&] { return cuMemAlloc_v2(&batch, bytes); });)
        bytes /= 2;
    EXPECT(throws([&] { return cuModuleLoad(&module, "kernels.ptx"); }));
    EXPECT(throws([&] { return cudaMallocHost(&pinned, MIB); }));
    OK(cuModuleLoadData(&module, "code=8388608"));
    OK(cuMemAlloc_v2(&scratch, 50 * MIB));
    refuse_a_free();
    EXPECT(throws([&] { return cuMemFree_v2(scratch); }));
    OK(cuMemFree_v2(scratch));
    last_words words;
    CUgraphExec graph;
    OK(cuGraphInstantiateWithFlags(&graph, nullptr, 0));
    abort();
}

int main() {
    pthread_t thread;
    OK(cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0));
    OK(pthread_create(&thread, nullptr, work, nullptr) || pthread_join(thread, nullptr));
    sim_hide(0, 100 * MIB); /* Only a device with no call under way can show it. */
}
