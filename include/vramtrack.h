/* Ask vramtrack about this process, from inside it.
 *
 * For C and C++. There is nothing to link (before glibc 2.34: -ldl). Without the preloaded library
 * every call does nothing and returns VRAMTRACK_ABSENT. Any thread may call; a signal handler or
 * a CUDA host callback may not. */
#ifndef VRAMTRACK_H
#define VRAMTRACK_H

#include <dlfcn.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    VRAMTRACK_OK = 0,
    VRAMTRACK_ABSENT = 1,  /* the library is not preloaded */
    VRAMTRACK_UNKNOWN = 2, /* the figure cannot be measured, or tracking has stopped */
    VRAMTRACK_INVALID = 3, /* no such kind or device, a null name, or no phase to end */
    VRAMTRACK_FAILED = 4   /* the report could not be written; stderr has the cause */
};

/* In place of a device's ordinal: the host, which has the kinds "pinned" and "tensors". */
#define VRAMTRACK_HOST (-1)

struct vramtrack_bytes {
    int64_t current;
    int64_t peak; /* the largest value since the start, or since vramtrack_reset_peak */
};

/* The library's side of the functions below. Later releases only append to it. */
struct vramtrack_api {
    size_t size;
    int (*usage)(int device, const char *kind, struct vramtrack_bytes *bytes);
    int (*reset_peak)(void);
    int (*phase_begin)(const char *name);
    int (*phase_end)(void);
    int (*report)(const char *path, char *written, size_t size);
    int (*phase_open)(const char *name, uint64_t *handle);
    int (*phase_close)(uint64_t handle);
    int (*block_add)(const char *allocator, int device, const void *address, size_t bytes,
                     const char *label);
    int (*block_remove)(const char *allocator, const void *address);
};

/* NULL without the library. */
static inline const struct vramtrack_api *vramtrack_find(void) {
    static const struct vramtrack_api *found;
    static int searched;
    if (!__atomic_load_n(&searched, __ATOMIC_ACQUIRE)) {
        /* A null handle is RTLD_DEFAULT, which strict language modes do not declare. */
        void *api = dlsym(NULL, "vramtrack_api_1");
        if (!api)
            (void)dlerror();
        __atomic_store_n(&found, (const struct vramtrack_api *)api, __ATOMIC_RELAXED);
        __atomic_store_n(&searched, 1, __ATOMIC_RELEASE);
    }
    return __atomic_load_n(&found, __ATOMIC_RELAXED);
}

/* Whether the library is preloaded. */
static inline int vramtrack_active(void) {
    return vramtrack_find() != NULL;
}

/* Fills `bytes` for one kind ("allocated", "context", ..., "unexplained"), for what pools have
 * "reserved", for "unpooled" ("allocated" without pools' segments), or for "footprint", on the
 * device with this CUDA ordinal. It reads the meter, and makes no context. On any result but
 * VRAMTRACK_OK, `bytes` is left as it was. */
static inline int vramtrack_usage(int device, const char *kind, struct vramtrack_bytes *bytes) {
    const struct vramtrack_api *api = vramtrack_find();
    return api ? api->usage(device, kind, bytes) : VRAMTRACK_ABSENT;
}

/* Starts the peaks that vramtrack_usage gives anew. The report keeps the whole run's. */
static inline int vramtrack_reset_peak(void) {
    const struct vramtrack_api *api = vramtrack_find();
    return api ? api->reset_peak() : VRAMTRACK_ABSENT;
}

/* Begins a phase. Phases nest on each thread; the name is copied. */
static inline int vramtrack_phase_begin(const char *name) {
    const struct vramtrack_api *api = vramtrack_find();
    return api ? api->phase_begin(name) : VRAMTRACK_ABSENT;
}

/* Ends this thread's innermost phase. */
static inline int vramtrack_phase_end(void) {
    const struct vramtrack_api *api = vramtrack_find();
    return api ? api->phase_end() : VRAMTRACK_ABSENT;
}

/* Begins a phase that need not nest, for coroutines and for work that moves between threads.
 * `handle` is 0 on any result but VRAMTRACK_OK. */
static inline int vramtrack_phase_open(const char *name, uint64_t *handle) {
    if (handle)
        *handle = 0;
    const struct vramtrack_api *api = vramtrack_find();
    return api ? api->phase_open(name, handle) : VRAMTRACK_ABSENT;
}

/* Ends that phase, once, from any thread. */
static inline int vramtrack_phase_close(uint64_t handle) {
    const struct vramtrack_api *api = vramtrack_find();
    return api ? api->phase_close(handle) : VRAMTRACK_ABSENT;
}

/* Tells of a block that a pool of the program's own has handed out. It is counted as "tensors", at
 * the caller's stack, and the driver's block around it becomes a segment of that pool. `allocator`
 * names the pool, in up to 63 bytes; a process may have 16. `label` may be NULL. Both are copied.
 */
static inline int vramtrack_block_add(const char *allocator, int device, const void *address,
                                      size_t bytes, const char *label) {
    const struct vramtrack_api *api = vramtrack_find();
    return api && api->size > offsetof(struct vramtrack_api, block_add)
               ? api->block_add(allocator, device, address, bytes, label)
               : VRAMTRACK_ABSENT;
}

/* Tells that the pool has the block back. Call it before the address can be handed out again. */
static inline int vramtrack_block_remove(const char *allocator, const void *address) {
    const struct vramtrack_api *api = vramtrack_find();
    return api && api->size > offsetof(struct vramtrack_api, block_remove)
               ? api->block_remove(allocator, address)
               : VRAMTRACK_ABSENT;
}

/* Writes a report of the run so far to `path`, or with NULL to a new file in VRAMTRACK_DIR, and
 * returns when it is whole. `written`, unless NULL, gets the file's name, cut to `size` bytes. */
static inline int vramtrack_report(const char *path, char *written, size_t size) {
    const struct vramtrack_api *api = vramtrack_find();
    return api ? api->report(path, written, size) : VRAMTRACK_ABSENT;
}

#ifdef __cplusplus
}
#endif

#endif
