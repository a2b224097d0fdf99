/* A notebook's cell as a fragment of HTML, with a graph and a table for each figure.
 *
 * Every front end has its own themes, and some remove scripts and style sheets from an output. So
 * all styles are attributes, text has the page's own colour, and nothing has a background. */
#include <utlist.h>

#include "base/markup.h"
#include "base/text.h"
#include "export/notebook.h"
#include "report/timeline.h"

enum { WIDTH = 640, LEFT = 78, TOP = 8, PLOT_HEIGHT = 64, BOTTOM = TOP + PLOT_HEIGHT, TEXT = 16 };

#define BLUE "#3b8fd4"
#define CELL "padding:2px 8px;white-space:nowrap;text-align:"

/* The graph's range is that of the figure in this cell, which may be far above 0. */
struct range {
    double least, most;
};

static struct range range_of(const json_t *track) {
    struct range range = {vt_real(track, KEY_start), vt_real(track, KEY_peak)};
    for (size_t i = 0; i < vt_length(track, KEY_low); i++)
        range.least = VT_MIN(range.least, (double)vt_cell(track, KEY_low, i));
    return range;
}

static double y_of(struct range range, double bytes) {
    return BOTTOM - (bytes - range.least) / VT_MAX(range.most - range.least, 1) * PLOT_HEIGHT;
}

/* The area under the steps of the column `key`. */
static void draw_area(FILE *out, const json_t *track, const char *key, const char *attributes) {
    struct range range = range_of(track);
    size_t count = vt_length(track, key);
    fprintf(out, "<path fill=\"" BLUE "\" %s d=\"M%d %d", attributes, LEFT, BOTTOM);
    for (size_t i = 0; i < count; i++)
        if (!i || vt_cell(track, key, i) != vt_cell(track, key, i - 1))
            fprintf(out, "H%.1fV%.1f", LEFT + (double)i / (double)count * (WIDTH - LEFT),
                    y_of(range, (double)vt_cell(track, key, i)));
    fprintf(out, "H%dV%dz\"/>", WIDTH, BOTTOM);
}

/* JupyterLab keeps only the text of a graph in a notebook that is not trusted. The space after a
 * label stops it from running into the next one, where the two would read as another number. */
static void draw_label(FILE *out, int x, int y, const char *anchor, const char *text) {
    fprintf(out, "<text x=\"%d\" y=\"%d\" text-anchor=\"%s\" fill=\"currentColor\">%s</text> ", x,
            y, anchor, vt_xml(text));
}

static void draw_graph(FILE *out, const struct vt_notebook_table *table) {
    const json_t *track = table->track;
    struct range range = range_of(track);
    if (range.least == range.most)
        return;
    fprintf(out,
            "<svg role=\"img\" aria-label=\"%s, over time\" viewBox=\"0 0 %d %d\" width=\"%d\" "
            "font-size=\"11\" style=\"display:block;max-width:100%%;margin:4px 0\">",
            vt_xml(table->title), WIDTH + 1, BOTTOM + TEXT, WIDTH + 1);
    draw_area(out, track, KEY_high, "fill-opacity=\".35\" stroke=\"" BLUE "\"");
    draw_area(out, track, KEY_low, "fill-opacity=\".6\"");
    draw_label(out, LEFT - 6, TOP + 4, "end", vt_size(range.most));
    draw_label(out, LEFT - 6, BOTTOM + 2, "end", vt_size(range.least));
    draw_label(out, LEFT, BOTTOM + TEXT - 2, "start", "0");
    draw_label(out, WIDTH, BOTTOM + TEXT - 2, "end", vt_duration(vt_real(track, KEY_duration_us)));
    fputs("</svg>", out);
}

/* A notebook typesets what stands between dollar signs, except in a code element. */
static void write_cell(FILE *out, const char *side, const char *text, bool is_users) {
    fprintf(out, "<td style=\"" CELL "%s\">%s%s%s</td>", side,
            is_users ? "<code style=\"padding:0;background:none;color:inherit;white-space:pre\">"
                     : "",
            vt_xml(text), is_users ? "</code>" : "");
}

static void write_table(FILE *out, const struct vt_notebook_table *table) {
    bool kinds = vt_is(table->track, KEY_figure, "footprint");
    const char *const headings[] = {"at peak", "kept", "took", kinds ? "what" : NULL,
                                    "line",    "call", "code"};
    fputs("<table style=\"margin:0 0 12px;table-layout:auto\"><thead><tr>", out);
    for (size_t i = 0; i < VT_COUNT(headings); i++)
        if (headings[i])
            fprintf(out, "<th style=\"" CELL "%s\">%s</th>", i < 3 ? "right" : "left", headings[i]);
    fputs("</tr></thead><tbody>", out);
    for (const struct vt_notebook_row *row = table->rows; row < table->rows + table->count; row++) {
        fputs("<tr>", out);
        write_cell(out, "right", vt_gain_text(row->gains.at_peak, true), false);
        write_cell(out, "right", vt_gain_text(row->gains.kept, true), false);
        write_cell(out, "right", vt_gain_text(row->gains.took, false), false);
        if (kinds)
            write_cell(out, "left", row->kind, false);
        write_cell(out, "left", row->line, true);
        write_cell(out, "left", row->name, true);
        write_cell(out, "left", row->source, true);
        fputs("</tr>\n", out);
    }
    fputs("</tbody></table>", out);
}

void vt_write_notebook_html(FILE *out, const json_t *process,
                            const struct vt_notebook_table *tables) {
    fputs("<div class=\"vramtrack tex2jax_ignore mathjax_ignore\">", out);
    const struct vt_notebook_table *table;
    DL_FOREACH(tables, table) {
        fprintf(out, "<div><b>%s:</b> %s</div>", vt_xml(table->title), vt_xml(table->summary));
        draw_graph(out, table);
        write_table(out, table);
    }
    json_t *remarks = vt_notebook_remarks(process, tables), *remark;
    size_t index;
    json_array_foreach(remarks, index, remark)
        fprintf(out, "<div>%s</div>", vt_xml(json_string_value(remark)));
    json_decref(remarks);
    fputs("</div>", out);
}
