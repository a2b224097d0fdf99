/* PyTorch keeps a cache for each stream, and one for each graph that it captures. A segment is of
 * the stream that was current when it was taken. A release that lacks one of the functions used
 * here loses that detail. */
#include "allocators/torch_cache.h"

#include "base/driver.h"
#include "base/image.h"
#include "base/loader.h"
#include "call/call.h"
#include "ledger/pool_growth.h"
#include "process/activate.h"

#define LIBRARY "libc10_cuda.so"

/* Requests up to this size are served from segments of their own. */
enum { SMALL = 1 << 20 };

/* c10::cuda::CUDAStream */
struct stream {
    int64_t device, id;
};

static CUstream current_stream(int ordinal) {
    static struct stream (*current)(int8_t);
    static CUstream (*handle_of)(const struct stream *);
    static bool looked;
    if (!VT_LOAD(looked)) {
        VT_STORE(current, vt_symbol_in(LIBRARY, "_ZN3c104cuda20getCurrentCUDAStreamEa"));
        VT_STORE(handle_of, vt_symbol_in(LIBRARY, "_ZNK3c104cuda10CUDAStream6streamEv"));
        VT_STORE(looked, true);
    }
    if (!VT_LOAD(current) || !VT_LOAD(handle_of))
        return NULL;
    struct stream stream = VT_LOAD(current)((int8_t)ordinal);
    return VT_LOAD(handle_of)(&stream);
}

/* The default stream is never captured, and to ask about it would harm another stream's capture. */
static struct vt_segment_owner owner_of(const struct vt_tensor *tensor) {
    CUstream stream = current_stream(tensor->ordinal);
    CUstreamCaptureStatus status = 0;
    uint64_t id = 0;
    bool capturing = stream &&
                     !VT_ASK(cuStreamGetCaptureInfo_v2, stream, &status, &id, NULL, NULL, NULL) &&
                     status;
    return (struct vt_segment_owner){.stream = (uintptr_t)stream,
                                     .capture = capturing ? id + 1 : 0,
                                     .small = tensor->bytes <= SMALL};
}

/* The books have taken off every segment that was given back, so any other size is a new one. */
static bool took_segment(const struct vt_tensor *tensor) {
    static VT_PER_PROCESS const struct vt_allocator_record *known[VT_MAX_DEVICES];
    const struct vt_allocator_record *figures = VT_LOAD(known[tensor->ordinal]);
    if (!figures && vt_active() && vt_lock()) {
        const struct vt_account *account = vt_account(tensor->ordinal);
        figures = account ? vt_allocator_figures(tensor->allocator, account->ref) : NULL;
        VT_STORE(known[tensor->ordinal], figures);
        vt_unlock();
    }
    return !figures || VT_LOAD(figures->reserved) != tensor->reserved;
}

static bool is_on_gpu(const struct vt_tensor *tensor) {
    return tensor->ordinal != VT_HOST && !vt_self.busy && vt_tensors_followed(tensor->ordinal);
}

bool vt_torch_cache_add(const struct vt_tensor *tensor) {
    bool grew = is_on_gpu(tensor) && took_segment(tensor), booked = vt_tensor_add(tensor);
    struct vt_call call;
    if (grew && booked && vt_call_begin(&call, "", false, false)) {
        vt_pool_grew(tensor->allocator, tensor->address, owner_of(tensor));
        (void)vt_call_end(&call);
    }
    return booked;
}

/* An allocator that the program has plugged in lies elsewhere, and is of another class. */
static bool is_in_library(void *const *allocator) {
    return *allocator && !strcmp(vt_image_path(*allocator), vt_image_path(allocator));
}

/* What torch.cuda.set_per_process_memory_fraction allows, or 0 if that is all or unknown. */
static int64_t limit_on(int ordinal) {
    static double (*fraction_of)(void *allocator, int8_t ordinal);
    static void *const *allocator;
    static bool looked;
    if (!VT_LOAD(looked)) {
        struct vt_hidden_symbol symbol = {.name =
                                              "_ZN3c104cuda20CUDACachingAllocator6Native22Native"
                                              "CachingAllocator17getMemoryFractionEa"};
        void *const *found = vt_symbol_in(LIBRARY, "_ZN3c104cuda20CUDACachingAllocator9allocatorE");
        if (found)
            vt_image_symbols(found, &symbol, 1);
        VT_STORE(allocator, found);
        VT_STORE(fraction_of, symbol.address);
        VT_STORE(looked, true);
    }
    const struct vt_device *device = vt_device(ordinal);
    if (!device || !VT_LOAD(fraction_of) || !is_in_library(VT_LOAD(allocator)))
        return 0;
    double fraction = VT_LOAD(fraction_of)(*VT_LOAD(allocator), (int8_t)ordinal);
    return fraction > 0 && fraction < 1
               ? (int64_t)(fraction * (double)device->account->record->total + 0.5)
               : 0;
}

void vt_torch_cache_failed(const struct vt_tensor *request) {
    struct vt_call call;
    if (is_on_gpu(request) && vt_call_begin(&call, "", false, false)) {
        vt_pool_refusing(request->allocator, request->ordinal, limit_on(request->ordinal),
                         owner_of(request));
        (void)vt_call_end(&call);
    }
    vt_tensor_failed(request);
}
