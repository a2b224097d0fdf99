/* The graph of one process on one GPU, as a picture that needs no script and no other file. */
#include "base/markup.h"
#include "base/text.h"
#include "export/bands.h"
#include "export/embed.h"
#include "export/export.h"
#include "report/allocators.h"

enum {
    WIDTH = 900,
    MARGIN = 20,
    LEFT = 84,
    PLOT_WIDTH = WIDTH - LEFT - MARGIN,
    TOP = 84,
    PLOT_HEIGHT = 220,
    BOTTOM = TOP + PLOT_HEIGHT,
    ROW = 20,
    PHASE_ROWS = 3,
    LETTER = 7 /* A letter's width in pixels, in the widest font that is likely. */
};

struct picture {
    FILE *out;
    const json_t *process, *device, *track, *tensors;
    struct vt_bands bands;
    struct vt_column *columns;
    double duration, ceiling, peak;
    json_t *stems; /* Numbers the phases' names, without their digits. */
};

static double x_of(const struct picture *picture, double time) {
    return LEFT + VT_MAX(VT_MIN(time / picture->duration, 1), 0) * PLOT_WIDTH;
}

static double y_of(const struct picture *picture, double bytes) {
    return BOTTOM - VT_MAX(VT_MIN(bytes / picture->ceiling, 1), 0) * PLOT_HEIGHT;
}

static void text(FILE *out, double x, double y, const char *class, const char *words) {
    fprintf(out, "<text x=\"%.0f\" y=\"%.0f\" class=\"%s\">%s</text>\n", x, y, class,
            vt_xml(words));
}

/* Returns the smallest of 1, 2, 5, 10, 20 and so on that is `least` or more. */
static double round_step(double least) {
    double step = 1;
    for (int i = 0; step < least; i++)
        step *= i % 3 == 1 ? 2.5 : 2;
    return step;
}

static void draw_axes(const struct picture *picture) {
    static const char *const sizes[] = {"B", "KiB", "MiB", "GiB"};
    int size = (picture->peak >= 10240) + (picture->peak >= 10.0 * VT_MIB) +
               (picture->peak >= 10240.0 * VT_MIB);
    double unit = (double)(1 << 10 * size), step = round_step(picture->ceiling / unit / 6);
    for (int i = 0; i * step * unit <= picture->ceiling; i++) {
        double y = y_of(picture, i * step * unit);
        fprintf(picture->out, "<path class=\"grid\" d=\"M%d %.1fh%d\"/>\n", LEFT, y, PLOT_WIDTH);
        text(picture->out, LEFT - 8, y + 4, "faint end",
             vt_format("%.0f %s", i * step, sizes[size]));
    }
    static const struct {
        const char *name;
        double unit;
    } times[] = {{"\u00b5s", 1}, {"ms", 1e3}, {"s", 1e6}, {"min", 60e6}, {"h", 3600e6}};
    size_t time = 0;
    while (time + 1 < VT_COUNT(times) &&
           picture->duration >= times[time + 1].unit * (time < 2 ? 1 : 4))
        time++;
    step = round_step(picture->duration / times[time].unit * 10 / 9) / 10;
    for (int i = 0; i * step * times[time].unit <= picture->duration * 0.98; i++) {
        double x = x_of(picture, i * step * times[time].unit);
        fprintf(picture->out, "<path class=\"grid\" d=\"M%.1f %dv4\"/>\n", x, BOTTOM);
        text(picture->out, x, BOTTOM + 17, "faint middle",
             vt_format("%g %s", i * step, times[time].name));
    }
}

/* Continues a path through a height for each column, from the left or from the right. */
static void trace(const struct picture *picture, const double *bytes, bool backwards) {
    double before = -1;
    for (int i = 0; i < PLOT_WIDTH; i++) {
        double y = (int)(y_of(picture, bytes[backwards ? PLOT_WIDTH - 1 - i : i]) * 2 + 0.5) / 2.0;
        if (y != before)
            fprintf(picture->out, "H%dV%g", LEFT + (backwards ? PLOT_WIDTH - i : i), y);
        before = y;
    }
    fprintf(picture->out, "H%d", LEFT + (backwards ? 0 : PLOT_WIDTH));
}

