/* One program in several arrangements, which the macros MOVED and WRAPPED choose. */
#include <stddef.h>
#include <stdint.h>

#define MIB ((size_t)1 << 20)
#define APART __attribute__((noinline))
#ifndef CACHE
#define CACHE 200
#endif

int cuInit(unsigned flags);
int cuDevicePrimaryCtxRetain(void **context, int device);
int cuCtxSetCurrent(void *context);
int cuMemAlloc_v2(uint64_t *address, size_t bytes);

uint64_t weights, cache, scratch, other;

#ifdef WRAPPED
APART int take(uint64_t *address, size_t bytes) {
    return cuMemAlloc_v2(address, bytes) ? 1 : 0;
}
#else
#define take cuMemAlloc_v2
#endif

APART int load_weights(void) {
    return take(&weights, 400 * MIB) ? 2 : 0;
}

APART int make_cache(void) {
    return take(&cache, CACHE * MIB) ? 2 : 0;
}

APART int make_scratch(void) {
    return take(&scratch, 60 * MIB) ? 2 : 0;
}

APART int make_log(void) {
    return take(&other, 60 * MIB) ? 2 : 0;
}

/* At -O2 this ends in a jump, and is on no stack. */
APART int prepare(void) {
#ifdef REPLACED
    return make_log();
#else
    return make_scratch();
#endif
}

#ifdef MOVED
int run_app(void);

int main(void) {
    return run_app() ? 1 : 0;
}

APART int run_app(void) {
#else
int main(void) {
#endif
    void *context;
    if (cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context))
        return 1;
    return load_weights() || make_cache() || prepare();
}
