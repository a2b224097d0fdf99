#include "diagnose/advice.h"

#include "base/text.h"
#include "diagnose/rule.h"

/* PyTorch's segments always only grow; its tensors tell. */
static double grows(const struct vt_evidence *e) {
    bool segments = vt_is(e->site, "owner", "PyTorch") && vt_kind_of(e->site) != VT_TENSORS;
    return vt_flag(e->site, "only_grows") && !segments ? vt_real(e->site, "peak") : 0;
}

static const char *say_grows(const struct vt_evidence *e) {
    bool plans = vt_is(e->site, "owner", "cuFFT");
    return vt_format(
        "%s only grows: %s made %lld allocations there, up to %s, and freed none on the "
        "way. %s",
        vt_evidence_place(e), vt_string(e->site, "owner"), (long long)vt_int(e->site, "calls"),
        vt_size(e->bytes),
        plans ? "Destroy plans, or limit the plan cache (in PyTorch: "
                "torch.backends.cuda.cufft_plan_cache.max_size)."
              : "Look for a missing free, or a list or cache with no limit.");
}

static const struct vt_rule vt_rule_only_grows = {
    .name = "only_grows", .score = grows, .say = say_grows, .least_mib = 16, .least_share = 0.05};

extern const struct vt_rule vt_rule_eager_loading, vt_rule_preallocated_pool, vt_rule_pool_cache,
    vt_rule_torch_cache, vt_rule_local_memory, vt_rule_rounding;

/* Advice is shown in this order. */
static const struct vt_rule *const rules[] = {
    &vt_rule_only_grows,  &vt_rule_eager_loading, &vt_rule_preallocated_pool, &vt_rule_pool_cache,
    &vt_rule_torch_cache, &vt_rule_local_memory,  &vt_rule_rounding,
};

static void apply(const struct vt_rule *rule, json_t *process, const json_t *device) {
    struct vt_evidence next = {.process = process, .device = device}, best;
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
    if (best.bytes > 0 && best.bytes >= rule->least_mib * VT_MIB &&
        best.bytes >= rule->least_share * best.footprint)
        vt_add_advice(process, rule->name, device, index,
                      rule->saves ? rule->saves(&best) : best.bytes, rule->say(&best));
}

static void diagnose(json_t *process) {
    for (size_t i = 0; i < VT_COUNT(rules); i++) {
        VT_EACH(device, process, "devices")
            apply(rules[i], process, device);
        apply(rules[i], process, NULL);
    }
}

void vt_diagnose(json_t *process) {
    diagnose(process);
    vt_set(process, "diagnosed", json_true());
}

void vt_diagnose_report(json_t *report) {
    VT_EACH(process, report, "processes")
        if (!vt_flag(process, "diagnosed"))
            diagnose(process);
}
