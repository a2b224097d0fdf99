/* Kernels that were loaded although they never ran. */
#include "base/text.h"
#include "diagnose/rule.h"

static double score(const struct vt_evidence *e) {
    enum { FIRST_LAZY_DRIVER = 11070 };
    if (e->site || !vt_is(e->process, "module_loading", "eager") ||
        vt_int(e->process, "driver_version") < FIRST_LAZY_DRIVER)
        return 0;
    return vt_figure(e->device, "peak", "code") + vt_figure(e->device, "peak", "context");
}

static const char *say(const struct vt_evidence *e) {
    return vt_format("Kernels were loaded eagerly, and code and context hold %s: "
                     "CUDA_MODULE_LOADING=LAZY loads only those that run.",
                     vt_size(e->bytes));
}

const struct vt_rule vt_rule_eager_loading = {
    .name = "eager_loading", .score = score, .say = say, .least_mib = 64, .least_share = 0.10};
