/* An inference engine that takes all of its memory through one checked wrapper. */
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#define MIB ((size_t)1 << 20)

int cuInit(unsigned flags);
int cuDevicePrimaryCtxRetain(void **context, int device);
int cuCtxSetCurrent(void *context);
int cuMemAlloc_v2(uint64_t *address, size_t bytes);

static void open_gpu(void) {
    void *context;
    if (cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context))
        exit(1);
}

static uint64_t must_get(size_t bytes) {
    uint64_t address;
    if (cuMemAlloc_v2(&address, bytes)) /* @must_get */
        exit(1);
    return address;
}

static void load_weights(void) {
    for (int layer = 0; layer < 30; layer++)
        must_get(30 * MIB); /* @weights */
}

static void make_kv_cache(void) {
    must_get(300 * MIB); /* @cache */
}

static void scratch_get(size_t bytes) {
    static size_t largest;
    if (bytes > largest)
        must_get(largest = bytes); /* @scratch */
}

static void attention(size_t tokens) {
    scratch_get(tokens * 20 * MIB); /* @attention */
}

/* This has two callers too, and is no wrapper: its own lines tell more than they do. */
static void make_grid(size_t size) {
    uint64_t cells, edges, faces;
    cuMemAlloc_v2(&cells, 4 * size); /* @cells */
    cuMemAlloc_v2(&edges, 2 * size); /* @edges */
    cuMemAlloc_v2(&faces, size);     /* @faces */
}

int main(int argc, char **argv) {
    (void)argv;
    open_gpu();
    if (argc > 1) {
        make_grid(10 * MIB);
        make_grid(20 * MIB);
        return 0;
    }
    load_weights();
    make_kv_cache();
    for (int request = 0; request < 12; request++)
        attention(1 + request % 3 * 2);
#ifdef KILLED
    _Exit(1); /* This leaves the ledger. */
#endif
}
