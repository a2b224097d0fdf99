/* Memory that one of the driver's pools keeps, unused. */
#include "base/text.h"
#include "diagnose/rule.h"

/* A pool that is empty at the end has only been left for the exit to clean up. */
static double at_end(const struct vt_evidence *e) {
    return vt_figure(e->device, KEY_current, KEY_allocated) > 0 ? vt_real(e->site, KEY_current) : 0;
}

/* A framework that makes a driver's pool its own cache sets the threshold itself, and means to keep
 * what one step frees for the next. */
static double score(const struct vt_evidence *e) {
    static const char *const frameworks[] = {"PyTorch", "XLA", "TensorFlow"};
    if (vt_kind_of(e->site) != VT_POOL_CACHE)
        return 0;
    for (size_t i = 0; i < VT_COUNT(frameworks); i++)
        if (vt_is(e->site, KEY_owner, frameworks[i]))
            return 0;
    return VT_MAX(vt_real(e->site, KEY_at_peak), at_end(e));
}

static const char *say(const struct vt_evidence *e) {
    return vt_format("The pool from %s holds %s of pool cache that nothing uses, at the %s. "
                     "Synchronize and call cudaMemPoolTrimTo when the blocks have been freed, or "
                     "lower its release threshold: that should save as much.",
                     vt_evidence_place(e), vt_size(e->bytes),
                     vt_real(e->site, KEY_at_peak) >= e->bytes ? "peak" : "end");
}

const struct vt_rule vt_rule_pool_cache = {
    .name = "pool_cache", .score = score, .say = say, .least_mib = 64, .least_share = 0.25};
