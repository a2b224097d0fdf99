/* The way from our hooks on PyTorch to its own functions. Call these without the lock. */
#ifndef VT_TORCH_ROUTE_H
#define VT_TORCH_ROUTE_H

#include "route/route.h"

/* As vt_route_for, but quick enough for every tensor. */
void *vt_torch_route(enum vt_hook_id id, const void *caller);

/* For use in the hook itself: the function that it stands before, or NULL. */
#define VT_TORCH_REAL(hook) ((__typeof__(&(hook)))vt_torch_route(VT_HOOK_##hook, VT_CALLER))

/* A symbol of the library that holds `address`, or of one that it needs. NULL if there is none. */
void *vt_torch_symbol(const void *address, const char *name);

/* The loaded segment that holds an address. Empty if there is none. */
struct vt_torch_code {
    uintptr_t start, size;
};

struct vt_torch_code vt_torch_code_at(const void *address);

#endif
