/* PyTorch's functions that the library comes before. allocators/torch*.c define them. */
#ifndef VT_TORCH_LIST_H
#define VT_TORCH_LIST_H

// clang-format off
/* X(our name, C++ symbol, result, (parameters)) */
#define VT_TORCH_HOOKS(X) \
    X(vt_torch_report, "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE", void, \
      (void *pointer, int64_t bytes, size_t allocated, size_t reserved, struct vt_torch_device device)) \
    X(vt_torch_out_of_memory, "_ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE", void, \
      (int64_t bytes, size_t allocated, size_t reserved, struct vt_torch_device device)) \
    X(vt_torch_profiling, "_ZN3c1022memoryProfilingEnabledEv", bool, (void))
// clang-format on

#endif
