/* The walk that can follow any stack, for those that unwind.c's quick one cannot. */
#ifndef VT_WALK_H
#define VT_WALK_H

#include <stddef.h>

#include "stack/places.h"

enum { VT_NATIVE_DEPTH = 192, VT_OWN_DEPTH = 24 };

/* The frames outside this library, innermost first. */
struct vt_native_stack {
    size_t count;
    bool cut; /* there are frames beyond the last */
    uint64_t addresses[VT_NATIVE_DEPTH + VT_OWN_DEPTH];
    uint64_t names[VT_NATIVE_DEPTH + VT_OWN_DEPTH]; /* those of their places */
};

/* One thread's. */
struct vt_walker {
    uint64_t start[VT_REGISTERS]; /* of a frame that lives until the walk ends */
    uint64_t own_end; /* the end of the thread's stack if the walk starts on it, and otherwise 0 */
    uint64_t copied;  /* the address of `copy`'s contents */
    uint64_t copy[256];
    struct vt_places places;
};

/* Call it without the lock. */
void vt_walk(struct vt_walker *walker, struct vt_native_stack *stack);

/* Has the kernel copy memory of this process, so that a bad address is an error and no fault. */
bool vt_copy_if_readable(void *copy, uint64_t address, size_t size);

/* A return address without the signature that aarch64 may keep in its upper bits. */
static inline uint64_t vt_unsigned_address(uint64_t address) {
#if defined(__aarch64__)
    register uint64_t link __asm__("x30") = address;
    __asm__("hint #7" : "+r"(link)); /* xpaclri */
    address = link;
#endif
    return address;
}

#endif
