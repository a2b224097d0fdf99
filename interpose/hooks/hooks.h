/* The "before" and "after" of each hook; route/hook_list.h says which entry has which.
 * An "after" is called only if the real call succeeded, and gets what its "before" returned. */
#ifndef VT_HOOKS_H
#define VT_HOOKS_H

#include "call/call.h"
#include "hooks/first_use.h"

/* context.c */
void vt_context_creating(struct vt_call *call, CUdevice ordinal);
void vt_context_created(struct vt_call *call, CUcontext handle);
void vt_context_destroying(struct vt_call *call, CUcontext handle);
void vt_context_destroyed(struct vt_call *call);
void vt_context_attached(CUcontext handle);
void vt_context_detaching(struct vt_call *call, CUcontext handle);
void vt_primary_retaining(struct vt_call *call, CUdevice ordinal);
void vt_primary_retained(struct vt_call *call, CUcontext handle);
void vt_primary_releasing(struct vt_call *call, CUdevice ordinal, bool reset);
void vt_primary_released(struct vt_call *call, bool reset);
struct vt_green_request {
    bool makes_primary; /* It brings the primary context to life. */
};
struct vt_green_request vt_green_creating(struct vt_call *call, CUdevice ordinal);
void vt_green_created(struct vt_call *call, struct vt_green_request request, CUgreenCtx green);
void vt_green_converted(CUgreenCtx green, CUcontext handle);
void vt_green_stream_creating(struct vt_call *call, CUgreenCtx green);
void vt_green_destroying(struct vt_call *call, CUgreenCtx green);
void vt_green_destroyed(struct vt_call *call, CUgreenCtx green);
void vt_checkpointed(int pid, bool away);

/* memory.c */
void vt_allocating(struct vt_call *call, enum vt_kind kind, uint64_t bytes);
void vt_allocated(struct vt_call *call, enum vt_kind kind, enum vt_space space, uint64_t key,
                  uint64_t bytes);
void vt_plain_allocated(struct vt_call *call, uint64_t address, uint64_t bytes);
void vt_shared_opened(struct vt_call *call, CUdeviceptr address);

struct vt_release {
    struct vt_block_key key;
    struct vt_block *block; /* what is to leave the accounts, or NULL */
    void *pool;             /* the handle of a pool that the call may make smaller, or NULL */
};
struct vt_release vt_freeing(struct vt_call *call, enum vt_space space, uint64_t key);
struct vt_release vt_freeing_in_stream_order(struct vt_call *call, CUdeviceptr address);
void vt_freed(struct vt_call *call, struct vt_release release);

/* Locked. Books a block at a site on the call's device or, if it is pinned, on the host. The caller
 * commits the account. Returns NULL after giving up. */
struct vt_block *vt_book(struct vt_call *call, struct vt_site_key site,
                         const struct vt_block *block);

/* array.c */
void vt_array_creating(struct vt_call *call, enum vt_kind kind,
                       const CUDA_ARRAY3D_DESCRIPTOR *shape, unsigned levels);
void vt_array_created(struct vt_call *call, enum vt_kind kind, const void *array);
void vt_array_destroyed(struct vt_call *call, struct vt_release release);
void vt_runtime_array_created(struct vt_call *call, const void *array,
                              const struct cudaChannelFormatDesc *format, struct cudaExtent extent,
                              unsigned levels, unsigned flags);

/* For the descriptors that lack a field or have narrower ones. A null one fails in the driver. */
#define VT_SHAPE(from, depth, flags)                                                               \
    ((from) ? &(CUDA_ARRAY3D_DESCRIPTOR){(from)->Width, (from)->Height, depth, (from)->Format,     \
                                         (from)->NumChannels, flags}                               \
            : NULL)

/* pool.c */
struct vt_pool_request {
    CUmemoryPool handle; /* NULL if the driver did not say */
    bool is_new;         /* The program has passed a handle that is not in the books. */
    bool may_grow;       /* The pool has not served this much before with what it has now. */
};
struct vt_pool_request vt_pool_allocating(struct vt_call *call, uint64_t bytes, CUmemoryPool handle,
                                          CUstream stream);
void vt_pool_allocated(struct vt_call *call, struct vt_pool_request request, CUdeviceptr address);
void vt_pool_made(struct vt_call *call, CUmemoryPool handle, const CUmemLocation *location,
                  CUmemAllocationType type);
