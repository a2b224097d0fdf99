/* Memory that one of the driver's pools keeps, unused. */
#include "base/text.h"
#include "diagnose/rule.h"

/* A pool that is empty at the end has only been left for the exit to clean up. */
static double score(const struct vt_evidence *e) {
    if (vt_kind_of(e->site) != VT_POOL_CACHE)
        return 0;
    double at_end =
        vt_figure(e->device, "current", "allocated") > 0 ? vt_real(e->site, "current") : 0;
    return VT_MAX(vt_real(e->site, "at_peak"), at_end);
}

static const char *say(const struct vt_evidence *e) {
    return vt_format("The pool from %s holds %s of pool cache that nothing uses: lower its release "
                     "threshold, or call cudaMemPoolTrimTo.",
                     vt_evidence_place(e), vt_size(e->bytes));
}

const struct vt_rule vt_rule_pool_cache = {
    .name = "pool_cache", .score = score, .say = say, .least_mib = 64, .least_share = 0.25};
