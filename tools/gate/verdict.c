#include "gate/verdict.h"

#include "diagnose/leaks.h"
#include "gate/baseline.h"
#include "gate/blind.h"
#include "report/ending.h"
#include "report/match.h"
#include "report/setup.h"

enum { SITES_NAMED = 20 };

static int64_t rise(const json_t *site) {
    return vt_int(site, KEY_value) - vt_int(site, KEY_baseline);
}

static int by_rise(const void *left, const void *right) {
    const json_t *a = *(json_t *const *)left, *b = *(json_t *const *)right;
    if (rise(a) != rise(b))
        return rise(a) < rise(b) ? 1 : -1;
    return strcmp(vt_string(a, KEY_where), vt_string(b, KEY_where));
}

/* Returns the rows that are larger than in `before`, which may be NULL, by how much. */
static json_t *risen_rows(json_t *before, json_t *now) {
    json_t *rows = vt_match_rows(before, now), *named = json_array();
    json_t **ranked = vt_keep(json_array_size(rows) * sizeof(json_t *));
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (rise(json_array_get(rows, i)) > 0)
            ranked[count++] = json_array_get(rows, i);
    qsort(ranked, count, sizeof(json_t *), by_rise);
    for (size_t i = 0; i < VT_MIN(count, (size_t)SITES_NAMED); i++) {
        json_object_del(ranked[i], KEY_before);
        json_object_del(ranked[i], KEY_now);
        vt_set(ranked[i], KEY_baseline, vt_json_known(before, vt_int(ranked[i], KEY_baseline)));
        json_array_append(named, ranked[i]);
    }
    json_decref(rows);
    return named;
}

/* Names the rows that grew. If none did, and more of them now coincide, it names the largest. */
static void name_sites(json_t *check, const json_t *report, enum vt_gate gate, json_t *before) {
    json_t *sites = vt_gate_sites(report, gate, false);
    vt_set(check, KEY_sites, risen_rows(before, sites));
    if (before && !vt_length(check, KEY_sites))
        vt_set(check, KEY_sites, risen_rows(NULL, sites));
    json_decref(sites);
}

static const char *open_question(struct vt_gate_figure figure, const char *name) {
    const char *most =
        figure.at_most < INT64_MAX
            ? vt_format(" and at most %s", vt_gate_text(name, (double)figure.at_most))
            : "";
    return vt_format("is at least %s%s, because %s", vt_gate_text(name, (double)figure.value), most,
                     figure.bound);
}

/* `before` is the baseline's figure, or NULL for a budget. `limit` is negative if it is unknown. */
static void add_check(json_t *verdict, const json_t *report, enum vt_gate gate, int64_t limit,
                      const json_t *before, const char *doubt) {
    struct vt_gate_figure figure = vt_gate_figure(report, gate);
    doubt = vt_or(figure.unknown, doubt);
    bool over = !doubt && figure.value > limit;
    if (!doubt && !over && figure.at_most > limit)
        doubt = open_question(figure, vt_gate_name(gate));
    const char *result = over ? "over" : "pass";
    json_t *check = json_pack(
        "{ss ss ss so so so so so so s[]}", KEY_figure, vt_gate_name(gate), KEY_against,
        before || limit < 0 ? "baseline" : "budget", KEY_result, doubt ? "unknown" : result,
        KEY_value, vt_json_known(!figure.unknown, figure.value), KEY_limit,
        vt_json_known(limit >= 0, limit), KEY_baseline,
        vt_json_known(before, vt_int(before, KEY_value)), KEY_reason,
        vt_json_text(doubt ? vt_format("%s %s", vt_gate_name(gate), doubt) : NULL), KEY_process,
        vt_json_text(figure.process ? vt_process_name(figure.process) : NULL), KEY_device,
        vt_json_known(figure.device, vt_int(figure.device, KEY_ordinal)), KEY_sites);
    if (figure.bound && !figure.unknown) {
        vt_set(check, KEY_is_bound, json_true());
        vt_set(check, KEY_at_most, vt_json_known(figure.at_most < INT64_MAX, figure.at_most));
    }
    if (over)
        name_sites(check, report, gate, json_object_get(before, KEY_sites));
    vt_append(verdict, KEY_checks, check);
}

