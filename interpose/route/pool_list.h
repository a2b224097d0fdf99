/* The functions of frameworks that the library comes before. allocators/ defines them. */
#ifndef VT_POOL_LIST_H
#define VT_POOL_LIST_H

#define VT_BFC_ALLOCATE "_ZN3tsl12BFCAllocator11AllocateRawEmmRKNS_20AllocationAttributesE"
#define VT_BFC_FREE "_ZN3tsl12BFCAllocator13DeallocateRawEPv"

// clang-format off
/* X(our name, the framework's symbol, result, (parameters)) */
#define VT_FRAMEWORK_HOOKS(X) \
    VT_TORCH_HOOKS(X)
// clang-format on

#endif