void vt_pool_created(struct vt_call *call, CUmemoryPool handle, const CUmemPoolProps *properties);
void vt_pool_changing(struct vt_call *call, CUmemoryPool handle);
void vt_pool_changed(struct vt_call *call, CUmemoryPool handle);
void vt_pool_configured(struct vt_call *call, CUmemoryPool handle, CUmemPool_attribute attribute,
                        const void *value);
void vt_current_pool_changed(void);
void vt_pool_destroying(struct vt_call *call, CUmemoryPool handle);
void vt_pool_destroyed(struct vt_call *call);
void vt_waiting(void);
void vt_waited(void);

/* vmm.c */
void vt_physical_creating(struct vt_call *call, uint64_t bytes, const CUmemAllocationProp *where);
void vt_physical_created(struct vt_call *call, uint64_t handle, const CUmemAllocationProp *where);
void vt_physical_retained(uint64_t handle, const void *address);
void vt_physical_mapped(uint64_t handle, uint64_t address, uint64_t bytes, uint64_t offset);
void vt_arrays_mapped(const CUarrayMapInfo *operations, unsigned count);
void vt_access_granting(struct vt_call *call, const CUmemAccessDesc *access, size_t count);
void vt_access_granted(struct vt_call *call);
void vt_physical_imported(struct vt_call *call, uint64_t handle);
void vt_multicast_joined(uint64_t handle);
void vt_physical_releasing(struct vt_call *call, uint64_t handle);
void vt_physical_unmapping(struct vt_call *call, uint64_t address, uint64_t bytes);
void vt_physical_released(struct vt_call *call);

/* code.c */
void vt_module_loading(struct vt_call *call);
void vt_library_loading(struct vt_call *call);
void vt_code_loaded(struct vt_call *call, const void *handle, const void *image, bool library);
void vt_code_unloading(struct vt_call *call, const void *handle, bool library);
void vt_code_forget_context(const struct vt_context *context);
struct vt_use vt_code_looking_up(struct vt_call *call, const void *parent, const char *name);
void vt_code_looked_up(struct vt_call *call, struct vt_use use, const void *parent,
                       const void *found, const char *name);
struct vt_use vt_kernel_asking(struct vt_call *call, CUfunction function);

struct vt_launch {
    struct vt_use use;
    size_t stack_limit; /* from before the launch; SIZE_MAX if it is captured */
};
struct vt_launch vt_launching(struct vt_call *call, CUfunction function, CUstream stream);
void vt_launched(struct vt_call *call, struct vt_launch launch, CUfunction function);

/* object.c: streams, events, graphs, graphics resources and limits */
void vt_object_making(struct vt_call *call, enum vt_window_type type);
void vt_object_made(struct vt_call *call, enum vt_kind kind, const void *object);
void vt_object_resized(struct vt_call *call, enum vt_kind kind, const void *object);
void vt_object_destroying(struct vt_call *call, const void *object, enum vt_window_type type);
void vt_object_destroyed(struct vt_call *call, const void *object);
void vt_event_creating(struct vt_call *call);
void vt_event_destroying(struct vt_call *call);
struct vt_use vt_graphics_mapping(struct vt_call *call, CUgraphicsResource first);
void vt_graphics_mapped(struct vt_call *call, struct vt_use use, CUgraphicsResource first);

struct vt_limit_change {
    size_t old_stack_limit; /* 0 if it is another limit that changes */
};
struct vt_limit_change vt_limit_setting(struct vt_call *call, CUlimit limit);
void vt_limit_set(struct vt_call *call, struct vt_limit_change change, CUlimit limit,
                  uint64_t value);
void vt_graph_instantiating(struct vt_call *call);
void vt_graph_updating(struct vt_call *call);
struct vt_use vt_graph_running(struct vt_call *call, CUgraphExec graph, CUstream stream,
                               bool launch);
void vt_graph_ran(struct vt_call *call, struct vt_use use, CUgraphExec graph);
void vt_graph_trimming(struct vt_call *call, CUdevice ordinal);

/* What a context's local memory is charged under: one allocation, which the driver resizes. */
static inline const void *vt_local_memory_of(const struct vt_context *context) {
    return (const char *)context + 1;
}

#endif