/* Draws the area between two heights, or only a line if `under` is NULL. */
static void draw_shape(const struct picture *picture, const char *attributes, const double *over,
                       const double *under) {
    fprintf(picture->out, "<path %s d=\"M%d %d", attributes, LEFT, BOTTOM);
    trace(picture, over, false);
    if (under)
        trace(picture, under, true);
    fputs("\"/>\n", picture->out);
}

static void draw_bands(const struct picture *picture) {
    double under[PLOT_WIDTH] = {0}, over[PLOT_WIDTH];
    const struct vt_column *columns = picture->columns;
    for (size_t b = 0; b < picture->bands.count; b++) {
        const struct vt_band *band = &picture->bands.at[b];
        for (int x = 0; x < PLOT_WIDTH; x++)
            over[x] = VT_MIN(under[x] + VT_MAX(band->bytes[columns[x].step], 0), columns[x].high);
        draw_shape(picture, vt_format("class=\"%s\"", band->colour), over, under);
        memcpy(under, over, sizeof over);
    }
    for (int x = 0; x < PLOT_WIDTH; x++) {
        over[x] = columns[x].high;
        under[x] = columns[x].low;
    }
    draw_shape(picture, "class=\"passing\"", over, under);
    draw_shape(picture, "class=\"outline\"", over, NULL);
    if (!picture->tensors)
        return;
    columns = vt_columns(picture->tensors, picture->duration, PLOT_WIDTH);
    for (int x = 0; x < PLOT_WIDTH; x++)
        over[x] = columns[x].high;
    draw_shape(picture, "class=\"inner\"", over, NULL);
}

static void draw_peak_and_failures(const struct picture *picture) {
    double x = x_of(picture, vt_real(picture->track, KEY_peak_us)),
           y = y_of(picture, picture->peak);
    fprintf(picture->out, "<path class=\"ink\" d=\"M%.1f %.1fl-5-8h10z\"/>\n", x, y - 2);
    bool left = x > WIDTH - 160;
    text(picture->out, x + (left ? -9 : 9), y - 4, left ? "strong end" : "strong",
         vt_format("peak %s", vt_size(picture->peak)));
    bool named = false;
    VT_EACH(row, vt_timeline(picture->process), KEY_failures) {
        for (size_t i = 0; i < vt_length(row, KEY_start_us); i++) {
            struct vt_mark_entry mark = vt_mark_at(picture->process, KEY_failures, row, i);
            if (vt_known(mark.subject, KEY_device) && !vt_is_on(mark.subject, picture->device))
                continue;
            x = x_of(picture, (double)mark.start);
            left = x > WIDTH / 2.0;
            if (vt_is_oom(mark.subject) && !named)
                text(picture->out, x + (left ? -9 : 9), TOP - 16, left ? "alarm end" : "alarm",
                     "out of memory");
            named |= vt_is_oom(mark.subject);
            fprintf(
                picture->out,
                "<path class=\"%s\" d=\"M%.1f %dV%dm-4-8l8 8m0-8l-8 8\"><title>%s</title></path>\n",
                vt_is_oom(mark.subject) ? "oom" : "failure", x, BOTTOM, TOP - 16,
                vt_xml(vt_mark_text(mark)));
        }
    }
}

/* "step 1" and "step 2" get one colour. */
static int phase_colour(const struct picture *picture, const json_t *phase) {
    const char *name = vt_or(vt_string(phase, KEY_name), "");
    const char *stem = vt_format("%.*s", (int)strcspn(name, "0123456789"), name);
    if (!vt_known(picture->stems, stem))
        vt_set(picture->stems, stem, json_integer((json_int_t)json_object_size(picture->stems)));
    return (int)(vt_int(picture->stems, stem) % 6);
}

/* Marks of one phase that are too narrow to tell apart become one. Returns the last one's index. */
static size_t join_narrow(const struct picture *picture, const json_t *row, size_t index,
                          struct vt_mark_entry *mark) {
    double narrow = picture->duration / PLOT_WIDTH * 4;
    for (int64_t start = mark->start; index + 1 < vt_length(row, KEY_start_us); index++) {
        struct vt_mark_entry next = vt_mark_at(picture->process, KEY_phases, row, index + 1);
        if (next.subject != mark->subject || (double)(next.end - start) > 2 * narrow)
            break;
        start = next.start;
        mark->end = next.end;
        mark->count += next.count;
        mark->others += next.others;
    }
    return index;
}

