/* What the notebook extension starts the command for. The report comes on standard input. */
#include "command/commands.h"
#include "command/row_flags.h"
#include "export/notebook.h"
#include "load/load.h"
#include "report/save.h"
#include "view/oom.h"

typedef void cell_writer(FILE *out, const json_t *process, const struct vt_notebook_table *tables);

static json_t *written(cell_writer *write, const json_t *process,
                       const struct vt_notebook_table *tables) {
    char *bytes;
    size_t size;
    FILE *out = vt_checked(open_memstream(&bytes, &size));
    write(out, process, tables);
    fclose(out);
    json_t *text = vt_json_text(bytes);
    free(bytes);
    return text;
}

/* [FLAGS] [-]: prints the cell's output as Jupyter takes it, an object with a text for each media
 * type. Without the operand it only checks the flags. */
static int show_cell(int argc, char **argv) {
    struct vt_text_options options = VT_TEXT_DEFAULTS;
    for (int flag; (flag = vt_next_flag(&vt_cell_command, argc, argv)) != -1;) {
        if (flag == 't')
            options.top = vt_number_flag(1);
        else if (flag == 'b')
            options.by = (enum vt_by)vt_choice_flag();
        else
            (void)vt_row_flag(flag);
    }
    bool has_report = optind < argc && vt_equal(argv[optind], "-");
    optind += has_report;
    vt_no_operands(argc, argv);
    if (!has_report)
        return VT_EXIT_OK;
    json_t *report = vt_report_new();
    bool loaded = vt_load(report, "-");
    VT_EACH(process, report, KEY_processes) {
        const struct vt_notebook_table *tables = vt_notebook_tables(process, options);
        json_t *output =
            json_pack("{so so}", "text/plain", written(vt_write_notebook_text, process, tables),
                      "text/html", written(vt_write_notebook_html, process, tables));
        vt_write_dense_json(stdout, output);
        json_decref(output);
    }
    json_decref(report);
    return loaded ? VT_EXIT_OK : VT_EXIT_USAGE;
}

/* Prints the verdict on the latest lack of memory, or nothing if there is none. */
static int show_verdict(int argc, char **argv) {
    (void)argc, (void)argv;
    json_t *report = vt_report_new();
    bool loaded = vt_load(report, "-");
    VT_EACH(process, report, KEY_processes)
        (void)vt_write_oom(stdout, process);
    json_decref(report);
    return loaded ? VT_EXIT_OK : VT_EXIT_USAGE;
}

const struct vt_command vt_verdict_command = {.name = "--verdict", .run = show_verdict};

static const struct vt_flag_row flags[] = {
    {'t', "top", "N", "show N rows of each table (default: 8)"},
    {'b', "by", VT_BY_NAMES, "what makes a row (default: site)"},
    VT_ROW_FLAGS,
    {0},
};

const struct vt_command vt_cell_command = {
    .name = "--cell",
    .description = "Shows what a notebook's cell took, kept and peaked at.",
    .flags = flags,
    .run = show_cell,
};
