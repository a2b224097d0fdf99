/* The functions of frameworks that the library comes before. allocators/ defines them. */
#ifndef VT_POOL_LIST_H
#define VT_POOL_LIST_H

#define VT_BFC_ALLOCATE "_ZN3tsl12BFCAllocator11AllocateRawEmmRKNS_20AllocationAttributesE"
#define VT_BFC_FREE "_ZN3tsl12BFCAllocator13DeallocateRawEPv"

// clang-format off
/* X(our name, the framework's symbol, result, (parameters)) */
#define VT_FRAMEWORK_HOOKS(X) \
    VT_TORCH_HOOKS(X) \
    X(vt_tensorflow_allocate, VT_BFC_ALLOCATE, void *, \
      (void *pool, size_t alignment, size_t bytes, const void *attributes)) \
    X(vt_tensorflow_free, VT_BFC_FREE, void, (void *pool, void *block)) \
    X(vt_tensorflow_execute, "TFE_Execute", void, \
      (void *operation, void *results, int *count, void *status)) \
    X(vt_ggml_set_use, "ggml_backend_buffer_set_usage", void, (void *buffer, int use)) \
    X(vt_ggml_place, "ggml_backend_tensor_alloc", int, (void *buffer, void *tensor, void *address)) \
    X(vt_ggml_scratch_allocate, "_ZN18ggml_cuda_pool_vmm5allocEmPm", void *, \
      (void *pool, size_t bytes, size_t *given)) \
    X(vt_ggml_scratch_free, "_ZN18ggml_cuda_pool_vmm4freeEPvm", void, \
      (void *pool, void *block, size_t given)) \
    X(vt_ggml_plain_scratch_allocate, "_ZN18ggml_cuda_pool_leg5allocEmPm", void *, \
      (void *pool, size_t bytes, size_t *given)) \
    X(vt_ggml_plain_scratch_free, "_ZN18ggml_cuda_pool_leg4freeEPvm", void, \
      (void *pool, void *block, size_t given))
// clang-format on

#endif
