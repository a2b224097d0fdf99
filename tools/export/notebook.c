/* The tables of a notebook's cell, and their plain text. */
#include "export/notebook.h"

#include <math.h>
#include <utlist.h>

#include "base/text.h"
#include "report/allocators.h"
#include "view/screen.h"
#include "vramtrack/stretch.h"

enum { DEFAULT_ROWS = 8, NAME_WIDTH = 48, SOURCE_WIDTH = 60 };

static struct vt_gains gains_of(const json_t *site) {
    const json_t *gains = json_object_get(site, KEY_stretch);
    return (struct vt_gains){vt_real(gains, KEY_at_peak), vt_real(gains, KEY_kept),
                             vt_real(gains, KEY_took)};
}

static void add_gains(struct vt_gains *sum, struct vt_gains gains, double sign) {
    sum->at_peak += sign * gains.at_peak;
    sum->kept += sign * gains.kept;
    sum->took += sign * gains.took;
}

static bool any_gain(struct vt_gains gains) {
    return gains.at_peak != 0 || gains.kept != 0 || gains.took != 0;
}

/* Rows are ranked by what they held or released. What they only took orders the rest. */
static double rank_of(const json_t *process, const json_t *site, const void *track) {
    (void)process;
    enum vt_kind kind = vt_kind_of(site);
    if (kind == VT_FIGURES || !vt_is(track, KEY_figure, vt_kind_name(vt_stretch_figure(kind))))
        return 0;
    struct vt_gains gains = gains_of(site);
    return VT_MAX(fabs(gains.at_peak), fabs(gains.kept)) + gains.took / 1e9;
}

static struct vt_notebook_row row_of(const struct vt_row *row, enum vt_by by) {
    struct vt_notebook_row shown = {.kind = vt_or(row->kind, ""), .line = "", .source = ""};
    for (const struct vt_part *part = row->parts; part; part = part->next)
        add_gains(&shown.gains, gains_of(part->site), 1);
    if (by != VT_BY_SITE) {
        const char *name = by == VT_BY_KIND ? "" : by == VT_BY_OWNER ? row->owner : row->name;
        shown.name = vt_or(name, vt_format("no %s", vt_by_name(by)));
        return shown;
    }
    /* The top level of a cell has this name, which says nothing beside the cell's own line. */
    static const char top_level[] = "<module>";
    shown.name = vt_row_text(row, NAME_WIDTH);
    if (vt_starts(shown.name, top_level))
        shown.name += strlen(top_level) + strspn(shown.name + strlen(top_level), " >");
    shown.line = vt_row_line(row);
    const char *source = vt_string(vt_headline_frame(row->process, row->site), KEY_source);
    shown.source = vt_shorten(vt_printable(vt_or(source, "")), SOURCE_WIDTH);
    return shown;
}

static const char *title_of(const json_t *device, const json_t *track, struct vt_rows rows) {
    const char *figure = vt_string(track, KEY_figure), *place = vt_device_text(device);
    if (vt_equal(figure, "footprint"))
        return vt_format("%s, %s", place,
                         vt_is(device, KEY_meter, "process") ? "as nvidia-smi counts this process"
                                                             : "known kinds only");
    if (!vt_equal(figure, "tensors"))
        return vt_format("%s, %s memory", device ? place : "Host", figure);
    const char *name = rows.count ? vt_allocator_name(rows.rows[0]->site) : NULL;
    for (size_t i = 0; i < rows.count; i++)
        if (!vt_equal(name, vt_allocator_name(rows.rows[i]->site)))
            name = NULL;
    const struct vt_allocator_row *allocator = vt_allocator_row(name);
    return name ? vt_format("%s, %s's %s", place, allocator->title, allocator->blocks)
                : vt_format("%s, the blocks of all pools", place);
}

