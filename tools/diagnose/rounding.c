/* Allocations that leave much of the driver's pages unused. */
#include "base/text.h"
#include "diagnose/rule.h"

static double score(const struct vt_evidence *e) {
    return vt_kind_of(e->site) == VT_ROUNDING ? vt_real(e->site, "at_peak") : 0;
}

static const char *say(const struct vt_evidence *e) {
    return vt_format(
        "Rounding up to 2 MiB pages costs %s, beside %s allocated: make fewer and larger "
        "allocations, or use a pool (cudaMallocAsync).",
        vt_size(e->bytes), vt_size(vt_figure(e->device, "peak", "allocated")));
}

const struct vt_rule vt_rule_rounding = {
    .name = "rounding", .score = score, .say = say, .least_mib = 64, .least_share = 0.15};
