/* The whole run so far, in characters. */
#include <langinfo.h>
#include <time.h>

#include "base/text.h"
#include "export/bands.h"
#include "top/top.h"
#include "view/screen.h"

enum { LABEL_WIDTH = 12 };

/* A process that is idle writes nothing, and its time still goes on. */
static double duration_of(const struct vt_watch *watch, const json_t *timeline) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    double age =
        (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3 - vt_real(timeline, KEY_start_us);
    age -= (vt_seconds() - watch->read_at) * 1e6;
    return VT_MAX(VT_MAX(vt_real(timeline, KEY_duration_us), 1), watch->pid ? age : 0);
}

static const char *glyph(double eighths) {
    static const char *const blocks[] = {" ",      "\u2581", "\u2582", "\u2583", "\u2584",
                                         "\u2585", "\u2586", "\u2587", "\u2588"};
    static const char *const letters[] = {" ", "_", "_", ".", ".", ":", ":", "#", "#"};
    int index = eighths <= 0 ? 0 : eighths >= 8 ? 8 : VT_MAX((int)(eighths + 0.5), 1);
    return (vt_equal(nl_langinfo(CODESET), "UTF-8") ? blocks : letters)[index];
}

void vt_top_graph(FILE *out, const struct vt_watch *watch, const json_t *device, const char *figure,
                  int height) {
    struct vt_conversion conversion = vt_conversion_begin(&watch->ledger);
    vt_convert_timeline(&conversion);
    json_t *process = vt_conversion_end(&conversion);
    const json_t *track = vt_track(process, device, figure);
    int width = vt_screen_width() - LABEL_WIDTH - 2;
    double duration = duration_of(watch, vt_timeline(process)), peak = 0;
    const struct vt_column *columns = vt_columns(track, duration, width);
    json_decref(process);
    for (int x = 0; x < width; x++)
        peak = VT_MAX(peak, columns[x].high);
    if (peak <= 0)
        return;
    struct vt_table table = {.alignment = "rl"};
    for (int y = height; y--;) {
        char *line = vt_keep((size_t)width * 3 + 1), *end = line;
        for (int x = 0; x < width; x++)
            end = stpcpy(end, glyph((columns[x].high / peak * height - y) * 8));
        while (end > line && end[-1] == ' ')
            *--end = 0;
        VT_ROW(&table, vt_format("%*s", LABEL_WIDTH - 2, y == height - 1 ? vt_size(peak) : ""),
               line);
        vt_table_style(&table, 0, VT_DIM);
        vt_table_style(&table, 1, VT_CYAN);
    }
    VT_ROW(&table, "0", vt_format("start%*s", width - 5, vt_duration(duration)));
    vt_table_style(&table, -1, VT_DIM);
    vt_table_print(out, &table);
}