static void check_budgets(json_t *verdict, const json_t *report, const struct vt_limits *limits) {
    int64_t tensors = limits->budgets[VT_GATE_TENSORS];
    bool on_cpu = tensors >= 0 && !vt_gate_figure(report, VT_GATE_CPU_TENSORS).absent;
    for (int gate = 0; gate < VT_GATES; gate++) {
        int64_t budget = gate == VT_GATE_CPU_TENSORS && on_cpu ? tensors : limits->budgets[gate];
        /* Where there is a GPU its tensors must be seen, whatever is known of the CPU's. */
        if (budget < 0 ||
            (gate == VT_GATE_TENSORS && on_cpu && vt_gate_figure(report, VT_GATE_ALLOCATED).absent))
            continue;
        add_check(verdict, report, gate, budget, NULL, NULL);
    }
}

static unsigned default_gates(const json_t *baseline) {
    static const enum vt_gate usual[] = {VT_GATE_ALLOCATED, VT_GATE_TENSORS, VT_GATE_CPU_TENSORS};
    unsigned gates = 0;
    for (size_t i = 0; i < VT_COUNT(usual); i++)
        gates |= vt_baseline_figure(baseline, usual[i]) ? 1U << usual[i] : 0;
    return gates ? gates : 1U << VT_GATE_ALLOCATED;
}

static int64_t with_tolerance(const json_t *before, enum vt_gate gate,
                              const struct vt_limits *limits) {
    long double value = vt_int(before, KEY_value);
    value += value * limits->tolerance_percent / 100 +
             (gate == VT_GATE_CONTEXTS ? 0 : limits->tolerance);
    return value < 9e18L ? (int64_t)value : INT64_MAX;
}

static void check_baseline(json_t *verdict, const json_t *report, const struct vt_limits *limits) {
    unsigned gates = limits->compared ? limits->compared : default_gates(limits->baseline);
    json_t *setup = vt_setup_json(report);
    const char *difference =
        vt_setup_difference(json_object_get(limits->baseline, KEY_setup), setup);
    json_decref(setup);
    /* A baseline that saw no GPU says nothing of a run that has one. */
    if (!limits->compared && !vt_gate_figure(report, VT_GATE_ALLOCATED).absent)
        gates |= 1U << VT_GATE_ALLOCATED;
    for (int gate = 0; gate < VT_GATES; gate++) {
        if (!(gates & 1U << gate))
            continue;
        const json_t *before = vt_baseline_figure(limits->baseline, gate);
        const char *doubt = before ? NULL : "is unknown in the baseline";
        if (before && difference && vt_gate_measured(gate))
            doubt = vt_format("is measured, and cannot be compared: %s", difference);
        add_check(verdict, report, gate, before ? with_tolerance(before, gate, limits) : -1, before,
                  doubt);
    }
}

json_t *vt_judge(const json_t *report, const struct vt_limits *limits) {
    json_t *verdict =
        json_pack("{ss si sn so s[]}", KEY_format, "vramtrack-check", KEY_version, 1, KEY_result,
                  KEY_reasons, vt_blind_reasons(report, limits->allowed), KEY_checks);
    if (vt_suppressed_text(report))
        vt_set(verdict, KEY_suppressed, vt_json_text(vt_suppressed_text(report)));
    check_budgets(verdict, report, limits);
    if (limits->baseline)
        check_baseline(verdict, report, limits);
    bool blind = vt_length(verdict, KEY_reasons), over = false, unknown = blind;
    VT_EACH(check, verdict, KEY_checks) {
        /* A part of a run can show that a limit was passed, but never that it was kept. */
        if (blind && vt_is(check, KEY_result, "pass"))
            vt_set(check, KEY_result, json_string("unknown"));
        over |= vt_is(check, KEY_result, "over");
        unknown |= vt_is(check, KEY_result, "unknown");
    }
    const char *result = over ? "over" : "pass";
    vt_set(verdict, KEY_result, json_string(unknown ? "unknown" : result));
    return verdict;
}

int vt_verdict_status(const json_t *verdict) {
    if (vt_is(verdict, KEY_result, "pass"))
        return VT_EXIT_OK;
    return vt_is(verdict, KEY_result, "over") ? VT_EXIT_NO : VT_EXIT_CANNOT_JUDGE;
}
