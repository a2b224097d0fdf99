#include "diagnose/leaks.h"

#include <fnmatch.h>

#include "base/text.h"
#include "diagnose/rule.h"

bool vt_is_pool(const json_t *site) {
    enum vt_kind kind = vt_kind_of(site);
    return vt_known(site, "pool") ||
           (vt_kind_asked(kind) && kind != VT_TENSORS && vt_is(site, "owner", "PyTorch"));
}

int64_t vt_leaked(const json_t *site) {
    enum vt_kind kind = vt_kind_of(site);
    bool counts = kind == VT_ALLOCATED || kind == VT_MANAGED || kind == VT_PINNED;
    return counts && !vt_is_pool(site) ? vt_int(site, "leaked") : 0;
}

void vt_settle_process_leaks(json_t *process) {
    VT_EACH(site, process, "sites") {
        if (!vt_int(site, "leaked") || vt_leaked(site))
            continue;
        vt_set(vt_edit(process, "sites", site_index), "leaked", json_integer(0));
    }
}

void vt_settle_leaks(json_t *report) {
    VT_EACH(process, report, "processes")
        vt_settle_process_leaks(process);
}

static bool frame_matches(const json_t *frame, const char *pattern) {
    static const char *const keys[] = {"function", "file", "module"};
    for (size_t i = 0; i < VT_COUNT(keys); i++)
        if (vt_known(frame, keys[i]) && !fnmatch(pattern, vt_string(frame, keys[i]), 0))
            return true;
    return false;
}

static bool site_matches(const json_t *process, const json_t *site, const char *const *patterns) {
    const json_t *frames = json_object_get(process, "frames");
    VT_EACH(index, site, "stack")
        for (const char *const *pattern = patterns; *pattern; pattern++)
            if (frame_matches(json_array_get(frames, (size_t)json_integer_value(index)), *pattern))
                return true;
    return false;
}

static void drop_leak_advice(json_t *process) {
    json_t *all = json_object_get(process, "advice"), *sites = json_object_get(process, "sites");
    for (size_t i = json_array_size(all); i--;) {
        const json_t *advice = json_array_get(all, i);
        bool about_leaks = vt_is(advice, "rule", "only_grows") ||
                           vt_is(advice, "rule", "kept_graph") ||
                           vt_is(advice, "rule", "reference_cycle");
        if (about_leaks && vt_known(advice, "site") &&
            vt_flag(json_array_get(sites, (size_t)vt_int(advice, "site")), "suppressed"))
            json_array_remove(all, i);
    }
}

static void suppress(json_t *process, const char *const *patterns) {
    const json_t *before = json_object_get(process, "suppressed");
    json_int_t sites = vt_int(before, "sites"), growth = vt_int(before, "growth"),
               leaked = vt_int(before, "leaked");
    VT_EACH(site, process, "sites") {
        bool leaks = vt_leaked(site) || vt_flag(site, "only_grows") || vt_known(site, "growth") ||
                     vt_known(site, "collected");
        if (!leaks || !site_matches(process, site, patterns))
            continue;
        sites++;
        growth += vt_grown(site);
        leaked += vt_leaked(site);
        json_t *own = vt_edit(process, "sites", site_index);
        json_object_del(own, "growth");
        json_object_del(own, "only_grows");
        json_object_del(own, "collected");
        vt_set(own, "leaked", vt_json_known(vt_known(own, "leaked"), 0));
        vt_set(own, "suppressed", json_true());
    }
    if (!sites)
        return;
    vt_set(process, "suppressed",
           json_pack("{sI sI sI}", "sites", sites, "growth", growth, "leaked", leaked));
    drop_leak_advice(process);
}

void vt_suppress(json_t *report, const char *const *patterns) {
    VT_EACH(process, report, "processes")
        suppress(process, patterns);
}

const char *vt_suppressed_text(const json_t *report) {
    int64_t sites = 0;
    double growth = 0, leaked = 0;
    VT_EACH(process, report, "processes") {
        sites += vt_int(json_object_get(process, "suppressed"), "sites");
        growth += vt_figure(process, "suppressed", "growth");
        leaked += vt_figure(process, "suppressed", "leaked");
    }
    if (!sites)
        return NULL;
    return vt_format("Suppressed: %lld site%s, with %s of growth and %s never freed.",
                     (long long)sites, vt_plural(sites), vt_size(growth), vt_size(leaked));
}
