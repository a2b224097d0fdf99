/* layout CACHE: takes 400 + CACHE + 60 MiB, in three functions that share a wrapper. */
#include "check.h"

#define APART __attribute__((noipa))

static void *weights, *cache, *scratch;

APART static void *checked_malloc(size_t size) {
    void *block;
    OK(cudaMalloc(&block, size * MIB));
    return block;
}

APART static void load_weights(void) {
    weights = checked_malloc(400);
    EXPECT(weights);
}

APART static void make_cache(size_t size) {
    cache = checked_malloc(size); /* @cache */
    EXPECT(cache);
}

APART static void make_scratch(void) {
    scratch = checked_malloc(60);
    EXPECT(scratch);
}

/* When optimized, this ends in a jump and is on no stack. */
APART static void prepare(void) {
    make_scratch();
}

#ifdef MOVED
APART static int run_app(int argc, char **argv) {
#else
int main(int argc, char **argv) {
#endif
    EXPECT(argc == 2);
    OK(cudaFree(NULL));
    load_weights();
    make_cache(strtoul(argv[1], NULL, 10));
    prepare();
    return 0;
}

#ifdef MOVED
int main(int argc, char **argv) {
    return run_app(argc, argv) ? 1 : 0;
}
#endif
