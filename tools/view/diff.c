#include "view/diff.h"

#include "base/text.h"
#include "view/screen.h"

enum { SCREEN_ROWS = 10, WHERE_WIDTH = 40, OWNER_WIDTH = 16 };

/* The rows of a list go into up to three tables, each of which adds up by itself or not at all. */
enum part { AT_PEAK, BESIDE, AWAY, PARTS };

static enum part part_of(const json_t *row) {
    if (vt_known(row, KEY_change) && !vt_int(row, KEY_change))
        return AWAY;
    return json_is_false(json_object_get(row, KEY_in_footprint)) ? BESIDE : AT_PEAK;
}

static void add_row(struct vt_table *table, const json_t *row, enum part part) {
    const char *old = part == AWAY ? KEY_old_peak : KEY_old,
               *new = part == AWAY ? KEY_new_peak : KEY_new;
    const char *change = "unknown", *kind = vt_string(row, KEY_kind),
               *owner = vt_string(row, KEY_owner);
    if (vt_known(row, KEY_change))
        change = vt_signed_size(vt_real(row, new) - vt_real(row, old));
    const char *now = vt_known(row, new) ? vt_size(vt_real(row, new)) : "unknown";
    if (vt_known(row, KEY_where))
        VT_ROW(table, change, now, vt_string(row, KEY_state), kind, vt_shorten(owner, OWNER_WIDTH),
               vt_shorten(vt_string(row, KEY_where), WHERE_WIDTH),
               vt_basename(vt_string(row, KEY_line)));
    else
        VT_ROW(
            table, change, now, vt_string(row, KEY_state), vt_or(kind, owner),
            json_object_get(row, KEY_name)
                ? vt_shorten(vt_printable(vt_or(vt_string(row, KEY_name), "(none)")), WHERE_WIDTH)
                : NULL);
}

static void add_unexplained(struct vt_table *table, const json_t *diff) {
    VT_EACH(row, diff, KEY_kinds)
        if (vt_is(row, KEY_kind, "unexplained"))
            add_row(table, row, AT_PEAK);
}

static void show_part(FILE *out, const json_t *diff, struct vt_text_options options,
                      enum part part) {
    static const char *const lists[] = {KEY_sites, "owners", KEY_kinds};
    static const char *const titles[PARTS] = {NULL,
                                              "Beside the footprint, at each kind's own maximum:",
                                              "Away from the peak, by each site's own maximum:"};
    size_t top = options.top ? (size_t)options.top
                 : part      ? SCREEN_ROWS / 2
                             : SCREEN_ROWS,
           count = 0;
    double rest = 0;
    struct vt_table table = {.alignment = "rrlllll"};
    if (options.by == VT_BY_SITE)
        VT_ROW(&table, "change", "now", "", "what", "who", "where");
    else
        VT_ROW(&table, "change", "now", "", options.by == VT_BY_OWNER ? "who" : "what",
               options.by > VT_BY_KIND ? vt_by_name(options.by) : NULL);
    vt_table_style(&table, -1, VT_DIM);
    VT_EACH(row, diff, options.by > VT_BY_KIND ? KEY_rows : lists[options.by]) {
        if (part_of(row) != part)
            continue;
        if (count++ < top)
            add_row(&table, row, part);
        else
            rest += vt_real(row, KEY_change);
    }
    if (count > top)
        VT_ROW(
            &table, part == AT_PEAK ? vt_signed_size(rest) : "", "",
            vt_format("%zu more row%s (--top N)", count - top, vt_plural((int64_t)(count - top))));
    bool unexplained = false;
    VT_EACH(row, diff, KEY_kinds)
        unexplained |= vt_is(row, KEY_kind, "unexplained") && part == AT_PEAK &&
                       options.by != VT_BY_KIND && options.by != VT_BY_CATEGORY;
    if (unexplained)
        add_unexplained(&table, diff);
    if (!count && !unexplained)
        return;
    fputc('\n', out);
    if (titles[part])
        vt_paragraph(out, titles[part]);
    vt_table_print(out, &table);
}

static void show_kinds(FILE *out, const json_t *diff) {
    const char *list = NULL;
    VT_EACH(row, diff, KEY_kinds)
        if (vt_known(row, KEY_change))
            list = vt_format("%s%s %s",
                             list ? vt_format("%s, ", list) : "By kind: ", vt_string(row, KEY_kind),
                             vt_signed_size(vt_real(row, KEY_change)));
    if (list)
        vt_paragraph(out, vt_format("%s.", list));
}

static const char *footprint_of(const json_t *run) {
    return vt_format("%s%s", vt_flag(run, KEY_peak_is_bound) ? "at least " : "",
                     vt_size(vt_real(run, KEY_footprint)));
}

void vt_write_diff(FILE *out, const json_t *diff, struct vt_text_options options) {
    const json_t *old = json_object_get(diff, KEY_old), *new = json_object_get(diff, KEY_new);
    double was = vt_real(old, KEY_footprint), is = vt_real(new, KEY_footprint);
    bool one = vt_int(old, KEY_peaks) <= 1 && vt_int(new, KEY_peaks) <= 1;
    const char *change = vt_signed_size(is - was);
    if (was > 0)
        change = vt_format("%s, %+.1f%%", change, 100 * (is - was) / was);
    const char *figure =
        vt_format("%s%s", one ? "peak" : "sum of peaks",
                  vt_flag(old, KEY_whole) && vt_flag(new, KEY_whole) ? "" : " of known kinds");
    if (vt_int(old, KEY_peaks) || vt_int(new, KEY_peaks))
        vt_paragraph(out,
                     was == is && vt_flag(old, KEY_peak_is_bound) == vt_flag(new, KEY_peak_is_bound)
                         ? vt_format("vramtrack: %s %s in both", figure, footprint_of(new))
                         : vt_format("vramtrack: %s from %s to %s (%s)", figure, footprint_of(old),
                                     footprint_of(new), change));
    else
        vt_paragraph(out, "vramtrack: neither run used a GPU");
    if (options.by == VT_BY_SITE || options.by > VT_BY_KIND)
        show_kinds(out, diff);
    for (int part = 0; part < PARTS; part++)
        show_part(out, diff, options, part);
    if (!vt_length(diff, KEY_sites))
        vt_paragraph(out, "No site changed.");
    VT_EACH(note, diff, KEY_notes)
        vt_paragraph(out, json_string_value(note));
}

char *vt_diff_text(const json_t *diff, struct vt_text_options options) {
    char *text;
    size_t size;
    FILE *stream = vt_checked(open_memstream(&text, &size));
    vt_write_diff(stream, diff, options);
    return vt_checked(fclose(stream) ? NULL : text);
}