static void fill_table(struct vt_notebook_table *table, const json_t *process,
                       struct vt_text_options options) {
    const json_t *track = table->track;
    struct vt_member member = {.process = process, .device = vt_device_of(process, track)};
    struct vt_rows rows = vt_measured_rows(&(struct vt_group){.members = &member, .count = 1},
                                           rank_of, track, options.by);
    size_t most = options.top ? (size_t)options.top : DEFAULT_ROWS;
    table->rows = vt_keep((VT_MIN(rows.count, most) + 2) * sizeof *table->rows);
    struct vt_gains whole = {vt_real(track, KEY_peak) - vt_real(track, KEY_start),
                             vt_real(track, KEY_end) - vt_real(track, KEY_start), 0};
    struct vt_gains explained = {0}, others = {0};
    for (size_t i = 0; i < rows.count; i++) {
        struct vt_notebook_row row = row_of(rows.rows[i], options.by);
        add_gains(&explained, row.gains, 1);
        if (i < most)
            table->rows[table->count++] = row;
        else
            add_gains(&others, row.gains, 1);
    }
    if (rows.count > most)
        table->rows[table->count++] = (struct vt_notebook_row){
            others, "",
            vt_format("%zu more row%s", rows.count - most, vt_plural((int64_t)(rows.count - most))),
            "", ""};
    struct vt_gains unexplained = whole;
    unexplained.took = explained.took;
    add_gains(&unexplained, explained, -1);
    if (any_gain(unexplained))
        table->rows[table->count++] =
            (struct vt_notebook_row){unexplained, "unexplained", "", "", ""};
    table->title = title_of(member.device, track, rows);
    table->summary = vt_format("peak %s (%s), kept %s, took %s", vt_size(vt_real(track, KEY_peak)),
                               vt_signed_size(whole.at_peak), vt_signed_size(whole.kept),
                               vt_size(explained.took));
}

struct vt_notebook_table *vt_notebook_tables(const json_t *process,
                                             struct vt_text_options options) {
    struct vt_notebook_table *tables = NULL;
    for (int tensors = 1; tensors >= 0; tensors--) {
        VT_EACH(track, process, KEY_stretch) {
            if (vt_is(track, KEY_figure, "tensors") != tensors || !vt_known(track, KEY_figure))
                continue;
            struct vt_notebook_table *table = vt_keep(sizeof *table);
            table->track = track;
            fill_table(table, process, options);
            if (table->count)
                DL_APPEND(tables, table);
        }
    }
    return tables;
}

const char *vt_gain_text(double bytes, bool with_sign) {
    return bytes == 0 ? "" : with_sign ? vt_signed_size(bytes) : vt_size(bytes);
}

static bool shows_footprint(const struct vt_notebook_table *tables, const json_t *device) {
    const struct vt_notebook_table *table;
    DL_FOREACH(tables, table)
        if (vt_is(table->track, KEY_figure, "footprint") && vt_is_on(table->track, device))
            return true;
    return false;
}

json_t *vt_notebook_remarks(const json_t *process, const struct vt_notebook_table *tables) {
    json_t *remarks = json_array();
    if (!tables)
        json_array_append_new(remarks, json_string("This cell took and released no GPU memory."));
    VT_EACH(device, process, KEY_devices)
        if (!shows_footprint(tables, device) && vt_figure(device, KEY_current, KEY_footprint) > 0)
            json_array_append_new(
                remarks, json_sprintf("%s stayed at %s, %s.", vt_device_text(device),
                                      vt_size(vt_figure(device, KEY_current, KEY_footprint)),
                                      vt_is(device, KEY_meter, "process")
                                          ? "as nvidia-smi counts this process"
                                          : "of known kinds"));
    VT_EACH(note, process, KEY_notes)
        if (vt_string(note, KEY_text))
            json_array_append(remarks, json_object_get(note, KEY_text));
    return remarks;
}

void vt_write_notebook_text(FILE *out, const json_t *process,
                            const struct vt_notebook_table *tables) {
    const struct vt_notebook_table *table;
    DL_FOREACH(tables, table) {
        fprintf(out, "%s: %s\n", vt_printable(table->title), table->summary);
        struct vt_table text = {.alignment = "rrrllll"};
        bool kinds = vt_is(table->track, KEY_figure, "footprint");
        VT_ROW(&text, "at peak", "kept", "took", kinds ? "what" : "", "where");
        for (size_t i = 0; i < table->count; i++) {
            const struct vt_notebook_row *row = &table->rows[i];
            VT_ROW(&text, vt_gain_text(row->gains.at_peak, true),
                   vt_gain_text(row->gains.kept, true), vt_gain_text(row->gains.took, false),
                   kinds ? row->kind : "", row->line, row->name, row->source);
        }
        vt_table_print(out, &text);
        fputs(table->next ? "\n" : "", out);
    }
    json_t *remarks = vt_notebook_remarks(process, tables), *remark;
    size_t index;
    json_array_foreach(remarks, index, remark) vt_paragraph(out, json_string_value(remark));
    json_decref(remarks);
}
