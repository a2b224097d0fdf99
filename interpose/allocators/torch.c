/* PyTorch's allocators tell its profiler of every tensor, through exported functions of libc10
 * that a preload comes before. They call with their own lock held, and often without the GIL. */
#include "base/loader.h"
#include "base/settings.h"
#include "hooks/hooks.h"
#include "ledger/store.h"
#include "process/activate.h"
#include "route/route.h"

enum { TORCH_CPU = 0, TORCH_CUDA = 1 };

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

static bool followed(struct vt_torch_device device) {
    int64_t which = vt_option(VT_OPTION_TENSORS);
    if (device.type == TORCH_CPU)
        return which == VT_TENSORS_ALL;
    return device.type == TORCH_CUDA && which != VT_TENSORS_OFF && device.index >= 0 &&
           device.index < VT_MAX_DEVICES;
}

static const char *allocator(struct vt_torch_device device) {
    return device.type == TORCH_CPU ? "CPUAllocator" : "CUDACachingAllocator";
}

static void end(struct vt_call *call) {
    call->handled = true;
    (void)vt_call_end(call);
}

static void add_tensor(struct vt_call *call, struct vt_block block, uint64_t reserved,
                       int ordinal) {
    struct vt_site_key key = vt_call_site(call, VT_TENSORS);
    if (!vt_lock())
        return;
    struct vt_account *account = vt_account(ordinal);
    block.site = vt_site(account, key);
    struct vt_block *booked = vt_block_book(block);
    if (booked) {
        vt_block_index(booked);
        if (ordinal != VT_HOST) {
            vt_account_set(account, VT_RESERVED, vt_bytes(reserved));
            if (vt_header()->cuda_tensors)
                vt_header()->cuda_tensors = VT_TENSOR_SEEN;
        }
        if (block.private_to_us)
            VT_STORE(private_bytes, private_bytes + block.bytes);
        vt_commit(account);
    }
    vt_unlock();
}

/* Returns whether the tensor was one that only we knew of. */
static bool remove_tensor(const void *pointer) {
    if (!vt_lock())
        return false;
    struct vt_block *block = vt_block_find(VT_SPACE_TENSOR, (uintptr_t)pointer);
    bool private_to_us = block && block->private_to_us;
    if (block) {
        struct vt_account *account = block->site->account;
        if (private_to_us)
            VT_STORE(private_bytes, private_bytes - block->bytes);
        vt_block_unindex(block);
        vt_block_unbook(block);
        vt_commit(account);
    }
    vt_unlock();
    return private_to_us;
}

void vt_torch_report(void *pointer, int64_t bytes, size_t allocated, size_t reserved,
                     struct vt_torch_device device) {
    bool cpu = device.type == TORCH_CPU, private_to_us = take_only_for_us() && cpu;
    struct vt_call call;
    if ((bytes > 0 || (bytes && vt_active())) && followed(device) &&
        vt_call_begin(&call, allocator(device), false, false)) {
        if (bytes > 0)
            add_tensor(&call,
                       (struct vt_block){.key = {VT_SPACE_TENSOR, (uintptr_t)pointer},
                                         .bytes = bytes,
                                         .private_to_us = private_to_us},
                       reserved, cpu ? VT_HOST : device.index);
        else
            private_to_us |= remove_tensor(pointer);
        end(&call);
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
    struct vt_call call;
    if (followed(device) && vt_call_begin(&call, allocator(device), false, false)) {
        call.device = device.type == TORCH_CUDA ? vt_device(device.index) : NULL;
        call.bytes = bytes;
        call.result = CUDA_ERROR_OUT_OF_MEMORY;
        vt_call_record_failure(&call);
        end(&call);
    }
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
