/* PyTorch's functions that the library comes before. allocators/torch*.c define them. */
#ifndef VT_TORCH_LIST_H
#define VT_TORCH_LIST_H

/* A std::vector, as a function returns one. */
struct vt_torch_vector {
    void *words[3];
};

/* An at::Tensor is a pointer to its c10::TensorImpl. */
typedef const void *vt_torch_tensor;

// clang-format off
/* X(our name, C++ symbol, result, (parameters)) */
#define VT_TORCH_HOOKS(X) \
    X(vt_torch_report, "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE", void, \
      (void *pointer, int64_t bytes, size_t allocated, size_t reserved, struct vt_torch_device device)) \
    X(vt_torch_out_of_memory, "_ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE", void, \
      (int64_t bytes, size_t allocated, size_t reserved, struct vt_torch_device device)) \
    X(vt_torch_cpu_new, "_ZN3c1025ProfiledCPUMemoryReporter3NewEPvm", void, \
      (void *reporter, void *pointer, size_t bytes)) \
    X(vt_torch_cpu_delete, "_ZN3c1025ProfiledCPUMemoryReporter6DeleteEPv", void, \
      (void *reporter, void *pointer)) \
    X(vt_torch_cpu_out_of_memory, "_ZN3c1025ProfiledCPUMemoryReporter11OutOfMemoryEm", void, \
      (void *reporter, size_t bytes)) \
    X(vt_torch_set_requires_grad, "_ZN3c1010TensorImpl17set_requires_gradEb", void, \
      (vt_torch_tensor tensor, bool wanted)) \
    X(vt_torch_mutable_grad, "_ZN3c1010TensorImpl12mutable_gradEv", vt_torch_tensor *, \
      (vt_torch_tensor tensor)) \
    X(vt_torch_set_data, "_ZNK2at10TensorBase8set_dataERKS0_", void, \
      (const vt_torch_tensor *tensor, const vt_torch_tensor *data)) \
    X(vt_torch_save, "_ZN5torch8autograd13SavedVariableC1ERKN2at6TensorEbb", void, \
      (void *saved, const vt_torch_tensor *tensor, bool is_output, bool in_place_on_view)) \
    X(vt_torch_set_edge, "_ZN5torch8autograd4impl17set_gradient_edgeERKN2at6TensorENS0_4EdgeE", void, \
      (const vt_torch_tensor *tensor, void **edge)) \
    X(vt_torch_backward, \
      "_ZN5torch8autograd6Engine7executeERKSt6vectorINS0_4EdgeESaIS3_EERKS2_IN2at6TensorESaIS9_EEbbbS7_", \
      struct vt_torch_vector, \
      (void *engine, const void *roots, const void *inputs, bool keep_graph, bool create_graph, \
       bool accumulate, const void *outputs)) \
    X(vt_torch_run_node, \
      "_ZN5torch8autograd6Engine17evaluate_functionERSt10shared_ptrINS0_9GraphTaskEEPNS0_4NodeERNS0_11InputBufferERKS2_INS0_10ReadyQueueEE", \
      void, (void *engine, void *task, void *node, void *inputs, const void *queue))
// clang-format on

#endif
