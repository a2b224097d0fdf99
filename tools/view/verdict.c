#include "view/verdict.h"

#include "base/markup.h"
#include "base/text.h"
#include "gate/figures.h"
#include "view/screen.h"

enum { SITES_SHOWN = 8 };

static const char *title(const json_t *verdict) {
    if (vt_is(verdict, KEY_result, "pass"))
        return "vramtrack check: passed";
    return vt_is(verdict, KEY_result, "over") ? "vramtrack check: over the limit"
                                              : "vramtrack check: cannot judge";
}

static const char *amount(const json_t *check, const json_t *object, const char *key) {
    return vt_known(object, key) ? vt_gate_text(vt_string(check, KEY_figure), vt_real(object, key))
                                 : "unknown";
}

static const char *value_of(const json_t *check) {
    return vt_format("%s%s", vt_flag(check, KEY_is_bound) ? "at least " : "",
                     amount(check, check, KEY_value));
}

static const char *limit_of(const json_t *check) {
    if (!vt_known(check, KEY_baseline) || vt_int(check, KEY_baseline) == vt_int(check, KEY_limit))
        return vt_format("%s (%s)", amount(check, check, KEY_limit), vt_string(check, KEY_against));
    return vt_format("%s (baseline %s)", amount(check, check, KEY_limit),
                     amount(check, check, KEY_baseline));
}

/* "allocated is over by 400.0 MiB in app (pid 12) on GPU 0" */
static const char *excess(const json_t *check) {
    const char *figure = vt_string(check, KEY_figure), *place = "";
    if (vt_known(check, KEY_process))
        place = vt_format(" in %s", vt_string(check, KEY_process));
    if (vt_known(check, KEY_device))
        place = vt_format("%s on GPU %lld", place, (long long)vt_int(check, KEY_device));
    return vt_format(
        "%s is over by %s%s%s", figure, vt_flag(check, KEY_is_bound) ? "at least " : "",
        vt_gate_text(figure, vt_real(check, KEY_value) - vt_real(check, KEY_limit)), place);
}

static bool lists_growth(const json_t *check) {
    return vt_known(json_array_get(json_object_get(check, KEY_sites), 0), KEY_baseline);
}

static const char *introduction(const json_t *check) {
    if (!vt_length(check, KEY_sites))
        return vt_format("%s, and no site holds it.", excess(check));
    return vt_format("%s. %s", excess(check),
                     lists_growth(check) ? "These sites grew:" : "The largest sites:");
}

static const char *growth_of(const json_t *check, const json_t *site) {
    if (!vt_known(site, KEY_baseline))
        return "";
    return vt_format("+%s%s",
                     vt_gate_text(vt_string(check, KEY_figure),
                                  vt_real(site, KEY_value) - vt_real(site, KEY_baseline)),
                     vt_int(site, KEY_baseline) ? "" : " (new)");
}

static void write_sites(FILE *out, const json_t *check) {
    struct vt_table table = {.alignment = "rllll"};
    VT_EACH(site, check, KEY_sites)
        if (site_index < SITES_SHOWN)
            VT_ROW(&table, amount(check, site, KEY_value), growth_of(check, site),
                   vt_shorten(vt_or(vt_string(site, KEY_owner), "?"), 16),
                   vt_shorten(vt_string(site, KEY_where), 48), vt_string(site, KEY_line));
    vt_table_print(out, &table);
}

/* Where the whole run is in doubt, that explains its unknown figures too. */
static json_t *reasons_of(const json_t *verdict) {
    json_t *reasons = json_copy(json_object_get(verdict, KEY_reasons));
    VT_EACH(check, verdict, KEY_checks)
        if (vt_known(check, KEY_reason) && !vt_length(verdict, KEY_reasons))
            json_array_append(reasons, json_object_get(check, KEY_reason));
    return reasons;
}

static void write_reasons(FILE *out, const json_t *verdict, bool markdown) {
    json_t *reasons = reasons_of(verdict);
    for (size_t i = 0; i < json_array_size(reasons); i++) {
        const char *reason = json_string_value(json_array_get(reasons, i));
        if (markdown)
            fprintf(out, "- Reason: %s.\n%s", vt_markdown(reason),
                    i + 1 < json_array_size(reasons) ? "" : "\n");
        else
            vt_paragraph(out, vt_format("Reason: %s.", reason));
    }
    json_decref(reasons);
}

