/* PyTorch's allocators tell its profiler of every tensor, through exported functions of libc10
 * that a preload comes before. They call with their own lock held, and often without the GIL. */
#include "base/loader.h"
#include "base/settings.h"
#include "call/tensors.h"
#include "route/route.h"

enum { TORCH_CPU = 0, TORCH_CUDA = 1 };

static struct vt_allocator torch VT_ALLOCATOR = {.name = "torch",
                                                 .api = "CUDACachingAllocator",
                                                 .library = "libc10_cuda",
                                                 .tells_reserved = true};

/* PyTorch's CPU allocator reports only while it believes that its profiler is on. What it reports
 * just because we said so is kept from the real profiler, and out of the totals that it gets. */
static __thread bool only_for_us __attribute__((tls_model("initial-exec")));
static VT_PER_PROCESS int64_t private_bytes;

/* Between its question and its report the allocator takes a lock, which it would not without us
 * and which fork does not reset. So fork waits for that stretch, as for a walk of the loader. */
static bool take_only_for_us(void) {
    if (!only_for_us)
        return false;
    only_for_us = false;
    vt_walk_leave();
    return true;
}

/* vt_route_for asks the loader at each call whether a library has gone. The few callers here come
 * for every tensor, so their libc10 is held open instead. */
static void *route(enum vt_hook_id id, const void *caller) {
    static struct {
        const void *caller;
        enum vt_hook_id id;
        void *target;
    } known[16];
    static size_t count;
    for (size_t i = 0, end = VT_LOAD(count); i < end; i++)
        if (known[i].caller == caller && known[i].id == id)
            return known[i].target;
    void *target = vt_route_for(id, caller);
    Dl_info library;
    if (!target || VT_LOAD(count) == VT_COUNT(known) || !vt_tracking() ||
        !dladdr(target, &library) || !vt_open(library.dli_fname, RTLD_NOLOAD) || !vt_lock())
        return target;
    if (count < VT_COUNT(known)) {
        known[count] = (__typeof__(*known)){caller, id, target};
        VT_STORE(count, count + 1);
    }
    vt_unlock();
    return target;
}

static struct vt_tensor tensor_on(struct vt_torch_device device, int64_t bytes) {
    bool cpu = device.type == TORCH_CPU;
    return (struct vt_tensor){.allocator = &torch,
                              .ordinal = cpu ? VT_HOST
                                         : device.type == TORCH_CUDA && device.index >= 0
                                             ? device.index
                                             : VT_MAX_DEVICES,
                              .bytes = bytes,
                              .api = cpu ? "CPUAllocator" : NULL};
}

void vt_torch_report(void *pointer, int64_t bytes, size_t allocated, size_t reserved,
                     struct vt_torch_device device) {
    bool cpu = device.type == TORCH_CPU, private_to_us = take_only_for_us() && cpu;
    struct vt_tensor tensor = tensor_on(device, bytes);
    tensor.address = pointer;
    tensor.reserved = (int64_t)reserved;
    tensor.private_to_us = private_to_us;
    if (bytes > 0 && vt_tensor_add(&tensor) && private_to_us)
        __atomic_add_fetch(&private_bytes, bytes, __ATOMIC_RELAXED);
    if (bytes < 0 && vt_tensors_followed(tensor.ordinal)) {
        struct vt_removed removed = vt_tensor_remove(&torch, pointer);
        if (removed.private_to_us)
            __atomic_sub_fetch(&private_bytes, removed.bytes, __ATOMIC_RELAXED);
        private_to_us |= removed.private_to_us;
    }
    if (private_to_us)
        return;
    if (cpu)
        allocated -= VT_MIN(allocated, (size_t)VT_LOAD(private_bytes));
    __typeof__(&vt_torch_report) real = route(VT_HOOK_vt_torch_report, VT_CALLER);
    if (real)
        real(pointer, bytes, allocated, reserved, device);
}

void vt_torch_out_of_memory(int64_t bytes, size_t allocated, size_t reserved,
                            struct vt_torch_device device) {
    (void)take_only_for_us();
    __typeof__(&vt_torch_out_of_memory) real = route(VT_HOOK_vt_torch_out_of_memory, VT_CALLER);
    struct vt_tensor request = tensor_on(device, bytes);
    vt_tensor_failed(&request);
    if (real)
        real(bytes, allocated, reserved, device);
}

bool vt_torch_profiling(void) {
    (void)take_only_for_us(); /* the last question may have led to no report */
    __typeof__(&vt_torch_profiling) real = route(VT_HOOK_vt_torch_profiling, VT_CALLER);
    bool enabled = real && real();
    only_for_us = !enabled && vt_option(VT_OPTION_TENSORS) == VT_TENSORS_ALL;
    if (only_for_us)
        vt_walk_enter();
    return enabled || only_for_us;
}
