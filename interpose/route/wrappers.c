/* The exported functions, made from the list of hooks. */
#include "call/uses.h"
#include "hooks/hooks.h"
#include "ledger/work.h"
#include "meter/uncounted.h"
#include "route/route.h"

#define IS_PER_THREAD(symbol)                                                                      \
    (sizeof(#symbol) > 6 &&                                                                        \
     !__builtin_strcmp(&#symbol[sizeof(#symbol) > 6 ? sizeof(#symbol) - 6 : 0], "_ptsz"))

#define THROUGH(symbol, base, runtime, missing, parameters, arguments, before, after)              \
    __attribute__((noinline)) static CUresult through_##symbol(VT_UNPACK parameters,               \
                                                               void *target) {                     \
        __typeof__(&symbol) real = target;                                                         \
        struct vt_call common, *call = &common;                                                    \
        if (!real)                                                                                 \
            return missing;                                                                        \
        if (!vt_call_begin(call, #base, IS_PER_THREAD(symbol), runtime))                           \
            return real arguments;                                                                 \
        before;                                                                                    \
        struct vt_call *guard __attribute__((cleanup(vt_call_end_if_unwound), unused)) = call;     \
        vt_call_forward(call);                                                                     \
        if (vt_call_returned(call, real arguments)) {                                              \
            after;                                                                                 \
        }                                                                                          \
        return vt_call_end(call);                                                                  \
    }

#define DRIVER_ENTRIES(symbol, through, parameters, arguments)                                     \
    CUresult symbol parameters {                                                                   \
        return through(VT_UNPACK arguments, vt_route_next(VT_HOOK_##symbol));                      \
    }                                                                                              \
    static CUresult direct_##symbol parameters {                                                   \
        return through(VT_UNPACK arguments, vt_route_driver(VT_HOOK_##symbol));                    \
    }                                                                                              \
    static CUresult matched_##symbol parameters {                                                  \
        return through(VT_UNPACK arguments, vt_route_matched(VT_HOOK_##symbol));                   \
    }

#define DRIVER(symbol, base, version, parameters, arguments, before, after)                        \
    THROUGH(symbol, base, false, CUDA_ERROR_NOT_FOUND, parameters, arguments, before, after)       \
    DRIVER_ENTRIES(symbol, through_##symbol, parameters, arguments)

#define LAUNCH(symbol, base, version, parameters, arguments, before, after)                        \
    THROUGH(symbol, base, false, CUDA_ERROR_NOT_FOUND, parameters, arguments, before, after)       \
    VT_INLINE CUresult launch_##symbol(VT_UNPACK parameters, void *target) {                       \
        __typeof__(&symbol) real = target;                                                         \
        if (__builtin_expect(!real || !vt_launched_before(function), 0))                           \
            return through_##symbol(VT_UNPACK arguments, target);                                  \
        vt_work_launch();                                                                          \
        CUresult result = real arguments;                                                          \
        return result ? vt_call_failed(#base, result) : result;                                    \
    }                                                                                              \
    DRIVER_ENTRIES(symbol, launch_##symbol, parameters, arguments)

/* A wait may be long, so no call of ours stays open across it. */
#define WAIT_ENTRY(name, symbol, route, parameters, arguments, before, after)                      \
    CUresult name parameters {                                                                     \
        __typeof__(&symbol) real = route(VT_HOOK_##symbol);                                        \
        before;                                                                                    \
        CUresult result = real ? real arguments : CUDA_ERROR_NOT_FOUND;                            \
        if (!result)                                                                               \
            after;                                                                                 \
        return result;                                                                             \
    }

#define WAIT(symbol, base, version, parameters, arguments, before, after)                          \
    WAIT_ENTRY(symbol, symbol, vt_route_next, parameters, arguments, before, after)                \
    static WAIT_ENTRY(direct_##symbol, symbol, vt_route_driver, parameters, arguments, before,     \
                      after) static WAIT_ENTRY(matched_##symbol, symbol, vt_route_matched,         \
                                               parameters, arguments, before, after)

#define LOOKUP(symbol, base, version, parameters, arguments, before, after)                        \
    static CUresult through_##symbol(VT_UNPACK parameters, void *target) {                         \
        __typeof__(&symbol) real = target;                                                         \
        CUresult result = real ? real arguments : CUDA_ERROR_NOT_FOUND;                            \
        if (!result)                                                                               \
            after;                                                                                 \
        return result;                                                                             \
    }                                                                                              \
    DRIVER_ENTRIES(symbol, through_##symbol, parameters, arguments)

#define RUNTIME(symbol, base, version, parameters, arguments, before, after)                       \
    THROUGH(symbol, base, true, cudaErrorSharedObjectSymbolNotFound, parameters, arguments,        \
            before, after)                                                                         \
    cudaError_t symbol parameters {                                                                \
        return through_##symbol(VT_UNPACK arguments, vt_route_for(VT_HOOK_##symbol, VT_CALLER));   \
    }

/* Picks LAUNCH or WAIT for these base names, and DRIVER for the rest. */
#define WRAPPER_cuLaunchKernel , LAUNCH
#define WRAPPER_cuLaunchKernelEx , LAUNCH
#define WRAPPER_cuLaunchCooperativeKernel , LAUNCH
#define WRAPPER_cuCtxSynchronize , WAIT
#define WRAPPER_cuStreamSynchronize , WAIT
#define WRAPPER_cuEventSynchronize , WAIT
#define SECOND_OF(first, second, ...) second
#define SECOND(...) SECOND_OF(__VA_ARGS__)
#define WRAPPER(symbol, base, ...) SECOND(WRAPPER_##base, DRIVER, )(symbol, base, __VA_ARGS__)

VT_DRIVER_HOOKS(WRAPPER)
VT_LOOKUP_HOOKS(LOOKUP)
VT_RUNTIME_HOOKS(RUNTIME)

#define DRIVER_ROW(symbol, base, version, ...)                                                     \
    {#symbol, #base, symbol, direct_##symbol, matched_##symbol, #version},
#define RUNTIME_ROW(symbol, base, ...) {#symbol, #base, symbol, NULL, NULL, NULL},
#define FRAMEWORK_ROW(name, symbol, ...) {symbol, symbol, name, NULL, NULL, NULL},

// clang-format off
const struct vt_hook vt_hooks[VT_HOOK_COUNT] = {
    VT_DRIVER_HOOKS(DRIVER_ROW) VT_LOOKUP_HOOKS(DRIVER_ROW)
    VT_RUNTIME_HOOKS(RUNTIME_ROW) VT_FRAMEWORK_HOOKS(FRAMEWORK_ROW)
};
// clang-format on