static void draw_phases(const struct picture *picture, const json_t *row, int y) {
    for (size_t i = 0; i < vt_length(row, KEY_start_us); i++) {
        struct vt_mark_entry mark = vt_mark_at(picture->process, KEY_phases, row, i);
        i = join_narrow(picture, row, i, &mark);
        double x = x_of(picture, (double)mark.start), width = x_of(picture, (double)mark.end) - x;
        const char *name = vt_printable(vt_mark_text(mark));
        fprintf(picture->out,
                "<rect class=\"phase%d\" x=\"%.1f\" y=\"%d\" width=\"%.1f\" height=\"%d\">"
                "<title>%s</title></rect>\n",
                phase_colour(picture, mark.subject), x, y, VT_MAX(width - 1, 0.6), ROW - 3,
                vt_xml(name));
        int room = (int)((width - 3) / (LETTER - 1));
        if (room >= VT_MIN(vt_width(name), 6))
            text(picture->out, x + width / 2, y + 12, "small middle", vt_shorten(name, room));
    }
}

/* The legend has two columns if every label fits in half the width, and else one. */
static int legend_columns(const struct vt_bands *bands) {
    for (size_t i = 0; i < bands->count; i++)
        if ((vt_width(bands->at[i].label) + vt_width(bands->at[i].line)) * LETTER >
            PLOT_WIDTH / 2 - 90)
            return 1;
    return 2;
}

static int legend_rows(const struct picture *picture) {
    int columns = legend_columns(&picture->bands);
    return ((int)picture->bands.count + (picture->tensors != NULL) + columns - 1) / columns;
}

static void legend_entry(const struct picture *picture, int place, int top, struct vt_band band,
                         double bytes) {
    int rows = VT_MAX(legend_rows(picture), 1);
    int x = LEFT + place / rows * (PLOT_WIDTH / 2 + 10), y = top + place % rows * ROW;
    fprintf(picture->out, "<path class=\"%s\" d=\"M%d %d%s\"/>\n", band.colour, x, y,
            band.bytes ? "m0 2h12v-12h-12z" : "m0-4h12");
    text(picture->out, x + 90, y, "end", vt_size(bytes));
    fprintf(picture->out, "<text x=\"%d\" y=\"%d\">%s <tspan class=\"faint\">%s</tspan></text>\n",
            x + 100, y, vt_xml(vt_shorten(vt_printable(band.label), 60)),
            vt_xml(vt_shorten(vt_printable(band.line), 40)));
}

/* What the device's allocators call their blocks, if they agree. */
static const char *blocks_of(const json_t *device) {
    json_t *allocators = vt_allocators_of(device), *allocator;
    const char *word = NULL;
    size_t index;
    json_array_foreach(allocators, index, allocator) {
        const char *blocks = vt_allocator_row(vt_string(allocator, KEY_name))->blocks;
        if (vt_int(allocator, KEY_peak))
            word = !word || vt_equal(word, blocks) ? blocks : "pools' blocks";
    }
    json_decref(allocators);
    return vt_or(word, "tensors");
}

static void draw_legend(const struct picture *picture, int top) {
    size_t peak = 0, count = picture->bands.count;
    for (size_t i = 0; i < vt_length(picture->track, KEY_time_us); i++)
        if (vt_cell(picture->track, KEY_high, i) > vt_cell(picture->track, KEY_high, peak))
            peak = i;
    text(picture->out, LEFT - 8, top, "faint end", "at peak");
    for (size_t i = 0; i < count; i++) {
        struct vt_band band = picture->bands.at[count - 1 - i];
        legend_entry(picture, (int)i, top, band, band.bytes[peak]);
    }
    if (picture->tensors)
        legend_entry(
            picture, (int)count, top,
            (struct vt_band){vt_format("%s, at their own peak", blocks_of(picture->device)), "",
                             "inner", NULL},
            vt_figure(picture->device, KEY_max, KEY_tensors));
}

static void begin(FILE *out, int height, const char *title, const char *subtitle) {
    fprintf(
        out,
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
        "viewBox=\"0 0 %d %d\" role=\"img\" class=\"graph\">\n<title>%s</title>\n"
        "<style>\n%s</style>\n<rect class=\"paper\" width=\"100%%\" height=\"100%%\" rx=\"8\"/>\n",
        WIDTH, height, WIDTH, height, vt_xml(title), vt_graph_css);
    text(out, MARGIN, 30, "heading", title);
    text(out, MARGIN, 50, "faint", vt_shorten(vt_printable(subtitle), 110));
    text(out, WIDTH - MARGIN, 30, "faint end", "vramtrack");
}

