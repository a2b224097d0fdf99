/* mallocs [SITES]: what heaptrack and memray are timed on, with the stacks of the other pairs. */
#include "pairs.h"

static inline void one_pair(void) {
    void *volatile block = malloc(256);
    free(block);
}

int main(int argc, char **argv) {
    count = argc == 2 ? atol(argv[1]) : 0;
    printf("%f\n", count ? fastest(SITE_FRAMES, visits, batch) : fastest(FRAMES - 5, pairs, batch));
    return 0;
}
