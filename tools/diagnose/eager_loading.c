/* Kernels that were loaded although they never ran. */
#include "base/text.h"
#include "diagnose/rule.h"

enum { FIRST_LAZY_DRIVER = 11070 };
/* A context is taken to hold kernels only if it is larger than a bare one is likely to be. */
#define LARGE_CONTEXT (768.0 * VT_MIB)

/* A runtime that loads by its private routes leaves its kernels unexplained. */
static double kernels(const struct vt_evidence *e) {
    return vt_figure(e->device, KEY_peak, KEY_code) +
           VT_MAX(vt_figure(e->device, KEY_peak, KEY_unexplained), 0);
}

static bool are_in_context(const struct vt_evidence *e) {
    double context = vt_figure(e->device, KEY_peak, KEY_context);
    return context > LARGE_CONTEXT && context > kernels(e);
}

static double score(const struct vt_evidence *e) {
    if (e->site || !vt_is(e->process, KEY_module_loading, "eager") ||
        vt_int(e->process, KEY_driver_version) < FIRST_LAZY_DRIVER)
        return 0;
    return kernels(e) + (are_in_context(e) ? vt_figure(e->device, KEY_peak, KEY_context) : 0);
}

static double saves(const struct vt_evidence *e) {
    return are_in_context(e) ? 0 : e->bytes;
}

static const char *say(const struct vt_evidence *e) {
    if (are_in_context(e))
        return vt_format("Kernels were loaded eagerly, and with the context they hold %s. "
                         "CUDA_MODULE_LOADING=LAZY loads only those that run.",
                         vt_size(e->bytes));
    return vt_format("Kernels were loaded eagerly. CUDA_MODULE_LOADING=LAZY loads only those that "
                     "run, which should save up to %s.",
                     vt_size(e->bytes));
}

const struct vt_rule vt_rule_eager_loading = {.name = "eager_loading",
                                              .score = score,
                                              .say = say,
                                              .saves = saves,
                                              .least_mib = 64,
                                              .least_share = 0.10};
