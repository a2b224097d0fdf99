/* PyTorch's allocators tell its profiler of every tensor, through exported functions of libc10
 * that a preload comes before. They call with their own lock held, and often without the GIL. */
#include "allocators/torch_cache.h"
#include "allocators/torch_objects.h"
#include "allocators/torch_route.h"
#include "allocators/torch_uses.h"
#include "call/tensors.h"

enum { TORCH_CPU = 0, TORCH_CUDA = 1 };

struct vt_allocator vt_torch VT_ALLOCATOR = {.name = "torch",
                                             .api = "CUDACachingAllocator",
                                             .library = "libc10_cuda",
                                             .tells_reserved = true,
                                             .pooled_blocks_are_tensors = true,
                                             .counted = vt_torch_counted};

/* The CPU's allocator calls a reporter, which tells the profiler only while that is on. We follow
 * the reporter, so PyTorch does nothing that it would not do without us, and takes no lock that a
 * fork could leave held. What the reporter then passes on has been counted already. */
static __thread bool in_reporter __attribute__((tls_model("initial-exec")));

static void leave_reporter(const bool *before) {
    in_reporter = *before;
}

#define ENTER_REPORTER                                                                             \
    __attribute__((cleanup(leave_reporter))) const bool before = in_reporter;                      \
    in_reporter = true

static struct vt_tensor on_cpu(const void *pointer, int64_t bytes) {
    return (struct vt_tensor){.allocator = &vt_torch,
                              .ordinal = VT_HOST,
                              .address = pointer,
                              .bytes = bytes,
                              .api = "CPUAllocator"};
}

static struct vt_tensor on(struct vt_torch_device device, const void *pointer, int64_t bytes) {
    if (device.type == TORCH_CPU)
        return on_cpu(pointer, bytes);
    bool cuda = device.type == TORCH_CUDA && device.index >= 0;
    return (struct vt_tensor){.allocator = &vt_torch,
                              .ordinal = cuda ? device.index : VT_MAX_DEVICES,
                              .address = pointer,
                              .bytes = bytes};
}

void vt_torch_report(void *pointer, int64_t bytes, size_t allocated, size_t reserved,
                     struct vt_torch_device device) {
    struct vt_tensor tensor = on(device, pointer, bytes);
    tensor.reserved = (int64_t)reserved;
    if (bytes > 0 && !in_reporter)
        (void)vt_torch_cache_add(&tensor);
    if (bytes < 0 && !in_reporter && vt_tensors_followed(tensor.ordinal))
        (void)vt_tensor_remove(&vt_torch, pointer);
    __typeof__(&vt_torch_report) real = VT_TORCH_REAL(vt_torch_report);
    if (real)
        real(pointer, bytes, allocated, reserved, device);
}

void vt_torch_out_of_memory(int64_t bytes, size_t allocated, size_t reserved,
                            struct vt_torch_device device) {
    __typeof__(&vt_torch_out_of_memory) real = VT_TORCH_REAL(vt_torch_out_of_memory);
    struct vt_tensor request = on(device, NULL, bytes);
    if (!in_reporter)
        vt_torch_cache_failed(&request);
    if (real)
        real(bytes, allocated, reserved, device);
}

void vt_torch_cpu_new(void *reporter, void *pointer, size_t bytes) {
    __typeof__(&vt_torch_cpu_new) real = VT_TORCH_REAL(vt_torch_cpu_new);
    struct vt_tensor tensor = on_cpu(pointer, (int64_t)bytes);
    (void)vt_tensor_add(&tensor);
    ENTER_REPORTER;
    if (real)
        real(reporter, pointer, bytes);
}

void vt_torch_cpu_delete(void *reporter, void *pointer) {
    __typeof__(&vt_torch_cpu_delete) real = VT_TORCH_REAL(vt_torch_cpu_delete);
    if (vt_tensors_followed(VT_HOST))
        (void)vt_tensor_remove(&vt_torch, pointer);
    ENTER_REPORTER;
    if (real)
        real(reporter, pointer);
}

void vt_torch_cpu_out_of_memory(void *reporter, size_t bytes) {
    __typeof__(&vt_torch_cpu_out_of_memory) real = VT_TORCH_REAL(vt_torch_cpu_out_of_memory);
    struct vt_tensor request = on_cpu(NULL, (int64_t)VT_MIN(bytes, (size_t)INT64_MAX));
    vt_tensor_failed(&request);
    ENTER_REPORTER;
    if (real)
        real(reporter, bytes);
}
