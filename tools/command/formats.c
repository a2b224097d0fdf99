#include "command/formats.h"

#include <unistd.h>

#include "command/output.h"
#include "page/page.h"
#include "report/save.h"
#include "view/markdown.h"
#include "view/screen.h"

static void write_text(FILE *out, const json_t *report, struct vt_export_options options) {
    if (out == stdout)
        vt_screen_for(STDOUT_FILENO);
    vt_write_text(out, report, options.text);
}

static void write_json(FILE *out, const json_t *report, struct vt_export_options options) {
    (void)options;
    vt_write_json(out, report);
}

static void write_markdown(FILE *out, const json_t *report, struct vt_export_options options) {
    vt_write_markdown(out, report, options.text);
}

const struct vt_format_row vt_formats[] = {
    {"text", "tblsdaA", write_text},
    {"json", "aA", write_json},
    {"markdown", "tblsdaA", write_markdown},
    {"html", "", vt_write_html},
    {"svg", "bdT", vt_write_svg},
    {"csv", "dL", vt_write_csv},
    {"folded", "ldTCaA", vt_write_folded},
    {"perfetto", "d", vt_write_perfetto},
    {"pprof", "dTC", vt_write_pprof},
    {"prometheus", "dt", vt_write_prometheus},
};

bool vt_write_format(const struct vt_format_row *format, const json_t *report,
                     struct vt_export_options options, const char *path) {
    if (format->write == vt_write_pprof && !path && isatty(STDOUT_FILENO))
        return vt_error("the format pprof is not text: give it a file, as in -o vram.pb.gz");
    struct vt_output output;
    format->write(vt_output_open(&output, path), report, options);
    return vt_output_close(&output);
}
