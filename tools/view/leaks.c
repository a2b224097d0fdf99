#include "view/leaks.h"

#include <utlist.h>

#include "base/text.h"
#include "diagnose/growing.h"
#include "diagnose/growth.h"
#include "diagnose/leaks.h"
#include "report/ending.h"
#include "report/timeline.h"

enum { SUMMARY_ROWS = 2, WHERE_WIDTH = 40 };

/* Beyond a year, the time until the GPU is full says nothing. */
#define FORESEEN_SECONDS (365 * 86400.0)

static double grown(const json_t *process, const json_t *site, const void *unused) {
    (void)process, (void)unused;
    return (double)vt_grown(site);
}

static double leaked(const json_t *process, const json_t *site, const void *unused) {
    (void)process, (void)unused;
    return (double)vt_leaked(site);
}

static double leaked_once(const json_t *process, const json_t *site, const void *unused) {
    return vt_grown(site) ? 0 : leaked(process, site, unused);
}

static double live_once(const json_t *process, const json_t *site, const void *unused) {
    (void)process, (void)unused;
    bool counts = vt_kind_asked(vt_kind_of(site)) && !vt_is_pool(site) && !vt_grown(site) &&
                  !vt_flag(site, KEY_suppressed);
    return counts ? vt_real(site, KEY_current) : 0;
}

static struct vt_gain gain_of(const struct vt_row *row) {
    struct vt_gain gain = {0};
    for (const struct vt_part *part = row->parts; part; part = part->next)
        vt_gain_add(&gain, part->site);
    return gain;
}

static int members_with(const struct vt_group *group, const char *flag) {
    int count = 0;
    const struct vt_member *member;
    DL_FOREACH(group->members, member)
        count += vt_flag(member->process, flag);
    return count;
}

/* Processes that share a GPU fill it together. */
static const char *when_full(const struct vt_group *group) {
    double all = vt_group_figure(group, KEY_peak, KEY_footprint), pace = 0;
    const struct vt_member *member;
    DL_FOREACH(group->members, member) {
        VT_EACH(failure, member->process, KEY_failures)
            if (vt_flag(failure, KEY_fatal))
                return NULL; /* it is full already */
        double own = vt_figure(member->device, KEY_peak, KEY_footprint);
        double seconds = vt_seconds_until_full(member->process, member->device, all - own);
        pace += seconds < 0 ? 0 : 1 / VT_MAX(seconds, 1e-6);
    }
    if (pace < 1 / FORESEEN_SECONDS)
        return NULL;
    if (pace > 1)
        return "At this rate the GPU is full within a second.";
    double days = 1 / pace / 86400;
    return vt_format("At this rate the GPU is full in %s.",
                     days > 3 ? vt_format("%.0f days", days) : vt_duration(1e6 / pace));
}

static const char *place_of(const struct vt_row *row) {
    const char *line = vt_row_line(row);
    return vt_format("%s%s", vt_row_text(row, 60), *line ? vt_format(" (%s)", line) : "");
}

/* "+800.0 MiB (tensors) at f (a.py:3): 200 blocks, 4.0 MiB a cycle, 1.0 MiB a second" */
static const char *growth_text(const struct vt_row *row) {
    struct vt_gain gain = gain_of(row);
    const char *unit = vt_kind_asked(vt_kind_of(row->site)) ? "blocks" : "calls";
    return vt_format(
        "%s (%s) at %s: %s%s%s%s", vt_signed_size(gain.bytes), vt_or(row->kind, "several kinds"),
        place_of(row), gain.blocks > 0 ? vt_format("%.0f %s, ", gain.blocks, unit) : "",
        gain.without_rhythm ? "" : vt_format("%s, ", vt_pace_text(gain)),
        vt_rate_text(gain.per_second),
        gain.rounding > 0 ? vt_format("; their pages take %s", vt_size(gain.bytes + gain.rounding))
                          : "");
}

void vt_show_growth(const struct vt_view *view, const struct vt_group *group) {
    struct vt_rows rows = vt_measured_rows(group, grown, NULL, VT_BY_SITE);
    size_t shown = VT_MIN(rows.count, rows.count > SUMMARY_ROWS ? (size_t)1 : rows.count);
    for (size_t i = 0; i < shown; i++) {
        const char *text = vt_format("Growing: %s.", growth_text(rows.rows[i]));
        if (shown < rows.count)
            text = vt_format("Growing: %s in %zu rows (--leaks lists them). The most is %s.",
                             vt_signed_size(rows.bytes), rows.count, growth_text(rows.rows[i]));
        if (i + 1 == shown && when_full(group))
            text = vt_format("%s %s", text, when_full(group));
        vt_styled_paragraph(view->out, VT_YELLOW, text);
    }
}

struct vt_growth_lines vt_growth_in_brief(const struct vt_group *group) {
    struct vt_rows rows = vt_measured_rows(group, grown, NULL, VT_BY_SITE);
    if (!rows.count)
        return (struct vt_growth_lines){0};
    const struct vt_row *row = rows.rows[0];
    struct vt_gain gain = gain_of(row);
    const char *more = rows.count > 1 ? vt_format(", and %zu more", rows.count - 1) : "";
    return (struct vt_growth_lines){vt_format("rising floor: %s, %s, at %s (%s)%s",
                                              vt_signed_size(gain.bytes),
                                              vt_rate_text(gain.per_second), vt_row_text(row, 32),
                                              vt_basename(vt_row_line(row)), more),
                                    when_full(group)};
}

