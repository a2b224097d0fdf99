#include "report/allocators.h"

// clang-format off
static const struct vt_allocator_row rows[] = {
    {"torch", "PyTorch", "tensors", "pool", "max_memory_allocated", "max_memory_reserved",
     NULL, "PyTorch", "libc10_cuda"},
    {"jax", "JAX", "arrays", "pool", "peak_bytes_in_use", "peak_pool_bytes",
     "XLA_PYTHON_CLIENT_PREALLOCATE=false", "XLA", "xla_cuda_plugin"},
    {"tensorflow", "TensorFlow", "tensors", "pool", "get_memory_info", NULL,
     "TF_FORCE_GPU_ALLOW_GROWTH=true", "TensorFlow", "BFCAllocator"},
    {"cupy", "CuPy", "arrays", "pool", "used_bytes", "total_bytes",
     "CUPY_GPU_MEMORY_LIMIT", "CuPy", "MemoryPool"},
    {"ggml", "ggml", "tensors", "buffers", NULL, NULL,
     NULL, NULL, NULL},
    {"kokkos", "Kokkos", "views", "allocations", NULL, NULL,
     NULL, NULL, NULL},
    {"rmm", "RMM", "buffers", "pool", NULL, NULL,
     "initial_pool_size and maximum_pool_size", NULL, "pool_memory_resource"},
    {"onnxruntime", "ONNX Runtime", "tensors", "arena", NULL, NULL,
     "gpu_mem_limit, or arena_extend_strategy=kSameAsRequested", "ONNX Runtime",
     "libonnxruntime_providers_cuda"},
};
// clang-format on

/* Reports that name no allocators are from a release that knew only this one. */
static const struct vt_allocator_row *const first = rows;

const struct vt_allocator_row *vt_allocator_row(const char *name) {
    for (size_t i = 0; i < VT_COUNT(rows); i++)
        if (vt_equal(name, rows[i].name))
            return &rows[i];
    struct vt_allocator_row *row = vt_keep(sizeof *row);
    name = vt_or(name, "?");
    *row =
        (struct vt_allocator_row){.name = name, .title = name, .blocks = "blocks", .pool = "pool"};
    return row;
}

const char *vt_allocator_name(const json_t *item) {
    bool of_first = vt_is(item, KEY_kind, "tensors") ||
                    vt_is(item, KEY_api, "CUDACachingAllocator") ||
                    vt_is(item, KEY_api, "CPUAllocator");
    return vt_or(vt_string(item, KEY_allocator), of_first ? first->name : NULL);
}

const char *vt_pool_name(const json_t *site) {
    if (json_object_get(site, KEY_pool))
        return vt_string(site, KEY_pool);
    return vt_is(site, KEY_kind, "allocated") && vt_is(site, KEY_owner, first->owner) ? first->name
                                                                                      : NULL;
}

static bool shows(const json_t *process, const json_t *site, const char *sign) {
    VT_EACH(index, site, KEY_stack) {
        const json_t *frame =
            json_array_get(json_object_get(process, KEY_frames), (size_t)json_integer_value(index));
        if (vt_contains(vt_string(frame, KEY_function), sign) ||
            vt_contains(vt_string(frame, KEY_module), sign))
            return true;
    }
    return false;
}

const char *vt_pool_by_stack(const json_t *process, const json_t *site) {
    /* A stream-ordered block comes from a pool of the driver's, and is the program's own. */
    bool plain =
        vt_is(site, KEY_kind, "allocated") && !vt_contains(vt_string(site, KEY_api), "Async");
    for (size_t i = 0; plain && i < VT_COUNT(rows); i++)
        if (rows[i].sign && (!rows[i].owner || vt_is(site, KEY_owner, rows[i].owner)) &&
            shows(process, site, rows[i].sign))
            return rows[i].name;
    return NULL;
}

json_t *vt_allocators_of(const json_t *device) {
    json_t *list = json_object_get(device, KEY_allocators), *max = json_object_get(device, KEY_max);
    if (list)
        return json_incref(list);
    if (!vt_int(max, KEY_tensors))
        return json_array();
    return json_pack("[{ss sO sO?}]", KEY_name, first->name, KEY_peak,
                     json_object_get(max, KEY_tensors), KEY_reserved,
                     json_object_get(max, KEY_reserved));
}