static const char *title_of(const struct picture *picture) {
    const char *peak = vt_size(picture->peak);
    if (!vt_is(picture->track, KEY_figure, "footprint"))
        return vt_format("%s %s: peak %s", picture->device ? "GPU" : "CPU",
                         blocks_of(picture->device), peak);
    return vt_format("GPU memory: peak %s, %s", peak,
                     vt_is(picture->device, KEY_meter, "process")
                         ? "as nvidia-smi counts this process"
                         : "of known kinds");
}

/* ", with" and the allocator's title and version, for each one that has a site on the device. */
static const char *allocators_text(struct vt_member member) {
    json_t *names = json_object();
    VT_EACH(site, member.process, KEY_sites)
        if (vt_is_on(site, member.device) && vt_site_allocator(site))
            vt_set(names, vt_site_allocator(site), json_true());
    const char *words = "";
    for (const char **name = vt_sorted_keys(names); *name; name++) {
        const char *version = vt_string(json_object_get(member.process, KEY_libraries), *name);
        words = vt_format("%s%s %s%s%s", words, *words ? " and" : ", with",
                          vt_allocator_row(*name)->title, version ? " " : "", vt_or(version, ""));
    }
    json_decref(names);
    return words;
}

static const char *subtitle_of(const json_t *report, struct vt_member member) {
    if (!member.process)
        return "No process used CUDA.";
    const char *name = vt_string(member.device, KEY_name);
    size_t count = vt_length(report, KEY_processes);
    return vt_format("%s on %s%s%s%s", vt_process_name(member.process),
                     member.device ? vt_device_text(member.device) : "the CPU",
                     name ? vt_format(", %s", name) : "", allocators_text(member),
                     count > 1 ? vt_format("; one of %zu processes", count) : "");
}

void vt_write_svg(FILE *out, const json_t *report, struct vt_export_options options) {
    struct vt_member member = vt_leading(report, options.text.device, options.tensors);
    bool footprint = member.device && !options.tensors;
    const json_t *tensors = vt_track(member.process, member.device, "tensors");
    struct picture picture = {
        .out = out,
        .process = member.process,
        .device = member.device,
        .track = footprint ? vt_track(member.process, member.device, "footprint") : tensors,
        .tensors = footprint ? tensors : NULL,
        .duration = VT_MAX(vt_real(vt_timeline(member.process), KEY_duration_us), 1)};
    if (!picture.track) {
        begin(out, 68, options.tensors ? "No tensors over time" : "No GPU memory over time",
              subtitle_of(report, member));
        fputs("</svg>\n", out);
        return;
    }
    bool by_kind = footprint && (!options.by_chosen || options.text.by == VT_BY_KIND);
    picture.bands = by_kind ? vt_bands_by_kind(picture.track) : vt_bands_by_site(picture.track);
    picture.columns = vt_columns(picture.track, picture.duration, PLOT_WIDTH);
    for (int x = 0; x < PLOT_WIDTH; x++)
        picture.peak = VT_MAX(picture.peak, picture.columns[x].high);
    picture.ceiling = VT_MAX(picture.peak, 1) * 1.04;

    int rows = (int)VT_MIN(vt_length(vt_timeline(member.process), KEY_phases), PHASE_ROWS);
    int legend = BOTTOM + 48 + rows * ROW;
    begin(out, legend + legend_rows(&picture) * ROW, title_of(&picture),
          subtitle_of(report, member));
    draw_axes(&picture);
    draw_bands(&picture);
    draw_peak_and_failures(&picture);
    picture.stems = json_object();
    VT_EACH(row, vt_timeline(member.process), KEY_phases)
        if (row_index < PHASE_ROWS)
            draw_phases(&picture, row, BOTTOM + 26 + (int)row_index * ROW);
    json_decref(picture.stems);
    if (rows)
        text(out, LEFT - 8, BOTTOM + 39, "faint end", "phases");
    draw_legend(&picture, legend);
    fputs("</svg>\n", out);
}
