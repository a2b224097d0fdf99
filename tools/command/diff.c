#include <unistd.h>

#include "base/markup.h"
#include "command/commands.h"
#include "command/output.h"
#include "command/row_flags.h"
#include "load/load.h"
#include "page/page.h"
#include "report/compare.h"
#include "report/save.h"
#include "view/diff.h"
#include "view/screen.h"

enum format { TEXT, JSON, MARKDOWN, HTML };

static void write_markdown(FILE *out, const json_t *diff, struct vt_text_options options) {
    char *text = vt_diff_text(diff, options);
    vt_markdown_block(out, text);
    free(text);
}

static bool write_diff(const json_t *diff, enum format format, struct vt_text_options options,
                       const char *path) {
    struct vt_output output;
    FILE *out = vt_output_open(&output, path);
    if (format == TEXT && !path)
        vt_screen_for(STDOUT_FILENO);
    if (format == JSON)
        vt_write_json(out, diff);
    else if (format == MARKDOWN)
        write_markdown(out, diff, options);
    else if (format == HTML)
        vt_write_diff_html(out, diff);
    else
        vt_write_diff(out, diff, options);
    return vt_output_close(&output);
}

static int diff(int argc, char **argv) {
    struct vt_text_options options = VT_TEXT_DEFAULTS;
    const char *output = NULL;
    int format = -1;
    for (int flag; (flag = vt_next_flag(&vt_diff_command, argc, argv)) != -1;) {
        vt_row_flag(flag);
        if (flag == 'f')
            format = vt_choice_flag();
        if (flag == 'o')
            output = vt_output_flag();
        if (flag == 't')
            options.top = vt_number_flag(1);
        if (flag == 'b')
            options.by = (enum vt_by)vt_choice_flag();
    }
    if (argc - optind != 2)
        vt_usage_error("name two runs, the old and the new: each a report, a ledger or a folder");
    vt_protect_inputs(output, argv + optind, 2);

    json_t *old = vt_report_new(), *new = vt_report_new(), *changes = NULL;
    bool fine = vt_load(old, argv[optind]) && vt_load(new, argv[optind + 1]) &&
                write_diff(changes = vt_compare_by(old, new, options.by),
                           vt_output_format(&vt_diff_command, format, output), options, output) &&
                !vt_length(old, KEY_unreadable) && !vt_length(new, KEY_unreadable);
    json_decref(old);
    json_decref(new);
    json_decref(changes);
    return fine ? VT_EXIT_OK : VT_EXIT_USAGE;
}

static const struct vt_flag_row flags[] = {
    {'f', "format", "text|json|markdown|html", "(default: by the output's suffix, else text)"},
    {'o', "output", "FILE", "write there, not to stdout"},
    {'t', "top", "N", "show N rows of each table (default: what fits one screen)"},
    {'b', "by", VT_BY_NAMES, "what makes a row (default: site)"},
    VT_ROW_FLAGS,
    {0},
};

const struct vt_command vt_diff_command = {
    .name = "diff",
    .operands = "OLD NEW",
    .summary = "show what is new, gone, grown or shrunk between two runs",
    .description =
        "Compares two runs. Sites match by kind, owner and function names, never by "
        "address or line, so a rebuild is no change. Exits 0 whatever has changed: check "
        "is the gate.",
    .flags = flags,
    .run = diff,
};
