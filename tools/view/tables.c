/* The tables of sites in the text report. */
#include <utlist.h>

#include "base/text.h"
#include "report/account.h"
#include "view/parts.h"

enum { LEAST_NAME = 30, MOST_NAME = 60, OWNER_WIDTH = 16, TIGHT_OWNER = 13, LINE_WIDTH = 24 };

/* What a wide terminal has beyond the usual screen. */
static int spare_width(void) {
    return VT_MAX(vt_screen_width() - VT_SCREEN_WIDTH - 16, 0);
}

const char *vt_share(double bytes, double whole) {
    if (whole <= 0)
        return "";
    return bytes > 0 && bytes < whole / 200 ? "<1%" : vt_format("%.0f%%", 100 * bytes / whole);
}

/* The folders go first when it is too long: the name and the line matter most. */
static const char *line_of(const struct vt_row *row) {
    const char *line = vt_row_line(row);
    return vt_width(line) > LINE_WIDTH + spare_width() / 2 ? vt_basename(line) : line;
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

/* A table that is being filled. */
struct layout {
    struct vt_table table;
    enum vt_by by;
    double whole;
    bool tensors; /* it has their columns */
    bool owners;  /* its tensors have several */
    bool gains;
    int name_width, owner_width, line_width;
};

static const char *owner_of(const struct layout *layout, const struct vt_row *row) {
    return vt_shorten(vt_printable(vt_or(row->owner, "several")), layout->owner_width);
}

static const char *amount(const struct layout *layout, double bytes) {
    return layout->gains ? vt_signed_size(bytes) : vt_size(bytes);
}

/* Gains and losses cancel, so a share of their sum would mean nothing. */
static const char *share_of(const struct layout *layout, double bytes) {
    return layout->gains ? "" : vt_share(bytes, layout->whole);
}

static const char *size_of(const struct layout *layout, const struct vt_row *row) {
    if (row->unknown && row->bytes == 0)
        return "unknown";
    return vt_format("%s%s",
                     row->unknown    ? ">"
                     : row->estimate ? "~"
                                     : "",
                     amount(layout, row->bytes));
}

static void add_row(struct layout *layout, const struct vt_row *row) {
    const char *part = row->unknown ? "" : share_of(layout, row->bytes);
    const char *line = layout->by == VT_BY_SITE ? line_of(row) : "";
    /* Without a line, the name runs on into that column. */
    const char *name =
        vt_row_name(row, layout->by, layout->name_width + (*line ? 0 : layout->line_width));
    const char *total = vt_size(row->total), *calls = vt_format("%lld", (long long)row->calls);
    if (layout->owners)
        VT_ROW(&layout->table, size_of(layout, row), part, total, calls, owner_of(layout, row),
               name, line);
    else if (layout->tensors)
        VT_ROW(&layout->table, size_of(layout, row), part, total, calls, name, line);
    else if (layout->by == VT_BY_SITE)
        VT_ROW(&layout->table, size_of(layout, row), part, counted(row), owner_of(layout, row),
               name, line);
    else
        VT_ROW(&layout->table, size_of(layout, row), part, vt_or(row->kind, "several"),
               owner_of(layout, row), layout->by > VT_BY_KIND ? name : NULL);
    vt_table_style(&layout->table, 0, VT_BOLD);
    vt_table_style(&layout->table, 2, layout->tensors ? VT_PLAIN : vt_kind_style(row->kind));
}

/* Names get the room that the other columns leave, or all they may need if more was asked for. */
static void share_width(const struct vt_view *view, struct layout *layout, struct vt_row **rows,
                        size_t count) {
    enum { GAP = 2, SIZES = 2 * GAP + 10 + 5, COUNTS = 2 * GAP + 10 + 5 };
    int kinds = 0, owners = 0;
    for (size_t i = 0; i < count; i++) {
        kinds = VT_MAX(kinds, GAP + vt_width(vt_printable(counted(rows[i]))));
        owners = VT_MAX(owners, vt_width(vt_printable(vt_or(rows[i]->owner, "several"))));
        if (layout->by == VT_BY_SITE && *line_of(rows[i]))
            layout->line_width =
                VT_MAX(layout->line_width, GAP + vt_width(vt_printable(line_of(rows[i]))));
    }
    int room =
        vt_screen_width() - SIZES - (layout->tensors ? COUNTS : kinds) - GAP - layout->line_width;
    if (view->options.top || view->options.stacks)
        room = VT_MAX(room, MOST_NAME + GAP + OWNER_WIDTH);
    bool tight = room - GAP - VT_MIN(owners, OWNER_WIDTH) < LEAST_NAME;
    layout->owner_width = tight ? TIGHT_OWNER : OWNER_WIDTH;
    if (layout->owners || !layout->tensors)
        room -= GAP + VT_MIN(owners, layout->owner_width);
    layout->name_width = VT_MAX(room, LEAST_NAME);
}

/* Returns how many lines it added, apart from stacks. */
static size_t add_rows(const struct vt_view *view, struct layout *layout, struct vt_rows rows) {
    size_t shown = rows.count == view->top + 1 && !view->options.top
                       ? rows.count
                       : VT_MIN(rows.count, view->top);
    share_width(view, layout, rows.rows, shown);
    for (size_t i = 0; i < shown; i++) {
        add_row(layout, rows.rows[i]);
        if (view->options.stacks)
            vt_add_stack(&layout->table, rows.rows[i]->process, rows.rows[i]->site);
    }
    if (shown == rows.count)
        return shown;
    double rest = 0;
    for (size_t i = shown; i < rows.count; i++)
        rest += rows.rows[i]->bytes;
    const char *cells[VT_TABLE_COLUMNS] = {amount(layout, rest), share_of(layout, rest)};
    cells[layout->tensors ? 4 : 2] = vt_format("%zu more row%s (--top N)", rows.count - shown,
                                               vt_plural((int64_t)(rows.count - shown)));
    vt_table_add(&layout->table, cells);
    return shown + 1;
}

static const char *column_title(enum vt_by by) {
    return by == VT_BY_SITE ? "where" : vt_by_name(by);
}

static struct layout site_layout(struct vt_instant instant, enum vt_by by, double whole) {
    struct layout layout = {
        .table.alignment = "rrllll", .by = by, .whole = whole, .gains = instant.gains};
    VT_ROW(&layout.table, instant.heading, instant.gains ? "" : "share", "what", "who",
           by == VT_BY_OWNER || by == VT_BY_KIND ? NULL : column_title(by));
    vt_table_style(&layout.table, -1, VT_DIM);
    return layout;
}

static void print(const struct vt_view *view, const struct layout *layout) {
    fputc('\n', view->out);
    vt_table_print(view->out, &layout->table);
}

void vt_show_rows(const struct vt_view *view, struct vt_rows rows, const char *heading,
                  double whole) {
    struct layout layout =
        site_layout((struct vt_instant){.heading = heading}, view->options.by, whole);
    add_rows(view, &layout, rows);
    print(view, &layout);
}

/* A table none of whose sites has a layer, say, would be one row that says nothing. */
static enum vt_by fitting(enum vt_by by, const struct vt_group *group, unsigned kinds) {
    return by <= VT_BY_KIND || vt_has_trait(group, kinds, by) ? by : VT_BY_SITE;
}

size_t vt_show_sum(const struct vt_view *view, const struct vt_group *group,
                   struct vt_instant instant, double unexplained) {
    enum vt_by by = view->options.by > VT_BY_LABEL ? VT_BY_SITE
                                                   : fitting(view->options.by, group, VT_SUM_KINDS);
    struct vt_rows rows = vt_rows(group, VT_SUM_KINDS, instant.field, by);
    struct layout layout =
        site_layout(instant, by, rows.bytes + (isnan(unexplained) ? 0 : unexplained));
    size_t lines = add_rows(view, &layout, rows);
    if (isnan(unexplained))
        VT_ROW(&layout.table, "unknown", "", "unexplained");
    else
        VT_ROW(&layout.table, amount(&layout, unexplained), share_of(&layout, unexplained),
               "unexplained");
    print(view, &layout);
    return lines;
}

void vt_show_kind(const struct vt_view *view, const struct vt_group *group,
                  struct vt_instant instant, enum vt_kind kind) {
    enum vt_by by = fitting(view->options.by, group, VT_KIND_BIT(kind));
    struct vt_rows rows = vt_rows(group, VT_KIND_BIT(kind), instant.field, by);
    struct layout layout = site_layout(instant, by, rows.bytes);
    if (add_rows(view, &layout, rows))
        print(view, &layout);
}

void vt_show_tensors(const struct vt_view *view, const struct vt_group *group,
                     struct vt_instant instant) {
    enum vt_by by = fitting(view->options.by, group, VT_KIND_BIT(VT_TENSORS));
    struct vt_rows rows = vt_rows(group, VT_KIND_BIT(VT_TENSORS), instant.field, by);
    if (!rows.count)
        return;
    struct layout layout = {.table.alignment = "rrrrlll",
                            .by = by,
                            .whole = rows.bytes,
                            .tensors = true,
                            .gains = instant.gains};
    for (size_t i = 0; by != VT_BY_OWNER && by != VT_BY_ALLOCATOR && i < rows.count; i++)
        layout.owners |= !vt_equal(rows.rows[i]->owner, rows.rows[0]->owner);
    const char *blocks = vt_blocks_word(group);
    const char *title = column_title(by);
    if (vt_equal(instant.field, KEY_at_peak))
        title = vt_format("%s, at the %s' peak", title, blocks);
    VT_ROW(&layout.table, blocks, instant.gains ? "" : "share", "cumulative", "calls",
           layout.owners ? "who" : title, layout.owners ? title : NULL);
    vt_table_style(&layout.table, -1, VT_DIM);
    add_rows(view, &layout, rows);
    print(view, &layout);
}
