/* The ways into our hooks (link, dlsym, cuGetProcAddress), and from them to the real functions. */
#ifndef VT_ROUTE_H
#define VT_ROUTE_H

#include "base/base.h"
#include "route/hook_list.h"
#include "route/pool_list.h"
#include "route/torch_list.h"
#include "vramtrack/cuda_abi.h"

/* c10::Device */
struct vt_torch_device {
    int8_t type, index;
};

#define VT_DECLARE(symbol, base, version, parameters, ...) VT_EXPORT CUresult symbol parameters;
#define VT_DECLARE_FRAMEWORK(name, symbol, result, parameters)                                     \
    VT_EXPORT result name parameters __asm__(symbol);
VT_DRIVER_HOOKS(VT_DECLARE)
VT_LOOKUP_HOOKS(VT_DECLARE)
VT_RUNTIME_HOOKS(VT_DECLARE)
VT_FRAMEWORK_HOOKS(VT_DECLARE_FRAMEWORK)

#define VT_HOOK_ID(symbol, ...) VT_HOOK_##symbol,
// clang-format off
enum vt_hook_id {
    VT_DRIVER_HOOKS(VT_HOOK_ID) VT_LOOKUP_HOOKS(VT_HOOK_ID)
    VT_RUNTIME_HOOKS(VT_HOOK_ID) VT_FRAMEWORK_HOOKS(VT_HOOK_ID)
    VT_HOOK_COUNT,
    VT_DRIVER_HOOK_COUNT = VT_HOOK_cuGetProcAddress_v2 + 1
};
// clang-format on

struct vt_hook {
    const char *symbol, *base;
    void *exported;      /* forwards to the next definition, which may be another preload's */
    void *direct;        /* driver hooks: the same, but forwards to the driver itself */
    void *matched;       /* driver hooks: forwards to what a look-up gave, which was no export */
    const char *version; /* driver hooks: "v3020", or "v7000_ptsz" */
};

extern const struct vt_hook vt_hooks[VT_HOOK_COUNT];

#define VT_CALLER __builtin_return_address(0)

extern void *vt_next_entries[VT_DRIVER_HOOK_COUNT] VT_HIDDEN;
extern void *vt_driver_entries[VT_DRIVER_HOOK_COUNT] VT_HIDDEN;
extern void *vt_matched_entries[VT_DRIVER_HOOK_COUNT] VT_HIDDEN;
VT_RARE void *vt_find_next(enum vt_hook_id id);
VT_RARE void *vt_find_in_driver(enum vt_hook_id id);

/* For a driver hook: the definition that follows ours, or the driver's own. NULL if none. */
static inline void *vt_route_next(enum vt_hook_id id) {
    return VT_LOAD(vt_next_entries[id]) ?: vt_find_next(id);
}

static inline void *vt_route_driver(enum vt_hook_id id) {
    return VT_LOAD(vt_driver_entries[id]) ?: vt_find_in_driver(id);
}

static inline void *vt_route_matched(enum vt_hook_id id) {
    return VT_LOAD(vt_matched_entries[id]);
}

/* The definition that code at `caller` would have been bound to without us. NULL if none. */
void *vt_route_visible(enum vt_hook_id id, const void *caller);

/* The same, cached; and failing that, the one in any loaded library. */
void *vt_route_for(enum vt_hook_id id, const void *caller);

/* The hook to hand out for an address that a look-up gave, or NULL if it is not that entry's. */
void *vt_route_hook_for(enum vt_hook_id id, const void *address);

/* What dlsym must give a caller that patches the code of the driver's functions, and so needs the
 * driver's own address. NULL for any other caller. */
void *vt_route_for_patcher(enum vt_hook_id id, const void *caller);

/* Swaps what cuGetProcAddress found under a base name, a version and flags for its hook. */
void vt_route_swap(const char *name, int version, uint64_t flags, void **address);

#endif
