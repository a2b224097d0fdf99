/* The nested account, from nvidia-smi's figure down to the blocks in use, in each framework's own
 * words. */
#include "report/account.h"

#include <utlist.h>

#include "base/text.h"
#include "view/parts.h"

static const char *with_figure(const char *text, const char *figure) {
    return figure ? vt_format("%s (%s)", text, figure) : text;
}

static void add_pool(struct vt_table *table, const struct vt_pool *pool) {
    const struct vt_allocator_row *words = pool->words;
    const char *title = vt_shorten(vt_printable(words->title), 40);
    bool nested = !isnan(pool->reserved);
    if (nested)
        VT_ROW(table, vt_size(pool->reserved),
               with_figure(vt_format("  of which %s reserved", title), words->reserved_figure));
    if (isnan(pool->peak))
        return;
    const char *blocks = nested ? vt_format("    of which %s", words->blocks)
                                : vt_format("  of which %s's %s", title, words->blocks);
    VT_ROW(table, vt_size(pool->peak),
           vt_format("%s; %s cumulative", with_figure(blocks, words->in_use_figure),
                     vt_size(pool->total)));
}

void vt_show_account(const struct vt_view *view, const struct vt_group *group, bool exact) {
    const struct vt_pool *pools = vt_pools(group), *pool;
    bool seen = false;
    DL_FOREACH(pools, pool)
        seen |= pool->peak > 0;
    if (!seen)
        return;
    struct vt_table table = {.alignment = "rl"};
    const char *what = exact ? "nvidia-smi's peak" : "peak of known kinds";
    if (group->count > 1)
        what = exact ? "sum of nvidia-smi's peaks" : "sum of peaks of known kinds";
    VT_ROW(&table, vt_size(vt_group_figure(group, KEY_peak, KEY_footprint)),
           vt_format("%s%s%s", what, vt_peak_is_bound(group) ? ", at least" : "",
                     pools->next ? "; the figures below are each at their own peak" : ""));
    DL_FOREACH(pools, pool)
        add_pool(&table, pool);
    fputc('\n', view->out);
    vt_table_print(view->out, &table);
}

void vt_show_unseen_pools(const struct vt_view *view, const struct vt_group *group) {
    const struct vt_pool *pool;
    DL_FOREACH(vt_pools(group), pool)
        if (vt_unseen_pool_text(group, pool))
            vt_paragraph(view->out, vt_unseen_pool_text(group, pool));
}

struct unit {
    const char *name;
    double bytes;
    int decimals;
};

/* With the unit said once, six categories fit on a line. */
static struct unit unit_for(double whole) {
    if (whole >= 10240.0 * VT_MIB)
        return (struct unit){"GiB", 1024.0 * VT_MIB, 1};
    return whole >= 10 * VT_MIB ? (struct unit){"MiB", VT_MIB, whole < 200 * VT_MIB}
                                : (struct unit){"KiB", 1024, whole < 200 * 1024};
}

bool vt_show_categories(const struct vt_view *view, const struct vt_group *group) {
    json_t *categories = vt_categories(group), *size;
    double whole = vt_group_figure(group, KEY_max, KEY_tensors);
    bool as_table = view->options.by == VT_BY_CATEGORY && json_object_size(categories);
    struct vt_table table = {.alignment = "rrl"};
    VT_ROW(&table, vt_blocks_word(group), "share",
           vt_format("category, at the %s' peak", vt_blocks_word(group)));
    vt_table_style(&table, -1, VT_DIM);
    struct unit unit = unit_for(whole);
    const char *line = NULL, *name;
    json_object_foreach(categories, name, size) {
        double bytes = json_number_value(size);
        VT_ROW(&table, vt_size(bytes), vt_share(bytes, whole), name);
        vt_table_style(&table, 0, VT_BOLD);
        if (bytes >= whole / 200)
            line = vt_format("%s%s %.*f", line ? vt_format("%s, ", line) : "", name, unit.decimals,
                             bytes / unit.bytes);
    }
    if (as_table) {
        fputc('\n', view->out);
        vt_table_print(view->out, &table);
    } else if (line) {
        fprintf(view->out, "%s by category: %s\n", unit.name, vt_printable(line));
    }
    json_decref(categories);
    return as_table;
}
