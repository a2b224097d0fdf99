/* Every hook. This one list yields the declarations, the wrappers, the look-up tables, the tests
 * against the toolkit's types and the table in the manual.
 *
 * X(symbol, base name, version in the PFN_ type, (parameters), (arguments), before, after)
 *
 * "before" and "after" are statements in which `call` is the struct vt_call of call/call.h. What a
 * "before" returns for its "after" is declared as `state`. */
#ifndef VT_HOOK_LIST_H
#define VT_HOOK_LIST_H

// clang-format off
#define VT_NOTHING (void)0
#define VT_UNPACK(...) __VA_ARGS__

/* An entry and its twin for per-thread default streams. */
#define VT_WITH_PTSZ(X, name, version, ptsz_version, ...) \
    X(name, name, version, __VA_ARGS__) X(name##_ptsz, name, ptsz_version##_ptsz, __VA_ARGS__)

/* An entry and a second version of it with the same parameters. */
#define VT_WITH_V2(X, name, version, v2_version, ...) \
    X(name, name, version, __VA_ARGS__) X(name##_v2, name, v2_version, __VA_ARGS__)

#define VT_CONTEXT_HOOKS(X) \
    X(cuInit, cuInit, v2000, (unsigned flags), (flags), VT_NOTHING, VT_NOTHING) \
    VT_WITH_V2(X, cuCtxCreate, v2000, v3020, (CUcontext *out, unsigned flags, CUdevice device), (out, flags, device), \
      vt_context_creating(call, device), vt_context_created(call, *out)) \
    X(cuCtxCreate_v3, cuCtxCreate, v11040, (CUcontext *out, CUexecAffinityParam *affinity, int count, unsigned flags, CUdevice device), \
      (out, affinity, count, flags, device), vt_context_creating(call, device), vt_context_created(call, *out)) \
    X(cuCtxCreate_v4, cuCtxCreate, v12050, (CUcontext *out, CUctxCreateParams *options, unsigned flags, CUdevice device), \
      (out, options, flags, device), vt_context_creating(call, device), vt_context_created(call, *out)) \
    VT_WITH_V2(X, cuCtxDestroy, v2000, v4000, (CUcontext context), (context), \
      vt_context_destroying(call, context), vt_context_destroyed(call)) \
    X(cuCtxAttach, cuCtxAttach, v2000, (CUcontext *out, unsigned flags), (out, flags), VT_NOTHING, vt_context_attached(*out)) \
    X(cuCtxDetach, cuCtxDetach, v2000, (CUcontext context), (context), \
      vt_context_detaching(call, context), vt_context_destroyed(call)) \
    X(cuDevicePrimaryCtxRetain, cuDevicePrimaryCtxRetain, v7000, (CUcontext *out, CUdevice device), (out, device), \
      vt_primary_retaining(call, device), vt_primary_retained(call, *out)) \
    VT_WITH_V2(X, cuDevicePrimaryCtxRelease, v7000, v11000, (CUdevice device), (device), \
      vt_primary_releasing(call, device, false), vt_primary_released(call, false)) \
    VT_WITH_V2(X, cuDevicePrimaryCtxReset, v7000, v11000, (CUdevice device), (device), \
      vt_primary_releasing(call, device, true), vt_primary_released(call, true)) \
    X(cuGreenCtxCreate, cuGreenCtxCreate, v12040, (CUgreenCtx *out, CUdevResourceDesc resources, CUdevice device, unsigned flags), \
      (out, resources, device, flags), struct vt_green_request state = vt_green_creating(call, device), vt_green_created(call, state, *out)) \
    X(cuCtxFromGreenCtx, cuCtxFromGreenCtx, v12040, (CUcontext *out, CUgreenCtx green), (out, green), \
      VT_NOTHING, vt_green_converted(green, *out)) \
    X(cuGreenCtxDestroy, cuGreenCtxDestroy, v12040, (CUgreenCtx green), (green), \
      vt_green_destroying(call, green), vt_green_destroyed(call, green)) \
    X(cuCtxSetLimit, cuCtxSetLimit, v3010, (CUlimit limit, size_t value), (limit, value), \
      struct vt_limit_change state = vt_limit_setting(call, limit), vt_limit_set(call, state, limit, value)) \
    X(cuCheckpointProcessCheckpoint, cuCheckpointProcessCheckpoint, v12080, (int pid, CUcheckpointCheckpointArgs *options), (pid, options), \
      VT_NOTHING, vt_checkpointed(pid, true)) \
    X(cuCheckpointProcessRestore, cuCheckpointProcessRestore, v12080, (int pid, CUcheckpointRestoreArgs *options), (pid, options), \
      VT_NOTHING, vt_checkpointed(pid, false))

/* The entries whose first version has 32-bit sizes and addresses. */
#define VT_SIZED_HOOKS(X, suffix, version, Pointer, Size, Shape, Shape3D) \
    X(cuMemAlloc##suffix, cuMemAlloc, version, (Pointer *out, Size bytes), (out, bytes), \
      vt_allocating(call, VT_ALLOCATED, bytes), vt_plain_allocated(call, *out, bytes)) \
    X(cuMemAllocPitch##suffix, cuMemAllocPitch, version, (Pointer *out, Size *pitch, Size width, Size height, unsigned element), \
      (out, pitch, width, height, element), \
      vt_allocating(call, VT_ALLOCATED, (uint64_t)width * height), vt_plain_allocated(call, *out, (uint64_t)*pitch * height)) \
    X(cuMemFree##suffix, cuMemFree, version, (Pointer address), (address), \
      struct vt_release state = vt_freeing(call, VT_SPACE_POINTER, address), vt_freed(call, state)) \
    X(cuMemAllocHost##suffix, cuMemAllocHost, version, (void **out, Size bytes), (out, bytes), \
      vt_allocating(call, VT_PINNED, bytes), vt_allocated(call, VT_PINNED, VT_SPACE_POINTER, (uintptr_t)*out, bytes)) \
    X(cuArrayCreate##suffix, cuArrayCreate, version, (CUarray *out, const Shape *shape), (out, shape), \
      vt_array_creating(call, VT_ALLOCATED, VT_SHAPE(shape, 0, 0), 1), vt_array_created(call, VT_ALLOCATED, *out)) \
    X(cuArray3DCreate##suffix, cuArray3DCreate, version, (CUarray *out, const Shape3D *shape), (out, shape), \
      vt_array_creating(call, VT_ALLOCATED, VT_SHAPE(shape, shape->Depth, shape->Flags), 1), vt_array_created(call, VT_ALLOCATED, *out))

#define VT_MEMORY_HOOKS(X) \
    VT_SIZED_HOOKS(X, , v2000, CUdeviceptr_v1, unsigned, CUDA_ARRAY_DESCRIPTOR_v1, CUDA_ARRAY3D_DESCRIPTOR_v1) \
    VT_SIZED_HOOKS(X, _v2, v3020, CUdeviceptr, size_t, CUDA_ARRAY_DESCRIPTOR, CUDA_ARRAY3D_DESCRIPTOR) \
    X(cuMemAllocManaged, cuMemAllocManaged, v6000, (CUdeviceptr *out, size_t bytes, unsigned flags), (out, bytes, flags), \
      vt_allocating(call, VT_MANAGED, bytes), vt_allocated(call, VT_MANAGED, VT_SPACE_POINTER, *out, bytes)) \
    X(cuMemHostAlloc, cuMemHostAlloc, v2020, (void **out, size_t bytes, unsigned flags), (out, bytes, flags), \
      vt_allocating(call, VT_PINNED, bytes), vt_allocated(call, VT_PINNED, VT_SPACE_POINTER, (uintptr_t)*out, bytes)) \
    X(cuMemFreeHost, cuMemFreeHost, v2000, (void *address), (address), \
      struct vt_release state = vt_freeing(call, VT_SPACE_POINTER, (uintptr_t)address), vt_freed(call, state)) \
    VT_WITH_V2(X, cuMemHostRegister, v4000, v6050, (void *address, size_t bytes, unsigned flags), (address, bytes, flags), \
      vt_allocating(call, VT_PINNED, bytes), vt_allocated(call, VT_PINNED, VT_SPACE_REGISTERED, (uintptr_t)address, bytes)) \
    X(cuMemHostUnregister, cuMemHostUnregister, v4000, (void *address), (address), \
      struct vt_release state = vt_freeing(call, VT_SPACE_REGISTERED, (uintptr_t)address), vt_freed(call, state)) \
    X(cuArrayDestroy, cuArrayDestroy, v2000, (CUarray array), (array), \
      struct vt_release state = vt_freeing(call, VT_SPACE_ARRAY, (uintptr_t)array), vt_array_destroyed(call, state)) \
    X(cuMipmappedArrayCreate, cuMipmappedArrayCreate, v5000, (CUmipmappedArray *out, const CUDA_ARRAY3D_DESCRIPTOR *shape, unsigned levels), \
      (out, shape, levels), vt_array_creating(call, VT_ALLOCATED, shape, levels), vt_array_created(call, VT_ALLOCATED, *out)) \
    X(cuMipmappedArrayDestroy, cuMipmappedArrayDestroy, v5000, (CUmipmappedArray array), (array), \
      struct vt_release state = vt_freeing(call, VT_SPACE_ARRAY, (uintptr_t)array), vt_array_destroyed(call, state))

#define VT_POOL_HOOKS(X) \
    VT_WITH_PTSZ(X, cuMemAllocAsync, v11020, v11020, (CUdeviceptr *out, size_t bytes, CUstream stream), (out, bytes, stream), \
      struct vt_pool_request state = vt_pool_allocating(call, bytes, NULL, stream), vt_pool_allocated(call, state, *out)) \
    VT_WITH_PTSZ(X, cuMemAllocFromPoolAsync, v11020, v11020, (CUdeviceptr *out, size_t bytes, CUmemoryPool pool, CUstream stream), \
      (out, bytes, pool, stream), struct vt_pool_request state = vt_pool_allocating(call, bytes, pool, stream), vt_pool_allocated(call, state, *out)) \
    VT_WITH_PTSZ(X, cuMemFreeAsync, v11020, v11020, (CUdeviceptr address, CUstream stream), (address, stream), \
      struct vt_release state = vt_freeing_in_stream_order(call, address), vt_freed(call, state)) \
    X(cuMemPoolCreate, cuMemPoolCreate, v11020, (CUmemoryPool *out, const CUmemPoolProps *props), (out, props), \
      VT_NOTHING, vt_pool_created(call, *out, props)) \
    X(cuMemGetDefaultMemPool, cuMemGetDefaultMemPool, v13000, (CUmemoryPool *out, CUmemLocation *location, CUmemAllocationType type), \
      (out, location, type), VT_NOTHING, vt_pool_made(call, *out, location, type)) \
    X(cuMemGetMemPool, cuMemGetMemPool, v13000, (CUmemoryPool *out, CUmemLocation *location, CUmemAllocationType type), \
      (out, location, type), VT_NOTHING, vt_pool_made(call, *out, location, type)) \
    X(cuDeviceGetDefaultMemPool, cuDeviceGetDefaultMemPool, v11020, (CUmemoryPool *out, CUdevice device), (out, device), \
      VT_NOTHING, vt_pool_made(call, *out, (&(CUmemLocation){CU_MEM_LOCATION_TYPE_DEVICE, device}), CU_MEM_ALLOCATION_TYPE_PINNED)) \
    X(cuDeviceGetMemPool, cuDeviceGetMemPool, v11020, (CUmemoryPool *out, CUdevice device), (out, device), \
      VT_NOTHING, vt_pool_made(call, *out, (&(CUmemLocation){CU_MEM_LOCATION_TYPE_DEVICE, device}), CU_MEM_ALLOCATION_TYPE_PINNED)) \
    X(cuDeviceSetMemPool, cuDeviceSetMemPool, v11020, (CUdevice device, CUmemoryPool pool), (device, pool), \
      VT_NOTHING, vt_current_pool_changed()) \
    X(cuMemSetMemPool, cuMemSetMemPool, v13000, (CUmemLocation *location, CUmemAllocationType type, CUmemoryPool pool), \
      (location, type, pool), VT_NOTHING, vt_current_pool_changed()) \
    X(cuMemPoolTrimTo, cuMemPoolTrimTo, v11020, (CUmemoryPool pool, size_t keep), (pool, keep), \
      vt_pool_changing(call, pool), vt_pool_changed(call, pool)) \
    X(cuMemPoolSetAttribute, cuMemPoolSetAttribute, v11020, (CUmemoryPool pool, CUmemPool_attribute attribute, void *value), \
      (pool, attribute, value), vt_pool_changing(call, pool), vt_pool_configured(call, pool, attribute, value)) \
    X(cuMemPoolDestroy, cuMemPoolDestroy, v11020, (CUmemoryPool pool), (pool), \
      vt_pool_destroying(call, pool), vt_pool_destroyed(call))

#define VT_VMM_HOOKS(X) \
    X(cuMemAddressReserve, cuMemAddressReserve, v10020, (CUdeviceptr *out, size_t bytes, size_t alignment, CUdeviceptr hint, unsigned long long flags), \
      (out, bytes, alignment, hint, flags), call->bytes = vt_bytes(bytes), VT_NOTHING) \
    X(cuMemCreate, cuMemCreate, v10020, (CUmemGenericAllocationHandle *out, size_t bytes, const CUmemAllocationProp *where, unsigned long long flags), \
      (out, bytes, where, flags), vt_physical_creating(call, bytes, where), vt_physical_created(call, *out, where)) \
    X(cuMemRetainAllocationHandle, cuMemRetainAllocationHandle, v11000, (CUmemGenericAllocationHandle *out, void *address), (out, address), \
      VT_NOTHING, vt_physical_retained(*out, address)) \
    X(cuMemRelease, cuMemRelease, v10020, (CUmemGenericAllocationHandle handle), (handle), \
      vt_physical_releasing(call, handle), vt_physical_released(call)) \
    X(cuMemMap, cuMemMap, v10020, (CUdeviceptr address, size_t bytes, size_t offset, CUmemGenericAllocationHandle handle, unsigned long long flags), \
      (address, bytes, offset, handle, flags), VT_NOTHING, vt_physical_mapped(handle, address, bytes, offset)) \
    X(cuMemUnmap, cuMemUnmap, v10020, (CUdeviceptr address, size_t bytes), (address, bytes), \
      vt_physical_unmapping(call, address, bytes), vt_physical_released(call)) \
    VT_WITH_PTSZ(X, cuMemMapArrayAsync, v11010, v11010, (CUarrayMapInfo *operations, unsigned count, CUstream stream), \
      (operations, count, stream), VT_NOTHING, vt_arrays_mapped(operations, count)) \
    X(cuMemSetAccess, cuMemSetAccess, v10020, (CUdeviceptr address, size_t bytes, const CUmemAccessDesc *access, size_t count), \
      (address, bytes, access, count), vt_access_granting(call, access, count), vt_access_granted(call)) \
    X(cuMemImportFromShareableHandle, cuMemImportFromShareableHandle, v10020, \
      (CUmemGenericAllocationHandle *out, void *shareable, CUmemAllocationHandleType type), \
      (out, shareable, type), VT_NOTHING, vt_physical_imported(call, *out)) \
    X(cuMulticastAddDevice, cuMulticastAddDevice, v12010, (CUmemGenericAllocationHandle handle, CUdevice device), (handle, device), \
      VT_NOTHING, vt_multicast_joined(handle))

#define VT_IMPORT_HOOKS(X) \
    VT_WITH_V2(X, cuIpcOpenMemHandle, v4010, v11000, (CUdeviceptr *out, CUipcMemHandle handle, unsigned flags), (out, handle, flags), \
      vt_allocating(call, VT_IMPORTED, 0), vt_shared_opened(call, *out)) \
    X(cuIpcCloseMemHandle, cuIpcCloseMemHandle, v4010, (CUdeviceptr address), (address), \
      struct vt_release state = vt_freeing(call, VT_SPACE_POINTER, address), vt_freed(call, state)) \
    X(cuMemPoolImportPointer, cuMemPoolImportPointer, v11020, (CUdeviceptr *out, CUmemoryPool pool, CUmemPoolPtrExportData *data), \
      (out, pool, data), vt_allocating(call, VT_IMPORTED, 0), vt_shared_opened(call, *out)) \
    X(cuExternalMemoryGetMappedBuffer, cuExternalMemoryGetMappedBuffer, v10000, \
      (CUdeviceptr *out, CUexternalMemory memory, const CUDA_EXTERNAL_MEMORY_BUFFER_DESC *buffer), (out, memory, buffer), \
      vt_allocating(call, VT_IMPORTED, 0), vt_allocated(call, VT_IMPORTED, VT_SPACE_POINTER, *out, buffer->size)) \
    X(cuExternalMemoryGetMappedMipmappedArray, cuExternalMemoryGetMappedMipmappedArray, v10000, \
      (CUmipmappedArray *out, CUexternalMemory memory, const CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC *array), (out, memory, array), \
      vt_array_creating(call, VT_IMPORTED, array ? &array->arrayDesc : NULL, array ? array->numLevels : 0), vt_array_created(call, VT_IMPORTED, *out))

#define VT_LAUNCH_PARAMETERS CUfunction function, unsigned gx, unsigned gy, unsigned gz, \
    unsigned bx, unsigned by, unsigned bz, unsigned shared, CUstream stream, void **parameters
#define VT_LAUNCH_ARGUMENTS function, gx, gy, gz, bx, by, bz, shared, stream, parameters
#define VT_LIBRARY_OPTIONS CUjit_option *jit, void **jit_values, unsigned jit_count, \
    CUlibraryOption *options, void **values, unsigned count

#define VT_CODE_HOOKS(X) \
    X(cuModuleLoad, cuModuleLoad, v2000, (CUmodule *out, const char *path), (out, path), \
      vt_module_loading(call), vt_code_loaded(call, *out, NULL, false)) \
    X(cuModuleLoadData, cuModuleLoadData, v2000, (CUmodule *out, const void *image), (out, image), \
      vt_module_loading(call), vt_code_loaded(call, *out, image, false)) \
    X(cuModuleLoadDataEx, cuModuleLoadDataEx, v2010, (CUmodule *out, const void *image, unsigned count, CUjit_option *options, void **values), \
      (out, image, count, options, values), vt_module_loading(call), vt_code_loaded(call, *out, image, false)) \
    X(cuModuleLoadFatBinary, cuModuleLoadFatBinary, v2000, (CUmodule *out, const void *image), (out, image), \
      vt_module_loading(call), vt_code_loaded(call, *out, image, false)) \
    X(cuModuleUnload, cuModuleUnload, v2000, (CUmodule module), (module), \
      vt_code_unloading(call, module, false), vt_object_destroyed(call, module)) \
    X(cuModuleGetFunction, cuModuleGetFunction, v2000, (CUfunction *out, CUmodule module, const char *name), (out, module, name), \
      struct vt_use state = vt_code_looking_up(call, module, name), vt_code_looked_up(call, state, module, *out, name)) \
    X(cuModuleGetGlobal_v2, cuModuleGetGlobal, v3020, (CUdeviceptr *out, size_t *bytes, CUmodule module, const char *name), \
      (out, bytes, module, name), struct vt_use state = vt_code_looking_up(call, module, name), vt_code_looked_up(call, state, module, NULL, NULL)) \
    X(cuModuleGetGlobal, cuModuleGetGlobal, v2000, (CUdeviceptr_v1 *out, unsigned *bytes, CUmodule module, const char *name), \
      (out, bytes, module, name), struct vt_use state = vt_code_looking_up(call, module, name), vt_code_looked_up(call, state, module, NULL, NULL)) \
    X(cuLibraryLoadData, cuLibraryLoadData, v12000, (CUlibrary *out, const void *image, VT_LIBRARY_OPTIONS), \
      (out, image, jit, jit_values, jit_count, options, values, count), vt_library_loading(call), vt_code_loaded(call, *out, image, true)) \
    X(cuLibraryLoadFromFile, cuLibraryLoadFromFile, v12000, (CUlibrary *out, const char *path, VT_LIBRARY_OPTIONS), \
      (out, path, jit, jit_values, jit_count, options, values, count), vt_library_loading(call), vt_code_loaded(call, *out, NULL, true)) \
    X(cuLibraryUnload, cuLibraryUnload, v12000, (CUlibrary library), (library), \
      vt_code_unloading(call, library, true), vt_object_destroyed(call, library)) \
    X(cuLibraryGetModule, cuLibraryGetModule, v12000, (CUmodule *out, CUlibrary library), (out, library), \
      struct vt_use state = vt_code_looking_up(call, library, NULL), vt_code_looked_up(call, state, library, *out, NULL)) \
    X(cuLibraryGetKernel, cuLibraryGetKernel, v12000, (CUkernel *out, CUlibrary library, const char *name), (out, library, name), \
      struct vt_use state = vt_code_looking_up(call, library, name), vt_code_looked_up(call, state, library, *out, name)) \
    X(cuLibraryGetGlobal, cuLibraryGetGlobal, v12000, (CUdeviceptr *out, size_t *bytes, CUlibrary library, const char *name), \
      (out, bytes, library, name), struct vt_use state = vt_code_looking_up(call, library, name), vt_code_looked_up(call, state, library, NULL, NULL)) \
    X(cuLibraryGetManaged, cuLibraryGetManaged, v12000, (CUdeviceptr *out, size_t *bytes, CUlibrary library, const char *name), \
      (out, bytes, library, name), struct vt_use state = vt_code_looking_up(call, library, name), vt_code_looked_up(call, state, library, NULL, NULL)) \
    X(cuLibraryGetUnifiedFunction, cuLibraryGetUnifiedFunction, v12000, (void **out, CUlibrary library, const char *name), \
      (out, library, name), struct vt_use state = vt_code_looking_up(call, library, name), vt_code_looked_up(call, state, library, NULL, NULL)) \
    X(cuKernelGetFunction, cuKernelGetFunction, v12000, (CUfunction *out, CUkernel kernel), (out, kernel), \
      struct vt_use state = vt_code_looking_up(call, kernel, NULL), vt_code_looked_up(call, state, kernel, *out, NULL)) \
    X(cuFuncLoad, cuFuncLoad, v12040, (CUfunction function), (function), \
      struct vt_use state = vt_code_looking_up(call, function, NULL), vt_code_looked_up(call, state, function, NULL, NULL)) \
    VT_WITH_PTSZ(X, cuLaunchKernel, v4000, v7000, (VT_LAUNCH_PARAMETERS, void **extra), (VT_LAUNCH_ARGUMENTS, extra), \
      struct vt_launch state = vt_launching(call, function, stream), vt_launched(call, state, function)) \
    VT_WITH_PTSZ(X, cuLaunchCooperativeKernel, v9000, v9000, (VT_LAUNCH_PARAMETERS), (VT_LAUNCH_ARGUMENTS), \
      struct vt_launch state = vt_launching(call, function, stream), vt_launched(call, state, function)) \
    VT_WITH_PTSZ(X, cuLaunchKernelEx, v11060, v11060, (const CUlaunchConfig *config, CUfunction function, void **parameters, void **extra), \
      (config, function, parameters, extra), struct vt_launch state = vt_launching(call, function, config ? config->hStream : NULL), vt_launched(call, state, function))

/* With lazy loading, any of these may be the first use of a kernel, and so load it. */
#define VT_ABOUT_KERNEL(X, name, version, parameters, arguments) \
    X(name, name, version, parameters, arguments, struct vt_use state = vt_kernel_asking(call, function), vt_code_looked_up(call, state, function, NULL, NULL))

#define VT_KERNEL_HOOKS(X) \
    VT_ABOUT_KERNEL(X, cuFuncGetAttribute, v2020, (int *out, CUfunction_attribute attribute, CUfunction function), (out, attribute, function)) \
    VT_ABOUT_KERNEL(X, cuFuncSetAttribute, v9000, (CUfunction function, CUfunction_attribute attribute, int value), (function, attribute, value)) \
    VT_ABOUT_KERNEL(X, cuFuncSetCacheConfig, v3000, (CUfunction function, CUfunc_cache cache), (function, cache)) \
    VT_ABOUT_KERNEL(X, cuKernelGetAttribute, v12000, (int *out, CUfunction_attribute attribute, CUkernel function, CUdevice device), \
      (out, attribute, function, device)) \
    VT_ABOUT_KERNEL(X, cuKernelSetAttribute, v12000, (CUfunction_attribute attribute, int value, CUkernel function, CUdevice device), \
      (attribute, value, function, device)) \
    VT_ABOUT_KERNEL(X, cuKernelSetCacheConfig, v12000, (CUkernel function, CUfunc_cache cache, CUdevice device), (function, cache, device)) \
    VT_ABOUT_KERNEL(X, cuOccupancyAvailableDynamicSMemPerBlock, v10020, (size_t *out, CUfunction function, int blocks, int block), \
      (out, function, blocks, block)) \
    VT_ABOUT_KERNEL(X, cuOccupancyMaxActiveBlocksPerMultiprocessor, v6050, (int *out, CUfunction function, int block, size_t shared), \
      (out, function, block, shared)) \
    VT_ABOUT_KERNEL(X, cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, v7000, \
      (int *out, CUfunction function, int block, size_t shared, unsigned flags), (out, function, block, shared, flags)) \
    VT_ABOUT_KERNEL(X, cuOccupancyMaxPotentialBlockSize, v6050, \
      (int *grid, int *block, CUfunction function, CUoccupancyB2DSize rule, size_t shared, int most), (grid, block, function, rule, shared, most)) \
    VT_ABOUT_KERNEL(X, cuOccupancyMaxPotentialBlockSizeWithFlags, v7000, \
      (int *grid, int *block, CUfunction function, CUoccupancyB2DSize rule, size_t shared, int most, unsigned flags), \
      (grid, block, function, rule, shared, most, flags)) \
    VT_ABOUT_KERNEL(X, cuOccupancyMaxActiveClusters, v11070, (int *out, CUfunction function, const CUlaunchConfig *config), (out, function, config)) \
    VT_ABOUT_KERNEL(X, cuOccupancyMaxPotentialClusterSize, v11070, (int *out, CUfunction function, const CUlaunchConfig *config), (out, function, config))

/* Putting a kernel into a graph loads it too. `kernel` is evaluated only if there is a `node`. */
#define VT_NODE_PARAMETERS CUgraphNode *out, CUgraph graph, const CUgraphNode *after
#define VT_ADDS_NODE(X, symbol, base, version, parameters, arguments, kernel) \
    X(symbol, base, version, parameters, arguments, struct vt_use state = vt_kernel_asking(call, node ? (kernel) : NULL), vt_code_looked_up(call, state, node ? (kernel) : NULL, NULL, NULL))
#define VT_KERNEL_OF(node) ((node).func ? (node).func : (node).kern)
#define VT_ANY_KERNEL_OF(node) ((node).type == CU_GRAPH_NODE_TYPE_KERNEL ? VT_KERNEL_OF((node).kernel) : NULL)

#define VT_NODE_HOOKS(X) \
    VT_ADDS_NODE(X, cuGraphAddKernelNode, cuGraphAddKernelNode, v10000, (VT_NODE_PARAMETERS, size_t count, const CUDA_KERNEL_NODE_PARAMS_v1 *node), \
      (out, graph, after, count, node), node->func) \
    VT_ADDS_NODE(X, cuGraphAddKernelNode_v2, cuGraphAddKernelNode, v12000, (VT_NODE_PARAMETERS, size_t count, const CUDA_KERNEL_NODE_PARAMS_v2 *node), \
      (out, graph, after, count, node), VT_KERNEL_OF(*node)) \
    VT_ADDS_NODE(X, cuGraphAddNode, cuGraphAddNode, v12020, (VT_NODE_PARAMETERS, size_t count, CUgraphNodeParams *node), \
      (out, graph, after, count, node), VT_ANY_KERNEL_OF(*node)) \
    VT_ADDS_NODE(X, cuGraphAddNode_v2, cuGraphAddNode, v12030, (VT_NODE_PARAMETERS, const CUgraphEdgeData *edges, size_t count, CUgraphNodeParams *node), \
      (out, graph, after, edges, count, node), VT_ANY_KERNEL_OF(*node)) \
    VT_ADDS_NODE(X, cuGraphAddNode_v3, cuGraphAddNode, v13040, (VT_NODE_PARAMETERS, const CUgraphEdgeData *edges, size_t count, CUgraphNodeParams *node), \
      (out, graph, after, edges, count, node), VT_ANY_KERNEL_OF(*node))

/* Pools give memory back within these. They have no `call`, and their failures are not ours to tell. */
#define VT_WAIT_HOOKS(X) \
    X(cuCtxSynchronize, cuCtxSynchronize, v2000, (void), (), vt_waiting(), vt_waited()) \
    X(cuCtxSynchronize_v2, cuCtxSynchronize, v13000, (CUcontext context), (context), vt_waiting(), vt_waited()) \
    VT_WITH_PTSZ(X, cuStreamSynchronize, v2000, v7000, (CUstream stream), (stream), vt_waiting(), vt_waited()) \
    X(cuEventSynchronize, cuEventSynchronize, v2000, (CUevent event), (event), vt_waiting(), vt_waited())

#define VT_OBJECT_HOOKS(X) \
    X(cuStreamCreate, cuStreamCreate, v2000, (CUstream *out, unsigned flags), (out, flags), \
      vt_object_making(call, VT_WINDOW_SMALL), vt_object_made(call, VT_OBJECTS, *out)) \
    X(cuStreamCreateWithPriority, cuStreamCreateWithPriority, v5050, (CUstream *out, unsigned flags, int priority), (out, flags, priority), \
      vt_object_making(call, VT_WINDOW_SMALL), vt_object_made(call, VT_OBJECTS, *out)) \
    X(cuGreenCtxStreamCreate, cuGreenCtxStreamCreate, v12050, (CUstream *out, CUgreenCtx green, unsigned flags, int priority), \
      (out, green, flags, priority), vt_green_stream_creating(call, green), vt_object_made(call, VT_OBJECTS, *out)) \
    VT_WITH_V2(X, cuStreamDestroy, v2000, v4000, (CUstream stream), (stream), \
      vt_object_destroying(call, stream, VT_WINDOW_SMALL), vt_object_destroyed(call, stream)) \
    X(cuEventCreate, cuEventCreate, v2000, (CUevent *out, unsigned flags), (out, flags), vt_event_creating(call), vt_object_made(call, VT_OBJECTS, NULL)) \
    VT_WITH_V2(X, cuEventDestroy, v2000, v4000, (CUevent event), (event), vt_event_destroying(call), VT_NOTHING) \
    VT_WITH_V2(X, cuGraphInstantiate, v10000, v11000, (CUgraphExec *out, CUgraph graph, CUgraphNode *node, char *log, size_t size), \
      (out, graph, node, log, size), vt_graph_instantiating(call), vt_object_made(call, VT_GRAPHS, *out)) \
    X(cuGraphInstantiateWithFlags, cuGraphInstantiateWithFlags, v11040, (CUgraphExec *out, CUgraph graph, unsigned long long flags), \
      (out, graph, flags), vt_graph_instantiating(call), vt_object_made(call, VT_GRAPHS, *out)) \
    VT_WITH_PTSZ(X, cuGraphInstantiateWithParams, v12000, v12000, (CUgraphExec *out, CUgraph graph, CUDA_GRAPH_INSTANTIATE_PARAMS *options), \
      (out, graph, options), vt_graph_instantiating(call), vt_object_made(call, VT_GRAPHS, *out)) \
    VT_WITH_PTSZ(X, cuGraphUpload, v11010, v11010, (CUgraphExec graph, CUstream stream), (graph, stream), \
      struct vt_use state = vt_graph_running(call, graph, stream, false), vt_graph_ran(call, state, graph)) \
    VT_WITH_PTSZ(X, cuGraphLaunch, v10000, v10000, (CUgraphExec graph, CUstream stream), (graph, stream), \
      struct vt_use state = vt_graph_running(call, graph, stream, true), vt_graph_ran(call, state, graph)) \
    X(cuGraphExecUpdate, cuGraphExecUpdate, v10020, (CUgraphExec graph, CUgraph from, CUgraphNode *node, CUgraphExecUpdateResult *outcome), \
      (graph, from, node, outcome), vt_graph_updating(call), vt_object_resized(call, VT_GRAPHS, graph)) \
    X(cuGraphExecUpdate_v2, cuGraphExecUpdate, v12000, (CUgraphExec graph, CUgraph from, CUgraphExecUpdateResultInfo *outcome), \
      (graph, from, outcome), vt_graph_updating(call), vt_object_resized(call, VT_GRAPHS, graph)) \
    X(cuGraphExecDestroy, cuGraphExecDestroy, v10000, (CUgraphExec graph), (graph), \
      vt_object_destroying(call, graph, VT_WINDOW_LARGE), vt_object_destroyed(call, graph)) \
    X(cuDeviceGraphMemTrim, cuDeviceGraphMemTrim, v11040, (CUdevice device), (device), \
      vt_graph_trimming(call, device), vt_pool_changed(call, NULL))

/* OpenGL's names are unsigned numbers, and EGL's images are pointers. */
#define VT_REGISTERS(X, name, version, parameters, arguments) \
    X(name, name, version, parameters, arguments, vt_object_making(call, VT_WINDOW_SMALL), vt_object_made(call, VT_OBJECTS, *out))

#define VT_GRAPHICS_HOOKS(X) \
    VT_REGISTERS(X, cuGraphicsGLRegisterBuffer, v3000, (CUgraphicsResource *out, unsigned buffer, unsigned flags), (out, buffer, flags)) \
    VT_REGISTERS(X, cuGraphicsGLRegisterImage, v3000, (CUgraphicsResource *out, unsigned image, unsigned sort, unsigned flags), (out, image, sort, flags)) \
    VT_REGISTERS(X, cuGraphicsEGLRegisterImage, v7000, (CUgraphicsResource *out, void *image, unsigned flags), (out, image, flags)) \
    VT_WITH_PTSZ(X, cuGraphicsMapResources, v3000, v7000, (unsigned count, CUgraphicsResource *resources, CUstream stream), (count, resources, stream), \
      struct vt_use state = vt_graphics_mapping(call, count && resources ? *resources : NULL), vt_graphics_mapped(call, state, count && resources ? *resources : NULL)) \
    X(cuGraphicsUnregisterResource, cuGraphicsUnregisterResource, v3000, (CUgraphicsResource resource), (resource), \
      vt_object_destroying(call, resource, VT_WINDOW_SMALL), vt_object_destroyed(call, resource))

#define VT_DRIVER_HOOKS(X) \
    VT_CONTEXT_HOOKS(X) VT_MEMORY_HOOKS(X) VT_POOL_HOOKS(X) VT_VMM_HOOKS(X) VT_IMPORT_HOOKS(X) \
    VT_CODE_HOOKS(X) VT_KERNEL_HOOKS(X) VT_NODE_HOOKS(X) VT_WAIT_HOOKS(X) VT_OBJECT_HOOKS(X) VT_GRAPHICS_HOOKS(X)

/* These run on every call, whoever makes it, and count nothing. */
#define VT_LOOKUP_HOOKS(X) \
    X(cuGetProcAddress, cuGetProcAddress, v11030, (const char *name, void **out, int version, cuuint64_t flags), \
      (name, out, version, flags), VT_NOTHING, vt_route_swap(name, version, flags, out)) \
    X(cuGetProcAddress_v2, cuGetProcAddress, v12000, (const char *name, void **out, int version, cuuint64_t flags, CUdriverProcAddressQueryResult *status), \
      (name, out, version, flags, status), VT_NOTHING, vt_route_swap(name, version, flags, out))

/* The runtime's calls whose ABI is the same in CUDA 11 to 13. A driver hook within the call counts
 * it and takes its name; "after" has to count it only if none did. Until then, a
 * call that takes device memory is uncounted. */
#define VT_ASKS(size) call->bytes = vt_bytes(size)
#define VT_TAKES(size) vt_uncounted_begin(VT_ASKS(size))
#define VT_UNLESS_COUNTED(...) if (!call->handled) (__VA_ARGS__)
#define VT_PLAIN(address, size) VT_UNLESS_COUNTED(vt_allocating(call, VT_ALLOCATED, size), vt_plain_allocated(call, (uintptr_t)(address), size))
#define VT_BLOCK(kind, space, address, size) VT_UNLESS_COUNTED(vt_allocating(call, kind, size), vt_allocated(call, kind, space, (uintptr_t)(address), size))

#define VT_RUNTIME_HOOKS(X) \
    X(cudaMalloc, cudaMalloc, , (void **out, size_t bytes), (out, bytes), VT_TAKES(bytes), VT_PLAIN(*out, bytes)) \
    X(cudaMallocPitch, cudaMallocPitch, , (void **out, size_t *pitch, size_t width, size_t height), (out, pitch, width, height), \
      VT_TAKES(width * height), VT_PLAIN(*out, *pitch * height)) \
    X(cudaMalloc3D, cudaMalloc3D, , (struct cudaPitchedPtr *out, struct cudaExtent extent), (out, extent), \
      VT_TAKES(extent.width * extent.height * extent.depth), VT_PLAIN(out->ptr, out->pitch * extent.height * extent.depth)) \
    X(cudaFree, cudaFree, , (void *address), (address), struct vt_release state = vt_freeing(call, VT_SPACE_POINTER, (uintptr_t)address), vt_freed(call, state)) \
    X(cudaMallocManaged, cudaMallocManaged, , (void **out, size_t bytes, unsigned flags), (out, bytes, flags), \
      VT_ASKS(bytes), VT_BLOCK(VT_MANAGED, VT_SPACE_POINTER, *out, bytes)) \
    X(cudaMallocHost, cudaMallocHost, , (void **out, size_t bytes), (out, bytes), \
      VT_ASKS(bytes), VT_BLOCK(VT_PINNED, VT_SPACE_POINTER, *out, bytes)) \
    X(cudaHostAlloc, cudaHostAlloc, , (void **out, size_t bytes, unsigned flags), (out, bytes, flags), \
      VT_ASKS(bytes), VT_BLOCK(VT_PINNED, VT_SPACE_POINTER, *out, bytes)) \
    X(cudaFreeHost, cudaFreeHost, , (void *address), (address), struct vt_release state = vt_freeing(call, VT_SPACE_POINTER, (uintptr_t)address), vt_freed(call, state)) \
    X(cudaHostRegister, cudaHostRegister, , (void *address, size_t bytes, unsigned flags), (address, bytes, flags), \
      VT_ASKS(bytes), VT_BLOCK(VT_PINNED, VT_SPACE_REGISTERED, address, bytes)) \
    X(cudaHostUnregister, cudaHostUnregister, , (void *address), (address), \
      struct vt_release state = vt_freeing(call, VT_SPACE_REGISTERED, (uintptr_t)address), vt_freed(call, state)) \
    X(cudaMallocArray, cudaMallocArray, , (cudaArray_t *out, const struct cudaChannelFormatDesc *format, size_t width, size_t height, unsigned flags), \
      (out, format, width, height, flags), vt_uncounted_begin(-1), \
      VT_UNLESS_COUNTED(vt_runtime_array_created(call, *out, format, (struct cudaExtent){width, height, 0}, 1, flags))) \
    X(cudaMalloc3DArray, cudaMalloc3DArray, , (cudaArray_t *out, const struct cudaChannelFormatDesc *format, struct cudaExtent extent, unsigned flags), \
      (out, format, extent, flags), vt_uncounted_begin(-1), VT_UNLESS_COUNTED(vt_runtime_array_created(call, *out, format, extent, 1, flags))) \
    X(cudaMallocMipmappedArray, cudaMallocMipmappedArray, , \
      (cudaMipmappedArray_t *out, const struct cudaChannelFormatDesc *format, struct cudaExtent extent, unsigned levels, unsigned flags), \
      (out, format, extent, levels, flags), vt_uncounted_begin(-1), VT_UNLESS_COUNTED(vt_runtime_array_created(call, *out, format, extent, levels, flags))) \
    X(cudaFreeArray, cudaFreeArray, , (cudaArray_t array), (array), struct vt_release state = vt_freeing(call, VT_SPACE_ARRAY, (uintptr_t)array), vt_freed(call, state)) \
    X(cudaFreeMipmappedArray, cudaFreeMipmappedArray, , (cudaMipmappedArray_t array), (array), \
      struct vt_release state = vt_freeing(call, VT_SPACE_ARRAY, (uintptr_t)array), vt_freed(call, state)) \
    VT_WITH_PTSZ(X, cudaMallocAsync, , , (void **out, size_t bytes, cudaStream_t stream), (out, bytes, stream), VT_TAKES(bytes), \
      VT_UNLESS_COUNTED(vt_pool_allocated(call, vt_pool_allocating(call, bytes, NULL, stream), (uintptr_t)*out))) \
    VT_WITH_PTSZ(X, cudaMallocFromPoolAsync, , , (void **out, size_t bytes, cudaMemPool_t pool, cudaStream_t stream), (out, bytes, pool, stream), \
      VT_TAKES(bytes), VT_UNLESS_COUNTED(vt_pool_allocated(call, vt_pool_allocating(call, bytes, pool, stream), (uintptr_t)*out))) \
    VT_WITH_PTSZ(X, cudaFreeAsync, , , (void *address, cudaStream_t stream), (address, stream), \
      struct vt_release state = vt_freeing_in_stream_order(call, (uintptr_t)address), vt_freed(call, state))
// clang-format on

#endif
