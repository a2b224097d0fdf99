#include "diagnose/advice.h"

#include "diagnose/leaks.h"
#include "diagnose/oom.h"
#include "diagnose/rule.h"
#include "diagnose/workers.h"

/* Advice is shown in this order, and a rule may give way to one before it. */
// clang-format off
#define RULES(X) \
    X(reference_cycle) X(kept_graph) X(only_grows) \
    X(eager_loading) X(preallocated_pool) X(cupy_pool) X(doubling_arena) X(pool_cache) \
    X(torch_cache) X(stream_caches) X(graph_pools) X(delayed_frees) X(private_pools) \
    X(local_memory) X(rounding)
// clang-format on

#define DECLARE(name) extern const struct vt_rule vt_rule_##name;
#define ROW(name) &vt_rule_##name,
RULES(DECLARE)
static const struct vt_rule *const rules[] = {RULES(ROW)};

static void apply(const struct vt_rule *rule, json_t *process, const json_t *device) {
    struct vt_evidence next = {.process = process, .device = device}, best;
    next.footprint = device ? vt_figure(device, KEY_peak, KEY_footprint)
                            : vt_figure(json_object_get(process, KEY_host), KEY_max, KEY_tensors);
    next.bytes = rule->score(&next);
    best = next;
    json_int_t index = -1;
    VT_EACH(site, process, KEY_sites) {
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
    vt_judge_failures(process);
    for (size_t i = 0; i < VT_COUNT(rules); i++) {
        VT_EACH(device, process, KEY_devices)
            apply(rules[i], process, device);
        apply(rules[i], process, NULL);
    }
}

void vt_diagnose(json_t *process) {
    diagnose(process);
    vt_set(process, KEY_diagnosed, json_true());
}

static bool keeps_stored;

void vt_keep_as_stored(void) {
    keeps_stored = true;
}

void vt_diagnose_report(json_t *report) {
    VT_EACH(process, report, KEY_processes) {
        if (keeps_stored && !vt_flag(process, KEY_diagnosed))
            continue;
        vt_settle_process_leaks(process);
        if (!vt_flag(process, KEY_diagnosed))
            diagnose(process);
    }
    vt_name_neighbours(report);
    vt_diagnose_workers(report);
}
