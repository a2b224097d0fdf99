#include "diagnose/remedies.h"

#include <strings.h>

#include "base/text.h"
#include "report/allocators.h"

#define EXPANDABLE "expandable_segments"

/* PyTorch reads the older variable first, and then ignores the newer. */
static const char *torch_variable(const json_t *process) {
    return vt_setting(process, "PYTORCH_ALLOC_CONF") &&
                   !vt_setting(process, "PYTORCH_CUDA_ALLOC_CONF")
               ? "PYTORCH_ALLOC_CONF"
               : "PYTORCH_CUDA_ALLOC_CONF";
}

/* PyTorch ignores spaces in them. */
static char *torch_options(const json_t *process) {
    char *options = vt_format("%s", vt_or(vt_setting(process, torch_variable(process)), ""));
    char *end = options;
    for (const char *next = options; *next; next++)
        if (*next != ' ')
            *end++ = *next;
    *end = 0;
    return options;
}

bool vt_torch_has(const json_t *process, const char *option) {
    return vt_contains(torch_options(process), option);
}

const char *vt_expandable_setting(const json_t *process) {
    char *rest = torch_options(process);
    const char *kept = "";
    for (const char *option; (option = strsep(&rest, ","));)
        if (*option && !vt_starts(option, EXPANDABLE ":"))
            kept = vt_format("%s%s,", kept, option);
    const char *quote = strpbrk(kept, "[]>") ? "'" : "";
    return vt_format("%s=%s%s" EXPANDABLE ":True%s", torch_variable(process), quote, kept, quote);
}

static bool is_set_to(const json_t *process, const char *variable, const char *value) {
    return !strcasecmp(vt_or(vt_setting(process, variable), ""), value);
}

bool vt_preallocates(const json_t *process, const char *pool) {
    if (vt_equal(pool, "jax"))
        return !is_set_to(process, "XLA_PYTHON_CLIENT_PREALLOCATE", "false") &&
               !is_set_to(process, "XLA_PYTHON_CLIENT_PREALLOCATE", "0");
    if (vt_equal(pool, "tensorflow"))
        return !is_set_to(process, "TF_FORCE_GPU_ALLOW_GROWTH", "true");
    return vt_equal(pool, "rmm");
}

const char *vt_remedy_for_pieces(const json_t *process, const char *pool) {
    if (vt_equal(pool, "torch") && !vt_torch_has(process, EXPANDABLE ":True"))
        return vt_format("Try %s, which can give back the pages between blocks.",
                         vt_expandable_setting(process));
    if (vt_equal(pool, "jax"))
        return "Try XLA_PYTHON_CLIENT_ALLOCATOR=cuda_async, whose pool needs no one free piece.";
    if (vt_equal(pool, "tensorflow"))
        return "Try TF_GPU_ALLOCATOR=cuda_malloc_async, whose pool needs no one free piece.";
    return "Make the blocks that stay before the short-lived ones, so that they lie together.";
}

const char *vt_remedy_for_cache(const json_t *process, const char *pool, bool in_whole_segments) {
    if (vt_equal(pool, "torch") && in_whole_segments)
        return "Call torch.cuda.empty_cache() before that line.";
    if (vt_equal(pool, "torch") && !vt_torch_has(process, EXPANDABLE ":True"))
        return vt_format("Live tensors pin its segments: set %s, and call torch.cuda.empty_cache() "
                         "before that line.",
                         vt_expandable_setting(process));
    if (vt_equal(pool, "cupy") && in_whole_segments)
        return "Call cupy.get_default_memory_pool().free_all_blocks() before that line.";
    if (vt_preallocates(process, pool))
        return vt_format("It takes its whole size at the start: try %s.",
                         vt_allocator_row(pool)->shrink);
    return NULL;
}

const char *vt_remedy_for_private_pools(const char *pool) {
    return vt_equal(pool, "torch") ? "A torch.cuda.MemPool keeps its segments: delete it, or make "
                                     "it with use_on_oom=True."
                                   : NULL;
}

/* CuPy takes a number of bytes, or a percentage. */
static double cupy_limit(const json_t *process, double total) {
    char *end;
    double value = strtod(vt_or(vt_setting(process, "CUPY_GPU_MEMORY_LIMIT"), ""), &end);
    value *= *end == '%' ? total / 100 : 1;
    return value > 0 && value <= total ? value : 0;
}

struct vt_cap vt_cap_of(const json_t *process, const char *pool, double total) {
    bool at_once = vt_preallocates(process, pool);
    if (vt_equal(pool, "torch"))
        return (struct vt_cap){
            vt_torch_has(process, "per_process_memory_fraction")
                ? vt_format("per_process_memory_fraction in %s", torch_variable(process))
                : "torch.cuda.set_per_process_memory_fraction",
            true, false, 0};
    if (vt_equal(pool, "jax")) /* JAX refuses to start if both variables are set */
        return (struct vt_cap){vt_setting(process, "XLA_PYTHON_CLIENT_MEM_FRACTION")
                                   ? "XLA_PYTHON_CLIENT_MEM_FRACTION"
                                   : "XLA_CLIENT_MEM_FRACTION",
                               true, at_once, 0};
    if (vt_equal(pool, "tensorflow"))
        return (struct vt_cap){"its memory_limit (tf.config.LogicalDeviceConfiguration)", false,
                               at_once, 0};
    if (vt_equal(pool, "cupy"))
        return (struct vt_cap){vt_setting(process, "CUPY_GPU_MEMORY_LIMIT")
                                   ? "CUPY_GPU_MEMORY_LIMIT"
                                   : "its set_limit()",
                               false, false, cupy_limit(process, total)};
    return (struct vt_cap){"a limit of its own", false, false, 0};
}

/* To a size that vt_size shows exactly. */
static double round_up(double bytes) {
    double unit = (double)VT_MIB * (bytes > 10000.0 * VT_MIB ? 512 : 1);
    return unit * (double)(int64_t)((bytes + unit - 1) / unit);
}

const char *vt_remedy_for_cap(struct vt_cap cap, double wanted, double total) {
    if (!cap.is_fraction)
        return vt_format("Raise that limit to %s or more.", vt_size(round_up(wanted)));
    int64_t percent = (int64_t)VT_MIN(100 * wanted / total + 1, 100);
    return vt_format("Raise %s to %.2f or more.", cap.name, (double)percent / 100);
}
