/* Allocations that leave much of the driver's pages unused. */
#include "base/text.h"
#include "diagnose/rule.h"
#include "report/allocators.h"

enum { PAGE = 2 << 20 };

/* Rounding has no sites. To judge by their mean size, this is the most that a site's blocks can
 * have left unused: the rest of a page each. */
static double waste_of(const json_t *site) {
    if (vt_kind_of(site) != VT_ALLOCATED || vt_int(site, KEY_calls) <= 0 ||
        vt_int(site, KEY_total) <= 0)
        return 0;
    int64_t mean = VT_MAX(vt_int(site, KEY_total) / vt_int(site, KEY_calls), 1);
    int64_t rest = mean > PAGE / 2 ? (PAGE - mean % PAGE) % PAGE : PAGE % mean / (PAGE / mean);
    return vt_real(site, KEY_at_peak) / (double)mean * (double)rest;
}

static const json_t *most_wasteful(const struct vt_evidence *e) {
    const json_t *worst = NULL;
    VT_EACH(site, e->process, KEY_sites)
        if (vt_is_on(site, e->device) && waste_of(site) > waste_of(worst))
            worst = site;
    return worst;
}

static double score(const struct vt_evidence *e) {
    return vt_kind_of(e->site) == VT_ROUNDING ? vt_real(e->site, KEY_at_peak) : 0;
}

/* The user cannot change how a framework allocates. */
static const char *say(const struct vt_evidence *e) {
    const json_t *site = most_wasteful(e);
    const char *cost =
        vt_format("Rounding up to 2 MiB pages costs %s, beside %s allocated", vt_size(e->bytes),
                  vt_size(vt_figure(e->device, KEY_peak, KEY_allocated)));
    if (vt_pool_name(site))
        return NULL;
    if (waste_of(site) >= e->bytes / 4)
        cost = vt_format("%s, the most at %s", cost, vt_place_text(e->process, site));
    return vt_format("%s. Make one allocation of the many, or take them from a pool "
                     "(cudaMallocAsync): that should save about as much.",
                     cost);
}

const struct vt_rule vt_rule_rounding = {
    .name = "rounding", .score = score, .say = say, .least_mib = 64, .least_share = 0.15};
