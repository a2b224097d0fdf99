#include "diagnose/growing.h"

#include "base/text.h"
#include "diagnose/leaks.h"

void vt_gain_add(struct vt_gain *gain, const json_t *site) {
    const json_t *growth = json_object_get(site, KEY_growth);
    if (!vt_grown(site))
        return;
    gain->bytes += vt_real(growth, KEY_bytes);
    gain->blocks += vt_real(growth, KEY_blocks);
    gain->rounding += vt_real(growth, KEY_rounding);
    gain->per_second += vt_real(growth, KEY_per_second);
    gain->per_cycle += vt_real(growth, KEY_per_cycle);
    gain->without_rhythm |= !vt_int(growth, KEY_per_cycle);
}

const char *vt_rate_text(double per_second) {
    return per_second >= 1024 ? vt_format("%s a second", vt_size(per_second))
                              : vt_format("%s an hour", vt_size(per_second * 3600));
}

const char *vt_pace_text(struct vt_gain gain) {
    return gain.without_rhythm ? vt_rate_text(gain.per_second)
                               : vt_format("%s a cycle", vt_size(gain.per_cycle));
}

/* A program that collects after every step has nothing piling up. One burst is also what dropping
 * a model or a cache gives, so it counts only if the site grew until then. */
bool vt_waits_for_collector(const json_t *site) {
    const json_t *collected = json_object_get(site, KEY_collected);
    double bursts = vt_real(collected, KEY_bursts);
    bool is_state =
        vt_is(site, KEY_category, "parameters") || vt_is(site, KEY_category, "optimizer");
    return bursts > 0 && vt_real(collected, KEY_cycles) >= 3 * bursts &&
           vt_real(collected, KEY_largest_burst) >= 3 * vt_real(site, KEY_largest) &&
           vt_real(collected, KEY_largest_burst) >= vt_real(site, KEY_peak) / 2 &&
           (vt_grown(site) || (bursts > 1 && !is_state));
}

bool vt_keeps_activations(const json_t *site) {
    return vt_grown(site) && vt_is(site, KEY_category, "activations") &&
           !vt_waits_for_collector(site);
}

/* Sites are listed in the order of their first calls, so inputs come before their activations. */
bool vt_is_in_kept_graph(const json_t *process, const json_t *site) {
    if (!vt_grown(site) || vt_kind_of(site) != VT_TENSORS || vt_waits_for_collector(site))
        return false;
    bool passed = false;
    VT_EACH(later, process, KEY_sites) {
        passed |= later == site;
        if (passed && vt_keeps_activations(later) && vt_is_on(later, vt_device_of(process, site)))
            return true;
    }
    return false;
}
