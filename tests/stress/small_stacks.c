/* Makes each sort of call on a painted stack, and prints how many bytes of it each has used. */
#include <string.h>
#include <ucontext.h>

#include "../programs/check.h"

enum { SIZE = 256 << 10, PAINT = 0xa5 };

static _Alignas(64) unsigned char stack[SIZE];
static CUcontext context;
static CUstream stream;
static CUfunction kernel;

static void init(void) {
    OK(cuInit(0));
}

static void first_context(void) {
    OK(cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context));
}

static void blocks(void) {
    static CUdeviceptr block;
    for (int i = 0; i < 3; i++)
        OK(cuMemAlloc_v2(&block, MIB) || cuMemFree_v2(block));
}

static void streams(void) {
    OK(cuStreamCreate(&stream, 0) || cuStreamDestroy_v2(stream));
}

static void pooled_blocks(void) {
    static CUdeviceptr block;
    for (int i = 0; i < 3; i++)
        OK(cuMemAllocAsync(&block, MIB, NULL) || cuMemFreeAsync(block, NULL) || cuCtxSynchronize());
}

static void modules(void) {
    static CUmodule module;
    OK(cuModuleLoadData(&module, "code=2097152") || cuModuleGetFunction(&kernel, module, "kernel"));
}

static void launches(void) {
    for (int i = 0; i < 3; i++)
        OK(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL));
}

static void lack_of_memory(void) {
    static CUdeviceptr block;
    EXPECT(cuMemAlloc_v2(&block, (size_t)1 << 50));
}

static void measure(const char *name, void (*work)(void)) {
    static ucontext_t outside, inside;
    memset(stack, PAINT, SIZE);
    OK(getcontext(&inside));
    inside.uc_stack = (stack_t){.ss_sp = stack, .ss_size = SIZE};
    inside.uc_link = &outside;
    makecontext(&inside, work, 0);
    OK(swapcontext(&outside, &inside));
    size_t untouched = 0;
    while (stack[untouched] == PAINT)
        untouched++;
    printf("%s %zu\n", name, SIZE - untouched);
}

#define MEASURE(work) measure(#work, work)

int main(void) {
    MEASURE(init);
    MEASURE(first_context);
    MEASURE(blocks);
    MEASURE(streams);
    MEASURE(pooled_blocks);
    MEASURE(modules);
    MEASURE(launches);
    MEASURE(lack_of_memory);
    return 0;
}
