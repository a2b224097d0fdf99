/* The tables of the text report. */
#include <utlist.h>

#include "base/text.h"
#include "view/parts.h"

enum { CALLS_WIDTH = 42, OWNER_WIDTH = 16, LINE_WIDTH = 24 };

/* What a wide terminal has beyond the usual screen. */
static int spare_width(void) {
    return VT_MAX(vt_screen_width() - VT_SCREEN_WIDTH - 16, 0);
}

static const char *share(double bytes, double whole) {
    if (whole <= 0)
        return "";
    return bytes > 0 && bytes < whole / 200 ? "<1%" : vt_format("%.0f%%", 100 * bytes / whole);
}

static const char *size_of(const struct vt_row *row) {
    if (row->unknown && row->bytes == 0)
        return "unknown";
    return vt_format("%s%s", row->unknown ? ">" : row->estimate ? "~" : "", vt_size(row->bytes));
}

/* The folders go first when it is too long: the name and the line matter most. */
static const char *line_of(const struct vt_row *row) {
    const char *line = vt_frame_line(vt_headline_frame(row->process, row->site));
    return vt_width(line) > LINE_WIDTH + spare_width() / 2 ? vt_basename(line) : line;
}

void vt_add_stack(struct vt_table *table, const json_t *process, const json_t *item) {
    VT_EACH(index, item, "stack") {
        const json_t *frame =
            json_array_get(json_object_get(process, "frames"), (size_t)json_integer_value(index));
        const char *where = vt_frame_line(frame);
        if (!*where && vt_known(frame, "function"))
            where = vt_or(vt_string(frame, "module"), "");
        vt_table_line(table, vt_format("%12s %s%s%s%s",
                                       frame == vt_headline_frame(process, item) ? ">" : "",
                                       vt_shorten(vt_frame_name(frame), 120), *where ? "  " : "",
                                       where, vt_flag(frame, "inlined") ? " (inlined)" : ""));
    }
    if (vt_flag(item, "stack_cut"))
        vt_table_line(table, vt_format("%12s (deeper frames were not kept)", ""));
}

static const char *counted(const struct vt_row *row) {
    enum vt_kind kind = vt_kind_of(row->site);
    int64_t count = vt_kind_asked(kind) || kind == VT_CONTEXT ? row->calls : row->processes;
    /* Of many calls in turn only some hold the bytes, and a count would suggest that all do. */
    if (vt_kind_asked(kind) && row->total != row->bytes)
        count = 1;
    return count > 1 ? vt_format("%s x%lld", vt_or(row->kind, "several"), (long long)count)
                     : vt_or(row->kind, "several");
}

static void add_rows(const struct vt_view *view, struct vt_table *table, struct vt_rows rows,
                     double whole, bool tensors) {
    bool by_site = view->options.by == VT_BY_SITE;
    size_t shown = rows.count == view->top + 1 && !view->options.top
                       ? rows.count
                       : VT_MIN(rows.count, view->top);
    for (size_t i = 0; i < shown; i++) {
        const struct vt_row *row = rows.rows[i];
        const char *part = row->unknown ? "" : share(row->bytes, whole);
        const char *calls = by_site || tensors ? vt_row_text(row, CALLS_WIDTH + spare_width() / 2)
                                               : NULL;
        const char *owner = vt_shorten(vt_or(row->owner, "several"), OWNER_WIDTH);
        if (tensors)
            VT_ROW(table, size_of(row), part, vt_size(row->total),
                   vt_format("%lld", (long long)row->calls), calls, line_of(row));
        else if (by_site)
            VT_ROW(table, size_of(row), part, counted(row), owner, calls, line_of(row));
        else
            VT_ROW(table, size_of(row), part, vt_or(row->kind, "several"), owner);
        vt_table_style(table, 0, VT_BOLD);
        vt_table_style(table, 2, tensors ? VT_PLAIN : vt_kind_style(row->kind));
        if (view->options.stacks)
            vt_add_stack(table, row->process, row->site);
    }
    double rest = 0;
    for (size_t i = shown; i < rows.count; i++)
        rest += rows.rows[i]->bytes;
    if (shown == rows.count)
        return;
    const char *more = vt_format("%zu more row%s (--top N)", rows.count - shown,
                                 vt_plural((int64_t)(rows.count - shown)));
    if (tensors)
        VT_ROW(table, vt_size(rest), share(rest, whole), "", "", more);
    else
        VT_ROW(table, vt_size(rest), share(rest, whole), more);
}

static struct vt_table site_table(const struct vt_view *view, const char *heading) {
    struct vt_table table = {.alignment = "rrllll"};
    VT_ROW(&table, heading, "share", "what", "who",
           view->options.by == VT_BY_SITE ? "where" : NULL);
    vt_table_style(&table, -1, VT_DIM);
    return table;
}

void vt_show_footprint(const struct vt_view *view, const struct vt_group *group) {
    double peak = vt_group_figure(group, "peak", "footprint");
    struct vt_table table = site_table(view, "at peak");
    add_rows(view, &table, vt_rows(group, VT_SUM_KINDS, "at_peak", view->options.by), peak, false);
    double unexplained = vt_group_figure(group, "peak", "unexplained");
    if (vt_group_knows(group, "peak", "unexplained"))
        VT_ROW(&table, vt_size(unexplained), share(unexplained, peak), "unexplained");
    else
        VT_ROW(&table, "unknown", "", "unexplained");
    fputc('\n', view->out);
    vt_table_print(view->out, &table);
}

