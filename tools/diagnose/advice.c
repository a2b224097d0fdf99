#include "diagnose/advice.h"

#include "base/text.h"

struct evidence {
    const json_t *process, *device;
    const json_t *site; /* the one that scored highest; NULL for a rule about the whole device */
    double bytes;       /* its score */
    double footprint;   /* the device's peak */
};

struct rule {
    const char *name;
    /* The bytes at stake, in a site or (with `site` NULL) on the device; 0 if it does not apply. */
    double (*score)(const struct evidence *);
    double least_mib, least_share; /* of the footprint: below either, the program is healthy */
    const char *(*say)(const struct evidence *);
};

static const char *place(const struct evidence *e) {
    return vt_place_text(e->process, e->site);
}

static double eager(const struct evidence *e) {
    enum { FIRST_LAZY_DRIVER = 11070 };
    if (e->site || !vt_is(e->process, "module_loading", "eager") ||
        vt_int(e->process, "driver_version") < FIRST_LAZY_DRIVER)
        return 0;
    return vt_figure(e->device, "peak", "code") + vt_figure(e->device, "peak", "context");
}

static const char *say_eager(const struct evidence *e) {
    return vt_format("Kernels were loaded eagerly, and code and context hold %s: "
                     "CUDA_MODULE_LOADING=LAZY loads only those that run.",
                     vt_size(e->bytes));
}

static const char *preallocation_switch(const json_t *site) {
    if (vt_is(site, "owner", "XLA"))
        return "XLA_PYTHON_CLIENT_PREALLOCATE=false";
    if (vt_is(site, "owner", "TensorFlow"))
        return "TF_FORCE_GPU_ALLOW_GROWTH=true";
    return vt_is(site, "owner", "RMM") ? "a smaller initial_pool_size" : NULL;
}

static double preallocated(const struct evidence *e) {
    double largest = vt_real(e->site, "largest"), total = vt_real(e->device, "total");
    /* A segment of PyTorch's is as large as the tensor that it was made for. */
    if (vt_kind_of(e->site) != VT_ALLOCATED || total <= 0 || vt_is(e->site, "owner", "PyTorch"))
        return 0;
    return largest >= total * (preallocation_switch(e->site) ? 0.25 : 0.7) ? largest : 0;
}

static const char *say_preallocated(const struct evidence *e) {
    return vt_format(
        "One allocation takes %s, %.0f%% of the GPU, at %s. It looks like a framework's "
        "pool, which hides what is inside it: try %s.",
        vt_size(e->bytes), 100 * e->bytes / vt_real(e->device, "total"), place(e),
        vt_or(preallocation_switch(e->site),
              "XLA_PYTHON_CLIENT_PREALLOCATE=false for "
              "JAX, or TF_FORCE_GPU_ALLOW_GROWTH=true for TensorFlow"));
}

/* A pool that is empty at the end has only been left for the exit to clean up. */
static double pool_cache(const struct evidence *e) {
    if (vt_kind_of(e->site) != VT_POOL_CACHE)
        return 0;
    double at_end =
        vt_figure(e->device, "current", "allocated") > 0 ? vt_real(e->site, "current") : 0;
    return VT_MAX(vt_real(e->site, "at_peak"), at_end);
}

static const char *say_pool_cache(const struct evidence *e) {
    return vt_format("The pool from %s holds %s of pool cache that nothing uses: lower its release "
                     "threshold, or call cudaMemPoolTrimTo.",
                     place(e), vt_size(e->bytes));
}

/* PyTorch's segments always only grow; its tensors tell. */
static double grows(const struct evidence *e) {
    bool segments = vt_is(e->site, "owner", "PyTorch") && vt_kind_of(e->site) != VT_TENSORS;
    return vt_flag(e->site, "only_grows") && !segments ? vt_real(e->site, "peak") : 0;
}

static const char *say_grows(const struct evidence *e) {
    bool plans = vt_is(e->site, "owner", "cuFFT");
    return vt_format(
        "%s only grows: %s made %lld allocations there, up to %s, and freed none on the "
        "way. %s",
        place(e), vt_string(e->site, "owner"), (long long)vt_int(e->site, "calls"),
        vt_size(e->bytes),
        plans ? "Destroy plans, or limit the plan cache (in PyTorch: "
                "torch.backends.cuda.cufft_plan_cache.max_size)."
              : "Look for a missing free, or a list or cache with no limit.");
}