void vt_write_verdict(FILE *out, const json_t *verdict) {
    vt_styled_paragraph(out, vt_is(verdict, KEY_result, "pass") ? VT_GREEN : VT_ALARM,
                        title(verdict));
    write_reasons(out, verdict, false);
    struct vt_table table = {.alignment = "llrl"};
    VT_ROW(&table, "result", "figure", "value", "limit");
    vt_table_style(&table, -1, VT_DIM);
    VT_EACH(check, verdict, KEY_checks)
        VT_ROW(&table, vt_string(check, KEY_result), vt_string(check, KEY_figure), value_of(check),
               limit_of(check));
    fputc('\n', out);
    vt_table_print(out, &table);
    if (vt_known(verdict, KEY_suppressed))
        fprintf(out, "\n%s\n", vt_string(verdict, KEY_suppressed));
    VT_EACH(check, verdict, KEY_checks) {
        if (!vt_is(check, KEY_result, "over"))
            continue;
        fputc('\n', out);
        vt_paragraph(out, introduction(check));
        write_sites(out, check);
    }
}

void vt_write_verdict_markdown(FILE *out, const json_t *verdict) {
    fprintf(out, "### %s\n\n", title(verdict));
    write_reasons(out, verdict, true);
    fputs("| result | figure | value | limit |\n|---|---|--:|---|\n", out);
    VT_EACH(check, verdict, KEY_checks)
        fprintf(out, "| %s | %s | %s | %s |\n", vt_string(check, KEY_result),
                vt_string(check, KEY_figure), value_of(check), limit_of(check));
    if (vt_known(verdict, KEY_suppressed))
        fprintf(out, "\n%s\n", vt_string(verdict, KEY_suppressed));
    VT_EACH(check, verdict, KEY_checks) {
        if (!vt_is(check, KEY_result, "over"))
            continue;
        fprintf(out, "\n%s\n", vt_markdown(introduction(check)));
        if (vt_length(check, KEY_sites))
            fprintf(out, "\n| now | %s | who | where | line |\n|--:|--:|---|---|---|\n",
                    lists_growth(check) ? "growth" : "");
        VT_EACH(site, check, KEY_sites)
            fprintf(out, "| %s | %s | %s | %s | %s |\n", amount(check, site, KEY_value),
                    growth_of(check, site), vt_markdown(vt_or(vt_string(site, KEY_owner), "?")),
                    vt_markdown(vt_string(site, KEY_where)),
                    vt_markdown(vt_or(vt_string(site, KEY_line), "")));
    }
}

static void write_case(FILE *out, const json_t *verdict, const json_t *check) {
    fprintf(out, "    <testcase classname=\"vramtrack\" name=\"%s within the %s\">\n",
            vt_string(check, KEY_figure), vt_string(check, KEY_against));
    if (vt_is(check, KEY_result, "over")) {
        fprintf(out, "      <failure message=\"%s\">%s\n", vt_xml(excess(check)),
                vt_xml(introduction(check)));
        VT_EACH(site, check, KEY_sites)
            fprintf(out, "%s  %s  %s  %s\n", amount(check, site, KEY_value), growth_of(check, site),
                    vt_xml(vt_string(site, KEY_where)),
                    vt_xml(vt_or(vt_string(site, KEY_line), "")));
        fputs("</failure>\n", out);
    } else if (vt_is(check, KEY_result, "unknown")) {
        const char *reason = vt_string(check, KEY_reason);
        VT_EACH(other, verdict, KEY_reasons)
            reason = other_index ? vt_format("%s; %s", reason, json_string_value(other))
                                 : json_string_value(other);
        fprintf(out, "      <error message=\"cannot judge: %s\"/>\n", vt_xml(reason));
    }
    fprintf(out, "      <system-out>%s; limit %s</system-out>\n    </testcase>\n", value_of(check),
            limit_of(check));
}

void vt_write_verdict_junit(FILE *out, const json_t *verdict) {
    int failures = 0, errors = 0;
    VT_EACH(check, verdict, KEY_checks) {
        failures += vt_is(check, KEY_result, "over");
        errors += vt_is(check, KEY_result, "unknown");
    }
    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
            "  <testsuite name=\"vramtrack\" tests=\"%zu\" failures=\"%d\" errors=\"%d\">\n",
            vt_length(verdict, KEY_checks), failures, errors);
    VT_EACH(check, verdict, KEY_checks)
        write_case(out, verdict, check);
    fputs("  </testsuite>\n</testsuites>\n", out);
}
