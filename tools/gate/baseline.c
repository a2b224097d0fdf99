#include "gate/baseline.h"

#include "base/files.h"
#include "diagnose/advice.h"
#include "gate/blind.h"
#include "load/load.h"
#include "report/save.h"
#include "report/setup.h"

/* Version 1 lacks the figures after `contexts`, and its sites lack what finds them after a
 * refactor. */
enum { VERSION = 2 };

static json_t *from_report(const json_t *report) {
    json_t *figures = json_object();
    for (int gate = 0; gate < VT_GATES; gate++) {
        struct vt_gate_figure figure = vt_gate_figure(report, gate);
        vt_set(figures, vt_gate_name(gate),
               figure.unknown || figure.bound
                   ? json_null()
                   : json_pack("{sI so}", KEY_value, (json_int_t)figure.value, KEY_sites,
                               vt_gate_sites(report, gate, true)));
    }
    return json_pack("{ss si si so so}", KEY_format, VT_BASELINE_FORMAT, KEY_version, VERSION,
                     KEY_runs, 1, KEY_setup, vt_setup_json(report), KEY_figures, figures);
}

static bool is_sound(json_t *baseline, const char *name) {
    if (vt_int(baseline, KEY_version) > VERSION)
        return vt_error(
            "%s has format version %lld, and this vramtrack reads up to %d: use a newer one", name,
            (long long)vt_int(baseline, KEY_version), VERSION);
    json_t *figures = json_object_get(baseline, KEY_figures);
    if (vt_int(baseline, KEY_version) < 1 || !json_is_object(figures))
        return vt_error("%s is damaged: it lacks its version or its figures", name);
    for (int gate = 0; gate < VT_GATES; gate++) {
        if (gate > VT_GATE_CONTEXTS && vt_int(baseline, KEY_version) == 1)
            vt_set(figures, vt_gate_name(gate), json_null());
        json_t *figure = json_object_get(figures, vt_gate_name(gate));
        json_t *value = json_object_get(figure, KEY_value);

        if (!json_is_null(figure) && (!json_is_integer(value) || json_integer_value(value) < 0))
            return vt_error("%s is damaged: figures.%s has no value from 0 up", name,
                            vt_gate_name(gate));
        if (!json_is_null(figure) && !json_is_object(json_object_get(figure, KEY_sites)))
            vt_set(figure, KEY_sites, json_object());
    }
    return true;
}

/* A run that was not seen whole would set the mark too low, or hide what it lacks. */
static json_t *if_seen_whole(json_t *report, const char *name, const struct vt_reading *reading,
                             int *status) {
    vt_diagnose_report(report);
    if (!vt_apply_suppressions(report, reading))
        return NULL;
    json_t *reasons = vt_blind_reasons(report, reading->allowed), *baseline = NULL;
    for (size_t i = 0; i < json_array_size(reasons); i++)
        vt_error("%s cannot be a baseline: %s", name,
                 json_string_value(json_array_get(reasons, i)));
    if (json_array_size(reasons))
        *status = VT_EXIT_CANNOT_JUDGE;
    else
        baseline = from_report(report);
    json_decref(reasons);
    return baseline;
}

json_t *vt_baseline_load(const char *path, const struct vt_reading *reading, int *status) {
    json_t *report = vt_report_new(), *file = vt_is_folder(path) ? NULL : vt_load_json(path);
    json_t *baseline = NULL;
    *status = VT_EXIT_USAGE;
    if (vt_is(file, KEY_format, VT_BASELINE_FORMAT))
        baseline = is_sound(file, vt_input_name(path)) ? json_incref(file) : NULL;
    else if (file ? vt_merge(report, file, path) : vt_is_folder(path) && vt_load(report, path))
        baseline = if_seen_whole(report, vt_input_name(path), reading, status);
    json_decref(file);
    json_decref(report);
    return baseline;
}

/* A site of version 1 may stand for several of today's, whose keys begin with its own. If both
 * stayed, its bytes would count twice. So the larger stays, and of equals today's. */
static void drop_doubles(json_t *older, json_t *newer) {
    json_t *totals = json_object(), *site;
    const char *key;
    void *next;
    json_object_foreach(newer, key, site) {
        const char *digest = vt_format("%.*s", (int)strcspn(key, "-"), key);
        if (vt_known(site, KEY_functions))
            vt_set(totals, digest,
                   json_real(json_real_value(json_object_get(totals, digest)) +
                             vt_real(site, KEY_value)));
    }
    json_object_foreach_safe(older, next, key,
                             site) if (!vt_known(site, KEY_functions) &&
                                       json_real_value(json_object_get(totals, key)) >=
                                           vt_real(site, KEY_value)) json_object_del(older, key);
    json_object_foreach_safe(newer, next, key, site) {
        const json_t *old = json_object_get(older, vt_format("%.*s", (int)strcspn(key, "-"), key));
        if (old && !vt_known(old, KEY_functions) && vt_known(site, KEY_functions))
            json_object_del(newer, key);
    }
    json_decref(totals);
}

void vt_baseline_merge(json_t *baseline, const json_t *other) {
    bool alike = !vt_setup_difference(json_object_get(baseline, KEY_setup),
                                      json_object_get(other, KEY_setup));
    vt_set(baseline, KEY_version, json_integer(VERSION));
    vt_set(baseline, KEY_runs, json_integer(vt_int(baseline, KEY_runs) + vt_int(other, KEY_runs)));
    for (int gate = 0; gate < VT_GATES; gate++) {
        json_t *ours = vt_baseline_figure(baseline, gate),
               *theirs = vt_baseline_figure(other, gate);
        if (!ours || !theirs || (vt_gate_measured(gate) && !alike)) {
            vt_set(json_object_get(baseline, KEY_figures), vt_gate_name(gate), json_null());
            continue;
        }
        vt_set(ours, KEY_value,
               json_integer(VT_MAX(vt_int(ours, KEY_value), vt_int(theirs, KEY_value))));
        drop_doubles(json_object_get(ours, KEY_sites), json_object_get(theirs, KEY_sites));
        drop_doubles(json_object_get(theirs, KEY_sites), json_object_get(ours, KEY_sites));
        vt_gate_sites_raise(json_object_get(ours, KEY_sites), json_object_get(theirs, KEY_sites));
    }
}

/* A site's line moves with every edit above it, so it is not stored. */
static json_t *stored_site(json_t *site) {
    json_t *stored = json_pack("{sI}", KEY_value, (json_int_t)vt_int(site, KEY_value));
    for (const char **key = vt_sorted_keys(site); *key; key++)
        if (vt_known(site, *key) && !vt_equal(*key, KEY_line) && !vt_equal(*key, KEY_value))
            json_object_set(stored, *key, json_object_get(site, *key));
    return stored;
}

static void sort_sites(json_t *figure) {
    json_t *sites = json_object_get(figure, KEY_sites), *sorted = json_object();
    for (const char **id = vt_sorted_keys(sites); *id; id++)
        vt_set(sorted, *id, stored_site(json_object_get(sites, *id)));
    vt_set(figure, KEY_sites, sorted);
}

void vt_baseline_write(FILE *out, const json_t *baseline) {
    for (int gate = 0; gate < VT_GATES; gate++)
        if (vt_baseline_figure(baseline, gate))
            sort_sites(vt_baseline_figure(baseline, gate));
    vt_write_json(out, baseline);
}
