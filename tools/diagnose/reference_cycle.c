/* Tensors that only Python's garbage collector frees. It counts objects, not the GPU's bytes, so it
 * lets them pile up. */
#include "base/text.h"
#include "diagnose/growing.h"
#include "diagnose/rule.h"

/* Returns what the site held at the tensors' peak beyond the tensors of one cycle. */
static double waiting(const json_t *site) {
    if (!vt_waits_for_collector(site))
        return 0;
    double in_use = vt_real(site, KEY_total) / vt_figure(site, KEY_collected, KEY_cycles);
    return VT_MAX(vt_real(site, KEY_at_max) - in_use, 0);
}

static double score(const struct vt_evidence *e) {
    return waiting(e->site);
}

static double saves(const struct vt_evidence *e) {
    double sum = 0;
    VT_EACH(site, e->process, KEY_sites)
        sum += vt_is_on(site, e->device) ? waiting(site) : 0;
    return sum;
}

static const char *say(const struct vt_evidence *e) {
    const json_t *collected = json_object_get(e->site, KEY_collected);
    int64_t bursts = vt_int(collected, KEY_bursts);
    return vt_format(
        "A reference cycle keeps the tensors of %s until Python's garbage collector comes: it "
        "freed "
        "%lld of them in %lld burst%s %s. Break the cycle (an object that holds its own "
        "method, a closure or an exception) with weakref or del, to save %s.%s",
        vt_evidence_place(e), (long long)vt_int(collected, KEY_blocks), (long long)bursts,
        bursts > 1 ? "s of up to" : " of", vt_size(vt_real(collected, KEY_largest_burst)),
        vt_size(saves(e)),
        vt_is(e->site, KEY_allocator, "torch")
            ? " torch.utils.viz._cycles.warn_tensor_cycles() shows its objects."
            : "");
}

const struct vt_rule vt_rule_reference_cycle = {.name = "reference_cycle",
                                                .score = score,
                                                .say = say,
                                                .saves = saves,
                                                .least_mib = 8,
                                                .least_share = 0.01};
