/* Ways to make pairs of an allocation and a free, which the including file defines. */
#ifndef PAIRS_H
#define PAIRS_H

#include "timing.h"

/* `visits` is called under fewer frames, since its paths make up the rest. */
enum { PATH_BITS = 17, SITE_FRAMES = FRAMES - 6 - PATH_BITS };

static long count, batch = 10000;

static inline __attribute__((always_inline)) void one_pair(void);

static void pairs(void) {
    for (long i = 0; i < batch; i++)
        one_pair();
}

/* In no order that a cache could learn. */
static long any(void) {
    static uint64_t state;
    state = state * 6364136223846793005 + 1442695040888963407;
    return (long)((state >> 32) * (uint64_t)count >> 32);
}

/* Each path is another stack. */
__attribute__((noinline)) static void follow(uint64_t path, int bits) {
    if (!bits) {
        one_pair();
    } else if (path & 1) {
        follow(path >> 1, bits - 1);
        __asm__ volatile("# left");
    } else {
        follow(path >> 1, bits - 1);
        __asm__ volatile("# right");
    }
}

/* An odd factor keeps paths distinct, and makes a thousand branch as unpredictably as all. */
__attribute__((noinline)) static void visit(long site) {
    follow((uint64_t)site * 0x9e37, PATH_BITS);
}

/* Each pair is at any one of `count` sites. */
static void visits(void) {
    static volatile long seen; /* or the compiler would split the loop, and so each site */
    for (long i = 0; i < batch; i += seen >= count)
        visit(seen < count ? seen++ : any());
}

#endif