void vt_show_tensors(const struct vt_view *view, const struct vt_group *group) {
    struct vt_rows rows = vt_rows(group, VT_KIND_BIT(VT_TENSORS), "at_peak", VT_BY_SITE);
    if (!rows.count)
        return;
    struct vt_table table = {.alignment = "rrrrll"};
    VT_ROW(&table, "tensors", "share", "cumulative", "calls", "where, at the tensors' peak");
    vt_table_style(&table, -1, VT_DIM);
    add_rows(view, &table, rows, rows.bytes, true);
    fputc('\n', view->out);
    vt_table_print(view->out, &table);
}

void vt_show_leaks(const struct vt_view *view, const struct vt_group *group) {
    bool known = true;
    const struct vt_member *member;
    DL_FOREACH(group->members, member)
        VT_EACH(site, member->process, "sites")
            known &= vt_known(site, "leaked");
    if (!known)
        vt_paragraph(view->out, "Leaks are unknown, for there was no normal end. These blocks were "
                                "live at the last moment:");
    unsigned kinds = VT_ASKED_KINDS | VT_KIND_BIT(VT_TENSORS);
    struct vt_rows rows = vt_rows(group, kinds, known ? "leaked" : "current", view->options.by);
    if (known)
        vt_paragraph(view->out, rows.count ? "Asked for and never freed:" : "Nothing leaked.");
    if (!rows.count)
        return;
    /* Tensors lie inside allocated blocks, so shares of the sum would count them twice. */
    double whole =
        vt_rows(group, VT_KIND_BIT(VT_TENSORS), known ? "leaked" : "current", VT_BY_KIND).count
            ? 0
            : rows.bytes;
    struct vt_table table = site_table(view, known ? "leaked" : "live");
    add_rows(view, &table, rows, whole, false);
    fputc('\n', view->out);
    vt_table_print(view->out, &table);
}

struct phase_row {
    const char *name;
    size_t order;
    double calls, peak[2], growth[2]; /* of the footprint, and of tensors */
};

static int by_peak(const void *left, const void *right) {
    const struct phase_row *a = left, *b = right;
    int which = a->peak[1] != b->peak[1];
    if (a->peak[which] != b->peak[which])
        return a->peak[which] < b->peak[which] ? 1 : -1;
    return a->order < b->order ? -1 : 1;
}

static size_t gather_phases(const struct vt_group *group, struct phase_row **rows) {
    static const char *const figures[] = {"footprint", "tensors"};
    size_t count = 0;
    const struct vt_member *member;
    DL_FOREACH(group->members, member)
        count += vt_length(member->process, "phases");
    *rows = vt_keep(count * sizeof **rows);
    count = 0;
    json_t *indexes = json_object();
    DL_FOREACH(group->members, member) {
        VT_EACH(phase, member->process, "phases") {
            VT_EACH(use, phase, "devices") {
                const char *name = vt_string(phase, "name");
                if (!vt_is_on(use, member->device))
                    continue;
                if (!vt_known(indexes, name))
                    vt_set(indexes, name, json_integer((json_int_t)count++));
                struct phase_row *row = &(*rows)[vt_int(indexes, name)];
                row->name = name;
                row->order = (size_t)vt_int(indexes, name);
                row->calls += vt_real(phase, "calls");
                for (int i = 0; i < 2; i++) {
                    row->peak[i] += vt_figure(use, "peak", figures[i]);
                    row->growth[i] += vt_figure(use, "growth", figures[i]);
                }
            }
        }
    }
    json_decref(indexes);
    qsort(*rows, count, sizeof **rows, by_peak);
    return count;
}

void vt_show_phases(const struct vt_view *view, const struct vt_group *group) {
    struct phase_row *rows;
    size_t count = gather_phases(group, &rows);
    bool on_gpu = group->members->device, tensors = vt_group_figure(group, "max", "tensors") > 0;
    if (!count || (!on_gpu && !tensors))
        return;
    struct vt_table table = {.alignment = "lrrrrr"};
    const char *peak = on_gpu ? "peak" : "tensors' peak";
    bool both = on_gpu && tensors;
    VT_ROW(&table, "phase", "calls", peak, "net growth", both ? "tensors' peak" : NULL,
           both ? "net growth" : NULL);
    vt_table_style(&table, -1, VT_DIM);
    size_t shown = VT_MIN(count, view->options.top ? view->top : 4);
    for (const struct phase_row *row = rows; row < rows + shown; row++)
        VT_ROW(&table, vt_shorten(vt_printable(row->name), 36), vt_format("%.0f", row->calls),
               vt_size(row->peak[!on_gpu]), vt_signed_size(row->growth[!on_gpu]),
               both ? vt_size(row->peak[1]) : NULL, both ? vt_signed_size(row->growth[1]) : NULL);
    if (shown < count)
        VT_ROW(&table, vt_format("%zu more (--top N)", count - shown));
    fputc('\n', view->out);
    vt_table_print(view->out, &table);
}