void vt_show_leaked(const struct vt_view *view, const struct vt_group *group) {
    int unfinished = group->count - members_with(group, KEY_complete);
    struct vt_rows rows = vt_measured_rows(group, leaked, NULL, VT_BY_SITE);
    bool grows = vt_measured_rows(group, grown, NULL, VT_BY_KIND).count;
    const char *unknown = grows ? "other leaks are unknown" : "leaks are unknown";
    if (unfinished && !group->members->device)
        return; /* the lines about the GPU have said it */
    if (unfinished && group->count == 1)
        vt_paragraph(view->out, vt_format("The process %s, so %s.",
                                          vt_ending_in_full(group->members->process), unknown));
    else if (unfinished)
        vt_paragraph(view->out, vt_format("%d of the processes %s, so %s.", unfinished,
                                          members_with(group, KEY_running) < unfinished
                                              ? "had not run their exit handlers"
                                          : unfinished == 1 ? "was still running"
                                                            : "were still running",
                                          unknown));
    else if (rows.bytes > 0)
        vt_paragraph(view->out, vt_format("Leaked: %s%s, %sat %s%s.", vt_size(rows.bytes),
                                          group->members->device ? "" : " of pinned host memory",
                                          rows.count > 1 ? "the most " : "", place_of(rows.rows[0]),
                                          rows.count > 1 ? "; --leaks lists all" : ""));
}

void vt_show_suppressed(const struct vt_view *view) {
    if (vt_suppressed_text(view->report))
        vt_paragraph(view->out, vt_suppressed_text(view->report));
}

static const char *name_of(const struct vt_view *view, const struct vt_row *row) {
    if (view->options.by == VT_BY_OWNER || view->options.by == VT_BY_KIND)
        return vt_or(row->owner, "several");
    return view->options.by == VT_BY_SITE ? vt_row_text(row, WHERE_WIDTH)
                                          : vt_or(row->name, "none");
}

static void show_growth_table(const struct vt_view *view, const struct vt_group *group,
                              struct vt_rows rows) {
    bool by_site = view->options.by == VT_BY_SITE;
    struct vt_table table = {.alignment = "rrrrlll"};
    VT_ROW(&table, "gained", "blocks", "a cycle", "a second", "what",
           by_site ? "where" : vt_by_name(view->options.by));
    vt_table_style(&table, -1, VT_DIM);
    for (size_t i = 0; i < VT_MIN(rows.count, view->top); i++) {
        const struct vt_row *row = rows.rows[i];
        struct vt_gain gain = gain_of(row);
        VT_ROW(&table, vt_signed_size(gain.bytes),
               gain.blocks > 0 ? vt_format("%.0f", gain.blocks) : "",
               gain.without_rhythm ? "" : vt_size(gain.per_cycle), vt_size(gain.per_second),
               vt_or(row->kind, "several"), name_of(view, row),
               by_site ? vt_basename(vt_row_line(row)) : "");
        vt_table_style(&table, 0, VT_BOLD);
        vt_table_style(&table, 4, vt_kind_style(row->kind));
        if (view->options.stacks)
            vt_add_stack(&table, row->process, row->site);
    }
    if (rows.count > view->top)
        vt_table_line(&table, vt_format("  and %zu more (--top N)", rows.count - view->top));
    vt_styled_paragraph(view->out, VT_BOLD,
                        vt_format("Growing: %s after the warm-up.%s%s", vt_signed_size(rows.bytes),
                                  when_full(group) ? " " : "", vt_or(when_full(group), "")));
    fputc('\n', view->out);
    vt_table_print(view->out, &table);
    fputc('\n', view->out);
}

static void show_live(const struct vt_view *view, const struct vt_group *group, bool grows) {
    struct vt_rows rows = vt_measured_rows(group, live_once, NULL, view->options.by);
    vt_paragraph(view->out, vt_format("%s are unknown, for there was no normal end.%s",
                                      grows ? "Other leaks" : "Leaks",
                                      !rows.count ? ""
                                      : grows     ? " These blocks were live at the last moment, "
                                                    "and did not grow:"
                                                  : " These blocks were live at the last moment:"));
    if (rows.count)
        vt_show_rows(view, rows, "live", rows.bytes);
}

static void show_never_freed(const struct vt_view *view, const struct vt_group *group, bool grows) {
    struct vt_rows rows = vt_measured_rows(group, leaked_once, NULL, view->options.by);
    double all = vt_measured_rows(group, leaked, NULL, VT_BY_KIND).bytes;
    if (all <= 0)
        vt_paragraph(view->out, grows ? "Nothing else leaked." : "Nothing leaked.");
    else if (!grows)
        vt_paragraph(view->out, vt_format("Asked for and never freed: %s.", vt_size(all)));
    else if (!rows.count)
        vt_paragraph(view->out,
                     vt_format("Asked for and never freed: %s, all of it there.", vt_size(all)));
    else
        vt_paragraph(view->out,
                     vt_format("Asked for and never freed: %s. Of that, %s does not grow:",
                               vt_size(all), vt_size(rows.bytes)));
    if (rows.count)
        vt_show_rows(view, rows, KEY_leaked, rows.bytes);
}

void vt_show_leaks(const struct vt_view *view, const struct vt_group *group) {
    struct vt_rows growing = vt_measured_rows(group, grown, NULL, view->options.by);
    bool ended = true, watched = true;
    const struct vt_member *member;
    DL_FOREACH(group->members, member) {
        watched &= vt_growth_is_known(member->process);
        VT_EACH(site, member->process, KEY_sites)
            ended &= vt_known(site, KEY_leaked);
    }
    if (growing.count)
        show_growth_table(view, group, growing);
    else
        vt_paragraph(view->out, watched ? "Nothing grows." : "Growth is unknown in this report.");
    (ended ? show_never_freed : show_live)(view, group, growing.count > 0);
}
