/* A pool that takes most of the GPU at its start. */
#include "base/text.h"
#include "diagnose/rule.h"

static const char *preallocation_switch(const json_t *site) {
    if (vt_is(site, "owner", "XLA"))
        return "XLA_PYTHON_CLIENT_PREALLOCATE=false";
    if (vt_is(site, "owner", "TensorFlow"))
        return "TF_FORCE_GPU_ALLOW_GROWTH=true";
    return vt_is(site, "owner", "RMM") ? "a smaller initial_pool_size" : NULL;
}

static double score(const struct vt_evidence *e) {
    double largest = vt_real(e->site, "largest"), total = vt_real(e->device, "total");
    /* A segment of PyTorch's is as large as the tensor that it was made for. */
    if (vt_kind_of(e->site) != VT_ALLOCATED || total <= 0 || vt_is(e->site, "owner", "PyTorch"))
        return 0;
    return largest >= total * (preallocation_switch(e->site) ? 0.25 : 0.7) ? largest : 0;
}

static const char *say(const struct vt_evidence *e) {
    return vt_format(
        "One allocation takes %s, %.0f%% of the GPU, at %s. It looks like a framework's "
        "pool, which hides what is inside it: try %s.",
        vt_size(e->bytes), 100 * e->bytes / vt_real(e->device, "total"), vt_evidence_place(e),
        vt_or(preallocation_switch(e->site),
              "XLA_PYTHON_CLIENT_PREALLOCATE=false for "
              "JAX, or TF_FORCE_GPU_ALLOW_GROWTH=true for TensorFlow"));
}

const struct vt_rule vt_rule_preallocated_pool = {
    .name = "preallocated_pool", .score = score, .say = say, .least_mib = 64, .least_share = 0};
