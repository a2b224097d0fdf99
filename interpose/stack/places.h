/* What one thread knows of the return addresses that it has met. Call these without the lock. */
#ifndef VT_PLACES_H
#define VT_PLACES_H

#include "stack/step.h"

struct vt_place {
    uint64_t address;
    /* What stands for it in a stack's digest. It differs for another library at this address, is
     * the same for all generated code, whose addresses mean nothing later, and is 0 for ours. */
    uint64_t name;
    struct vt_place *caller;       /* the one that came next the last time: a guess, never NULL */
    struct vt_place *other_caller; /* the guess before that one, which saves a search */
    struct vt_step step;
};

enum { VT_PLACES = 8192 };

/* Zeroed when new. When it is full it starts over. */
struct vt_places {
    unsigned count;
    bool may_go_stale; /* some lie in a library that can be unloaded */
    uint64_t unloads;
    struct vt_place passing; /* for code outside every module, which may change at any time */
    uint16_t index[2 * VT_PLACES];
    struct vt_place all[VT_PLACES];
};

/* Before each stack: forgets all if one may have been unloaded, or if `room` more may not fit.
 * Returns whether they were kept. */
bool vt_places_check(struct vt_places *places, unsigned room);

/* Finds it, or makes it. The place `passing` holds only until the next call. */
struct vt_place *vt_place(struct vt_places *places, uint64_t address);

#endif
