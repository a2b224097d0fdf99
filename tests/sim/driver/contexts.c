/* Contexts, and their limits. */
#include <unistd.h>

#include "sim.h"

enum { DEFAULT_STACK = 1024, HEAP_LIMIT = 2 };

static __thread struct {
    CUcontext handles[16];
    int depth;
} stack;

static CUcontext top(void) {
    return stack.depth ? stack.handles[stack.depth - 1] : NULL;
}

/* A green context's handle stands for the primary one. */
static struct thing *context_of(CUcontext handle) {
    struct thing *green = FIND(T_GREEN, handle);
    return green ? green->parent : FIND(T_CONTEXT, handle);
}

struct thing *sim_current(void) {
    return context_of(top());
}

static CUresult activate(struct thing *context) {
    static unsigned long long ids;
    int64_t bytes = sim_setting("SIM_CONTEXT", 300 << 20);
    NEED(bytes <= sim_free_bytes(context->gpu), OUT_OF_MEMORY);
    context->ended = false;
    context->ctx.id = ++ids;
    context->ctx.stack = context->ctx.own_stack = DEFAULT_STACK;
    context->ctx.heap = 8 * MIB;
    context->ctx.local = sim_make(T_LOADED, 0, context, context->gpu, LOCAL_MEMORY, 0);
    sim_resize(context, bytes);
    sim.gpus[context->gpu].contexts++;
    sim_load_libraries(context);
    return 0;
}

static void deactivate(struct thing *context) {
    if (context->ended)
        return;
    for (struct thing *thing = sim.things; thing;) {
        if (thing->context != context) {
            thing = thing->hh.next;
            continue;
        }
        if (thing->kind == ALLOCATED)
            sim.gpus[thing->gpu].taken_back += thing->bytes;
        sim_free_block(thing);
        thing = sim.things; /* others may have gone with it */
    }
    sim_resize(context, 0);
    context->ended = true;
    sim.gpus[context->gpu].contexts--;
}

CUresult cuCtxCreate_v2(CUcontext *out, unsigned flags, CUdevice device) {
    (void)flags;
    ENTER(ACTION);
    NEED(sim_gpu(device) >= 0, INVALID_DEVICE);
    struct thing *context = sim_make(T_CONTEXT, 0, NULL, sim_gpu(device), CONTEXT, 0);
    context->ended = true;
    context->references = 1;
    TRY(activate(context));
    *out = stack.handles[stack.depth++] = context;
    return 0;
}

TWIN(cuCtxCreate_v2, cuCtxCreate, (CUcontext * out, unsigned flags, CUdevice device),
     (out, flags, device))

CUresult cuCtxCreate_v3(CUcontext *out, CUexecAffinityParam *affinity, int count, unsigned flags,
                        CUdevice device) {
    return affinity || count ? INVALID_VALUE : cuCtxCreate_v2(out, flags, device);
}

CUresult cuCtxCreate_v4(CUcontext *out, CUctxCreateParams *options, unsigned flags,
                        CUdevice device) {
    (void)options;
    return cuCtxCreate_v2(out, flags, device);
}

static CUresult destroy(CUcontext handle, bool detach) {
    struct thing *context = FIND(T_CONTEXT, handle);
    NEED(context && context != sim.gpus[context->gpu].primary, INVALID_CONTEXT);
    if (detach && --context->references)
        return 0;
    deactivate(context);
    stack.depth -= top() == handle;
    sim_destroy(context);
    return 0;
}

CUresult cuCtxDestroy_v2(CUcontext context) {
    ENTER(ACTION);
    return destroy(context, false);
}

TWIN(cuCtxDestroy_v2, cuCtxDestroy, (CUcontext context), (context))

CUresult cuCtxDetach(CUcontext context) {
    ENTER(ACTION);
    return destroy(context, true);
}

CUresult cuCtxAttach(CUcontext *out, unsigned flags) {
    (void)flags;
    ENTER(ACTION);
    IN_CONTEXT;
    context->references++;
    *out = context;
    return 0;
}

static CUresult retain(CUcontext *out, int gpu) {
    NEED(gpu >= 0, INVALID_DEVICE);
    struct thing **primary = &sim.gpus[gpu].primary;
    if (!*primary)
        (*primary = sim_make(T_CONTEXT, 0, NULL, gpu, CONTEXT, 0))->ended = true;
    if ((*primary)->ended)
        TRY(activate(*primary));
    (*primary)->references++;
    *out = *primary;
    return 0;
}

static CUresult release(int gpu) {
    NEED(gpu >= 0, INVALID_DEVICE);
    struct thing *primary = sim.gpus[gpu].primary;
    NEED(primary && primary->references, INVALID_CONTEXT);
    if (!--primary->references)
        deactivate(primary);
    return 0;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *out, CUdevice device) {
    ENTER(ACTION);
    return retain(out, sim_gpu(device));
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device) {
    ENTER(ACTION);
    return release(sim_gpu(device));
}

CUresult cuDevicePrimaryCtxReset_v2(CUdevice device) {
    ENTER(ACTION);
    NEED(sim_gpu(device) >= 0, INVALID_DEVICE);
    if (sim.gpus[sim_gpu(device)].primary)
        deactivate(sim.gpus[sim_gpu(device)].primary);
    return 0;
}

