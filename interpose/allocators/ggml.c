/* ggml, under llama.cpp and whisper.cpp, takes each buffer from the driver whole and places tensors
 * in it. A buffer is a segment, labelled by its use, which ggml decides only after the allocation.
 * Kernels take what they need for a moment from a separate scratch pool. */
#include <ctype.h>

#include "allocators/companions.h"
#include "call/requests.h"
#include "process/activate.h"
#include "route/route.h"

static struct vt_allocator ggml VT_ALLOCATOR = {
    .name = "ggml", .api = "ggml_backend_buffer", .frees_whole_segments = true};

enum { USE_WEIGHTS = 1, USE_COMPUTE = 2 };
enum { NAME_SIZE = 128 };

/* The library's own functions, in the order of their names below. */
struct functions {
    bool (*has_parts)(void *buffer);
    void *(*base)(void *buffer);
    size_t (*size)(void *buffer);
    int (*use)(void *buffer);
    size_t (*tensor_size)(void *buffer, const void *tensor);
    const char *(*tensor_name)(const void *tensor);
};

/* False if there is nothing to follow, or this release lacks a function. */
static bool find_beside(const void *real, struct functions *functions) {
    static const char *const names[] = {"ggml_backend_buffer_is_multi_buffer",
                                        "ggml_backend_buffer_get_base",
                                        "ggml_backend_buffer_get_size",
                                        "ggml_backend_buffer_get_usage",
                                        "ggml_backend_buffer_get_alloc_size",
                                        "ggml_get_name",
                                        NULL};
    static struct vt_companions *copies;
    const struct vt_companions *copy =
        vt_active() && vt_tensors_followed(0) ? vt_companions(&copies, real, names) : NULL;
    for (size_t i = 0; copy && names[i]; i++)
        if (!copy->functions[i]) {
            vt_tensors_closed(&ggml, "this release's buffers have other functions");
            return false;
        }
    return copy && memcpy(functions, copy->functions, sizeof *functions);
}

/* Blocks in pinned memory are left out, as are those of the CPU and of other back ends. */
static void add(int ordinal, const void *address, size_t bytes, const char *label) {
    if (ordinal != VT_HOST)
        (void)vt_tensor_add(&(struct vt_tensor){.allocator = &ggml,
                                                .ordinal = ordinal,
                                                .address = address,
                                                .bytes = (int64_t)bytes,
                                                .label = label});
}

void vt_ggml_set_use(void *buffer, int use) {
    __typeof__(&vt_ggml_set_use) real = vt_route_for(VT_HOOK_vt_ggml_set_use, VT_CALLER);
    real(buffer, use);
    struct functions its;
    /* A buffer of several parts has no address. ggml comes here again for each part. */
    if ((use != USE_WEIGHTS && use != USE_COMPUTE) || !find_beside(real, &its) ||
        its.has_parts(buffer) || !its.size(buffer))
        return;
    const char *label = use == USE_WEIGHTS ? "weights" : "compute";
    int ordinal = vt_segment_adopt(&ggml, its.base(buffer), label);
    /* Its tensors overlap, and are placed anew for each graph, so it counts as one block. */
    if (use == USE_COMPUTE)
        add(ordinal, its.base(buffer), its.size(buffer), label);
}

/* "blk.12.attn_q.weight" becomes "blk.*.attn_q.weight", so that all layers share a row. */
static const char *fold_digits(const char *name, char folded[NAME_SIZE]) {
    char *end = folded;
    for (; *name && end < folded + NAME_SIZE - 1; name++)
        if (!isdigit((unsigned char)*name))
            *end++ = *name;
        else if (!isdigit((unsigned char)name[1]))
            *end++ = '*';
    *end = 0;
    return folded;
}

/* Older releases return nothing, and then their caller ignores the result. */
int vt_ggml_place(void *buffer, void *tensor, void *address) {
    __typeof__(&vt_ggml_place) real = vt_route_for(VT_HOOK_vt_ggml_place, VT_CALLER);
    int status = real(buffer, tensor, address);
    struct functions its;
    if (!find_beside(real, &its) || its.use(buffer) == USE_COMPUTE)
        return status;
    /* llama.cpp gives its cache no use, but names its tensors "cache_k_l0" and so on. */
    const char *name = its.tensor_name(tensor);
    int ordinal = vt_segment_adopt(&ggml, address, strncmp(name, "cache_", 6) ? NULL : "KV cache");
    add(ordinal, address, its.tensor_size(buffer, tensor), fold_digits(name, (char[NAME_SIZE]){0}));
    return status;
}

/* A scratch pool starts with its table of virtual functions, which lies in its own library. */
static void *take_scratch(enum vt_hook_id id, void *pool, size_t bytes, size_t *given) {
    __typeof__(&vt_ggml_scratch_allocate) real = vt_route_for(id, *(void **)pool);
    if (!vt_tensors_followed(0))
        return real(pool, bytes, given);
    VT_REQUEST(&ggml, "scratch");
    void *block = real(pool, bytes, given);
    if (block)
        add(vt_request_ordinal(pool), block, *given, "scratch");
    return block;
}

static void return_scratch(enum vt_hook_id id, void *pool, void *block, size_t given) {
    __typeof__(&vt_ggml_scratch_free) real = vt_route_for(id, *(void **)pool);
    (void)vt_tensor_remove(&ggml, block);
    real(pool, block, given);
}

void *vt_ggml_scratch_allocate(void *pool, size_t bytes, size_t *given) {
    return take_scratch(VT_HOOK_vt_ggml_scratch_allocate, pool, bytes, given);
}

void vt_ggml_scratch_free(void *pool, void *block, size_t given) {
    return_scratch(VT_HOOK_vt_ggml_scratch_free, pool, block, given);
}

void *vt_ggml_plain_scratch_allocate(void *pool, size_t bytes, size_t *given) {
    return take_scratch(VT_HOOK_vt_ggml_plain_scratch_allocate, pool, bytes, given);
}

void vt_ggml_plain_scratch_free(void *pool, void *block, size_t given) {
    return_scratch(VT_HOOK_vt_ggml_plain_scratch_free, pool, block, given);
}