static double local_memory(const struct evidence *e) {
    return vt_kind_of(e->site) == VT_LOCAL_MEMORY && vt_known(e->site, "per_thread")
               ? vt_real(e->site, "peak")
               : 0;
}

static const char *say_local_memory(const struct evidence *e) {
    const char *kernel = vt_string(e->site, "kernel"), *threads = "";
    if (vt_known(e->device, "resident_threads"))
        threads = vt_format(" (%lld)", (long long)vt_int(e->device, "resident_threads"));
    return vt_format(
        "%s takes %s of local memory: %s a thread is reserved for every thread that can "
        "be resident on the GPU%s, however few are launched. %s",
        kernel ? vt_format("Kernel %s", vt_shorten(kernel, 60))
               : vt_format("The stack limit set at %s", place(e)),
        vt_size(e->bytes), vt_size(vt_real(e->site, "per_thread")), threads,
        kernel ? "Move its large local arrays to global or shared memory." : "Try a lower limit.");
}

static double rounding(const struct evidence *e) {
    return vt_kind_of(e->site) == VT_ROUNDING ? vt_real(e->site, "at_peak") : 0;
}

static const char *say_rounding(const struct evidence *e) {
    return vt_format(
        "Rounding up to 2 MiB pages costs %s, beside %s allocated: make fewer and larger "
        "allocations, or use a pool (cudaMallocAsync).",
        vt_size(e->bytes), vt_size(vt_figure(e->device, "peak", "allocated")));
}

static double torch_cache(const struct evidence *e) {
    if (e->site || !vt_known(json_object_get(e->device, "max"), "reserved"))
        return 0;
    return vt_figure(e->device, "max", "reserved") - vt_figure(e->device, "max", "tensors");
}

static const char *say_torch_cache(const struct evidence *e) {
    const json_t *settings = json_object_get(e->process, "settings");
    const char *tried = "expandable_segments:True";
    bool expandable = vt_contains(vt_string(settings, "PYTORCH_CUDA_ALLOC_CONF"), tried) ||
                      vt_contains(vt_string(settings, "PYTORCH_ALLOC_CONF"), tried);
    return vt_format("PyTorch reserved %s more than its tensors ever took: cached blocks did not "
                     "fit later requests. Try %s.",
                     vt_size(e->bytes),
                     expandable ? "fewer streams, or torch.cuda.empty_cache() between stages"
                                : vt_format("PYTORCH_CUDA_ALLOC_CONF=%s", tried));
}

static const struct rule rules[] = {
    {"eager_loading", eager, 64, 0.10, say_eager},
    {"preallocated_pool", preallocated, 64, 0, say_preallocated},
    {"pool_cache", pool_cache, 64, 0.25, say_pool_cache},
    {"torch_cache", torch_cache, 256, 0.25, say_torch_cache},
    {"only_grows", grows, 16, 0.05, say_grows},
    {"local_memory", local_memory, 128, 0.10, say_local_memory},
    {"rounding", rounding, 64, 0.15, say_rounding},
};

static void apply(const struct rule *rule, json_t *process, const json_t *device) {
    struct evidence next = {.process = process, .device = device}, best;
    next.footprint = device ? vt_figure(device, "peak", "footprint")
                            : vt_figure(json_object_get(process, "host"), "max", "tensors");
    next.bytes = rule->score(&next);
    best = next;
    json_int_t index = -1;
    VT_EACH(site, process, "sites") {
        next.site = site;
        if (!vt_is_on(site, device) || (next.bytes = rule->score(&next)) <= best.bytes)
            continue;
        best = next;
        index = (json_int_t)site_index;
    }
    if (best.bytes >= rule->least_mib * VT_MIB && best.bytes >= rule->least_share * best.footprint)
        vt_append(process, "advice",
                  json_pack("{ss so so so}", "rule", rule->name, "device",
                            vt_json_known(device, vt_int(device, "ordinal")), "site",
                            vt_json_known(index >= 0, index), "text",
                            vt_json_text(rule->say(&best))));
}

void vt_advise(json_t *process) {
    for (size_t i = 0; i < VT_COUNT(rules); i++) {
        VT_EACH(device, process, "devices")
            apply(&rules[i], process, device);
        apply(&rules[i], process, NULL);
    }
}
