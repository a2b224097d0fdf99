#include "diagnose/leaks.h"

#include <fnmatch.h>

#include "base/text.h"
#include "diagnose/rule.h"

bool vt_is_pool(const json_t *site) {
    enum vt_kind kind = vt_kind_of(site);
    return vt_known(site, KEY_pool) ||
           (vt_kind_asked(kind) && kind != VT_TENSORS && vt_is(site, KEY_owner, "PyTorch"));
}

int64_t vt_leaked(const json_t *site) {
    enum vt_kind kind = vt_kind_of(site);
    bool counts = kind == VT_ALLOCATED || kind == VT_MANAGED || kind == VT_PINNED;
    return counts && !vt_is_pool(site) ? vt_int(site, KEY_leaked) : 0;
}

void vt_settle_process_leaks(json_t *process) {
    VT_EACH(site, process, KEY_sites) {
        if (!vt_int(site, KEY_leaked) || vt_leaked(site))
            continue;
        vt_set(vt_edit(process, KEY_sites, site_index), KEY_leaked, json_integer(0));
    }
}

void vt_settle_leaks(json_t *report) {
    VT_EACH(process, report, KEY_processes)
        vt_settle_process_leaks(process);
}

static bool frame_matches(const json_t *frame, const char *pattern) {
    static const char *const keys[] = {KEY_function, KEY_file, KEY_module};
    for (size_t i = 0; i < VT_COUNT(keys); i++)
        if (vt_known(frame, keys[i]) && !fnmatch(pattern, vt_string(frame, keys[i]), 0))
            return true;
    return false;
}

static bool site_matches(const json_t *process, const json_t *site, const char *const *patterns) {
    const json_t *frames = json_object_get(process, KEY_frames);
    VT_EACH(index, site, KEY_stack)
        for (const char *const *pattern = patterns; *pattern; pattern++)
            if (frame_matches(json_array_get(frames, (size_t)json_integer_value(index)), *pattern))
                return true;
    return false;
}

static void drop_leak_advice(json_t *process) {
    json_t *all = json_object_get(process, KEY_advice),
           *sites = json_object_get(process, KEY_sites);
    for (size_t i = json_array_size(all); i--;) {
        const json_t *advice = json_array_get(all, i);
        bool about_leaks = vt_is(advice, KEY_rule, "only_grows") ||
                           vt_is(advice, KEY_rule, "kept_graph") ||
                           vt_is(advice, KEY_rule, "reference_cycle");
        if (about_leaks && vt_known(advice, KEY_site) &&
            vt_flag(json_array_get(sites, (size_t)vt_int(advice, KEY_site)), KEY_suppressed))
            json_array_remove(all, i);
    }
}

static void suppress(json_t *process, const char *const *patterns) {
    const json_t *before = json_object_get(process, KEY_suppressed);
    json_int_t sites = vt_int(before, KEY_sites), growth = vt_int(before, KEY_growth),
               leaked = vt_int(before, KEY_leaked);
    VT_EACH(site, process, KEY_sites) {
        bool leaks = vt_leaked(site) || vt_flag(site, KEY_only_grows) ||
                     vt_known(site, KEY_growth) || vt_known(site, KEY_collected);
        if (!leaks || !site_matches(process, site, patterns))
            continue;
        sites++;
        growth += vt_grown(site);
        leaked += vt_leaked(site);
        json_t *own = vt_edit(process, KEY_sites, site_index);
        json_object_del(own, KEY_growth);
        json_object_del(own, KEY_only_grows);
        json_object_del(own, KEY_collected);
        vt_set(own, KEY_leaked, vt_json_known(vt_known(own, KEY_leaked), 0));
        vt_set(own, KEY_suppressed, json_true());
    }
    if (!sites)
        return;
    vt_set(process, KEY_suppressed,
           json_pack("{sI sI sI}", KEY_sites, sites, KEY_growth, growth, KEY_leaked, leaked));
    drop_leak_advice(process);
}

void vt_suppress(json_t *report, const char *const *patterns) {
    VT_EACH(process, report, KEY_processes)
        suppress(process, patterns);
}

const char *vt_suppressed_text(const json_t *report) {
    int64_t sites = 0;
    double growth = 0, leaked = 0;
    VT_EACH(process, report, KEY_processes) {
        sites += vt_int(json_object_get(process, KEY_suppressed), KEY_sites);
        growth += vt_figure(process, KEY_suppressed, KEY_growth);
        leaked += vt_figure(process, KEY_suppressed, KEY_leaked);
    }
    if (!sites)
        return NULL;
    return vt_format("Suppressed: %lld site%s, with %s of growth and %s never freed.",
                     (long long)sites, vt_plural(sites), vt_size(growth), vt_size(leaked));
}
