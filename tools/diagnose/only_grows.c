/* A floor that rises, where no other rule has named the cause. */
#include "base/text.h"
#include "diagnose/growing.h"
#include "diagnose/leaks.h"
#include "diagnose/rule.h"

static bool is_explained(const struct vt_evidence *e, const json_t *site) {
    return (vt_waits_for_collector(site) &&
            vt_has_advice(e->process, "reference_cycle", e->device)) ||
           (vt_has_advice(e->process, "kept_graph", e->device) &&
            vt_is_in_kept_graph(e->process, site));
}

static double score(const struct vt_evidence *e) {
    if (!vt_flag(e->site, KEY_only_grows) || is_explained(e, e->site))
        return 0;
    if (vt_grown(e->site))
        return (double)vt_grown(e->site) + vt_figure(e->site, KEY_growth, KEY_rounding);
    /* A ledger of version 1 tells only that a site never freed while it allocated. */
    double peak = vt_is_pool(e->site) ? 0 : vt_real(e->site, KEY_peak);
    return peak >= 16 * VT_MIB && peak >= e->footprint / 20 ? peak : 0;
}

/* One line may grow by several stacks, and one change to it mends them all. */
static struct vt_gain gain_of_line(const struct vt_evidence *e) {
    struct vt_gain gain = {0};
    const json_t *line = vt_headline_frame(e->process, e->site);
    VT_EACH(site, e->process, KEY_sites)
        if (vt_grown(site) && vt_is_on(site, e->device) && !is_explained(e, site) &&
            vt_kind_of(site) == vt_kind_of(e->site) && vt_headline_frame(e->process, site) == line)
            vt_gain_add(&gain, site);
    return gain;
}

static double saves(const struct vt_evidence *e) {
    struct vt_gain gain = gain_of_line(e);
    return gain.bytes > 0 ? gain.bytes + gain.rounding : e->bytes;
}

static bool has_pytorch(const json_t *process) {
    VT_EACH(site, process, KEY_sites)
        if (vt_is(site, KEY_owner, "PyTorch"))
            return true;
    return false;
}

static const char *remedy(const struct vt_evidence *e) {
    if (vt_is(e->site, KEY_owner, "cuFFT"))
        return has_pytorch(e->process)
                   ? "Destroy plans, or lower torch.backends.cuda.cufft_plan_cache.max_size"
                   : "Destroy plans, or limit the plan cache";
    if (vt_grown(e->site) && !vt_figure(e->site, KEY_growth, KEY_blocks))
        return "It is made larger again and again. Limit its length, or keep it on the CPU";
    switch (vt_kind_of(e->site)) {
    case VT_TENSORS:
        return e->device ? "Look for a list, a dict or a cache that keeps them. Drop them, or move "
                           "them to the CPU"
                         : "Look for a list, a dict or a cache that keeps them, and drop them";
    case VT_GRAPHS:
        return "Destroy the graphs that are no longer launched, or limit their cache";
    case VT_OBJECTS:
        return "Destroy what this call makes, or make it once and use it again";
    case VT_CODE:
        return "Load the code once, or unload it after use";
    case VT_CONTEXT:
        return "Destroy the contexts, or use the primary one";
    case VT_IMPORTED:
        return "Close each handle after use, or open it once";
    default:
        return "Look for a missing free, or a list or cache with no limit. Free them";
    }
}

static const char *say(const struct vt_evidence *e) {
    struct vt_gain gain = gain_of_line(e);
    bool asked = vt_kind_asked(vt_kind_of(e->site));
    return vt_format("%s only grows: %s made %lld %s there, and %s. %s, to save %s.",
                     vt_evidence_place(e), vt_or(vt_string(e->site, KEY_owner), "the program"),
                     (long long)vt_int(e->site, KEY_calls), asked ? "allocations" : "calls",
                     gain.bytes > 0 ? vt_format("keeps %s", vt_pace_text(gain))
                                    : "freed none on the way",
                     remedy(e), vt_size(saves(e)));
}

const struct vt_rule vt_rule_only_grows = {
    .name = "only_grows", .score = score, .say = say, .saves = saves, .least_mib = 1};
