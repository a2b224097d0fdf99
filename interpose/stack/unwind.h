/* Return addresses of the calling thread. */
#ifndef VT_UNWIND_H
#define VT_UNWIND_H

#include <stddef.h>

#include "stack/walk.h"

/* A stack that was walked lately, as the words that the walk read and used. Where the same words
 * are in the same places, another walk would give the same stack. */
struct vt_recent {
    uint64_t start; /* the stack pointer at which the walk began; 0 if it cannot be used again */
    size_t count;
    unsigned __int128 sum; /* this and the next two are the caller's to fill */
    uint64_t left_out;
    bool cut;
    struct vt_word {
        const uint64_t *place;
        uint64_t value;
    } words[2 * (VT_NATIVE_DEPTH + VT_OWN_DEPTH)];
};

/* One thread's, zeroed when new. */
struct vt_unwind {
    bool recalled;      /* only the result is valid, and `stack` is not */
    uint64_t low, high; /* the thread's own stack */
    struct vt_native_stack stack;
    struct vt_recent recent[64]; /* by their depth */
    struct vt_walker walker;
};

/* Fills `stack`; or, if `recall` allows, finds that the stack is a recent one. Call it without
 * the lock. */
struct vt_recent *vt_unwind(struct vt_unwind *unwind, bool recall);

#endif