TWIN(cuDevicePrimaryCtxRelease_v2, cuDevicePrimaryCtxRelease, (CUdevice device), (device))
TWIN(cuDevicePrimaryCtxReset_v2, cuDevicePrimaryCtxReset, (CUdevice device), (device))

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *active) {
    ENTER(QUERY);
    NEED(sim_gpu(device) >= 0, INVALID_DEVICE);
    const struct thing *primary = sim.gpus[sim_gpu(device)].primary;
    *flags = 0;
    *active = primary && !primary->ended;
    return 0;
}

CUresult cuGreenCtxCreate(CUgreenCtx *out, CUdevResourceDesc resources, CUdevice device,
                          unsigned flags) {
    (void)resources, (void)flags;
    ENTER(ACTION);
    CUcontext primary;
    TRY(retain(&primary, sim_gpu(device)));
    struct thing *green = *out = sim_make(T_GREEN, 0, NULL, sim_gpu(device), OBJECTS, 4 * MIB);
    green->parent = primary;
    return 0;
}

CUresult cuCtxFromGreenCtx(CUcontext *out, CUgreenCtx green) {
    ENTER(QUERY);
    NEED(FIND(T_GREEN, green), INVALID_HANDLE);
    *out = green;
    return 0;
}

CUresult cuGreenCtxDestroy(CUgreenCtx handle) {
    ENTER(ACTION);
    struct thing *green = FIND(T_GREEN, handle);
    NEED(green, INVALID_HANDLE);
    int gpu = green->gpu;
    sim_destroy(green);
    return release(gpu);
}

CUresult cuCtxGetCurrent(CUcontext *out) {
    NEED(sim.initialized, NOT_INITIALIZED);
    *out = top();
    return 0;
}

CUresult cuCtxSetCurrent(CUcontext context) {
    stack.depth -= stack.depth > 0;
    return context ? cuCtxPushCurrent_v2(context) : 0;
}

CUresult cuCtxPushCurrent_v2(CUcontext context) {
    ENTER(QUERY);
    NEED(context_of(context), INVALID_CONTEXT);
    stack.handles[stack.depth++] = context;
    return 0;
}

CUresult cuCtxPopCurrent_v2(CUcontext *out) {
    NEED(stack.depth, INVALID_CONTEXT);
    if (out)
        *out = top();
    stack.depth--;
    return 0;
}

CUresult cuCtxGetDevice(CUdevice *device) {
    ENTER(QUERY);
    IN_CONTEXT;
    *device = sim_ordinal(context->gpu);
    return 0;
}

CUresult cuCtxGetId(CUcontext handle, unsigned long long *id) {
    NEED(sim_setting("SIM_VERSION", 13000) >= 12000, CUDA_ERROR_NOT_SUPPORTED);
    ENTER(QUERY);
    const struct thing *context = context_of(handle ? handle : top());
    NEED(context, INVALID_CONTEXT);
    NEED(!context->ended, CONTEXT_IS_DESTROYED);
    *id = context->ctx.id;
    return 0;
}

static CUresult resize_local(struct thing *context, size_t stack_bytes, size_t heap) {
    if (stack_bytes < context->ctx.own_stack) {
        size_t freed = (context->ctx.own_stack - stack_bytes) * PROCESSORS * THREADS_EACH;
        sim_resize(context, context->bytes - (int64_t)freed);
        context->ctx.own_stack = stack_bytes;
    }
    int64_t bytes = (int64_t)((stack_bytes - context->ctx.own_stack) * PROCESSORS * THREADS_EACH +
                              heap - 8 * MIB);
    bytes = sim_round_up(bytes, 2 * MIB);
    NEED(bytes - context->ctx.local->bytes <= sim_free_bytes(context->gpu), OUT_OF_MEMORY);
    sim_resize(context->ctx.local, bytes);
    context->ctx.stack = stack_bytes;
    context->ctx.heap = heap;
    return 0;
}

CUresult sim_set_stack(struct thing *context, size_t bytes) {
    return resize_local(context, bytes, context->ctx.heap);
}

CUresult cuCtxSetLimit(CUlimit limit, size_t value) {
    ENTER(ACTION);
    IN_CONTEXT;
    if (limit == HEAP_LIMIT)
        return resize_local(context, context->ctx.stack, value < 8 * MIB ? 8 * MIB : value);
    return limit == CU_LIMIT_STACK_SIZE ? sim_set_stack(context, value) : 0;
}

CUresult cuCtxGetLimit(size_t *value, CUlimit limit) {
    ENTER(QUERY);
    IN_CONTEXT;
    TRY(sim_unsafe());
    *value = limit == CU_LIMIT_STACK_SIZE ? context->ctx.stack : context->ctx.heap;
    return 0;
}

/* The real driver moves all of the process's device memory to the host, and later back. */
static CUresult set_checkpointed(int pid, bool checkpointed) {
    ENTER(ACTION);
    if (pid == getpid())
        sim.checkpointed = checkpointed;
    return 0;
}

CUresult cuCheckpointProcessCheckpoint(int pid, CUcheckpointCheckpointArgs *options) {
    (void)options;
    return set_checkpointed(pid, true);
}

CUresult cuCheckpointProcessRestore(int pid, CUcheckpointRestoreArgs *options) {
    (void)options;
    return set_checkpointed(pid, false);
}
