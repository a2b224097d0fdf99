#include "command/commands.h"
#include "command/formats.h"
#include "command/output.h"
#include "command/row_flags.h"
#include "convert/symbolize.h"
#include "diagnose/advice.h"
#include "diagnose/moment.h"
#include "load/load.h"
#include "load/suppressions.h"
#include "report/split.h"

static const struct vt_flag_row flags[] = {
    {'f', "format", VT_FORMAT_NAMES, "(default: by the output's suffix, else text)"},
    {'o', "output", "FILE", "write there, not to stdout"},
    {'p', "pid", "N", "show only the process with this pid"},
    {'r', "rank", "N", "show only the processes with this rank"},
    {'d', "device", "N", "show only the GPU with this CUDA ordinal"},
    {'t', "top", "N", "show N rows of each table (default: what fits one screen)"},
    {'b', "by", VT_BY_NAMES, "what makes a row (default: site), or a band of svg (default: kind)"},
    VT_ROW_FLAGS,
    {'a', "at", "TIME",
     "show who held memory then, not at the peak: 12.5s, end, oom, or a phase's name"},
    {'A', "since", "TIME", "show what grew between then and --at (default: the end)"},
    {'l', "leaks", NULL, "show what was never freed, not the peak"},
    {'S', "suppress", "FILE", "leave out the leaks that this file names, as leak:PATTERN lines"},
    {'s', "stacks", NULL, "show the call stack of each row's largest site"},
    {'Y', "symbols", "FOLDER",
     "name a stripped program's frames from the debug files or unstripped copies there"},
    {'T', "tensors", NULL, "svg and folded: show the tensors, not the footprint"},
    {'C', "cumulative", NULL, "folded: show all that was ever allocated, not the peak"},
    {'L', "timeline", NULL, "csv: write the timeline, not the sites"},
    {0},
};

struct request {
    const struct vt_format_row *format;
    const char *output, *at, *since;
    const char **suppressions, **symbols; /* NULL ends each list */
    struct vt_export_options options;
    int pid, rank; /* -1: all */
};

static void check_flags(const struct request *request, const bool *given) {
    for (const struct vt_flag_row *flag = flags; flag->name; flag++)
        if (given[flag->key] && !strchr("foprSY", flag->key) &&
            !strchr(request->format->flags, flag->key))
            vt_usage_error("--%s does not go with the format %s", flag->name,
                           request->format->name);
    if (given['l'] && given['C'])
        vt_usage_error("choose --leaks or --cumulative");
    if ((given['a'] || given['A']) && (given['l'] || given['C']))
        vt_usage_error("--%s does not go with --%s", given['a'] ? "at" : "since",
                       given['l'] ? "leaks" : "cumulative");
    if (request->format->write == vt_write_svg && request->options.text.by != VT_BY_SITE &&
        request->options.text.by != VT_BY_KIND)
        vt_usage_error("the format svg takes --by site or --by kind");
}

static struct request read_flags(int argc, char **argv) {
    struct request request = {.options.text = VT_TEXT_DEFAULTS, .pid = -1, .rank = -1};
    struct vt_export_options *options = &request.options;
    bool given[128] = {0};
    int format = -1;
    const char **suppression = request.suppressions = vt_keep((size_t)argc * sizeof(char *));
    const char **folder = request.symbols = vt_keep((size_t)argc * sizeof(char *));
    for (int flag; (flag = vt_next_flag(&vt_report_command, argc, argv)) != -1;) {
        given[flag] = !vt_row_flag(flag);
        if (flag == 'f')
            format = vt_choice_flag();
        if (flag == 'o')
            request.output = vt_output_flag();
        if (flag == 'a')
            request.at = optarg;
        if (flag == 'A')
            request.since = optarg;
        if (flag == 'Y')
            *folder++ = optarg;
        if (flag == 'S')
            *suppression++ = optarg;
        if (flag == 'p')
            request.pid = vt_number_flag(1);
        if (flag == 'r')
            request.rank = vt_number_flag(0);
        if (flag == 'd')
            options->text.device = vt_number_flag(0);
        if (flag == 't')
            options->text.top = vt_number_flag(1);
        if (flag == 'b')
            options->text.by = (enum vt_by)vt_choice_flag();
    }
    options->by_chosen = given['b'];
    options->text.leaks = given['l'];
    options->text.stacks = given['s'];
    options->tensors = given['T'];
    options->cumulative = given['C'];
    options->timeline = given['L'];
    request.format = &vt_formats[vt_output_format(&vt_report_command, format, request.output)];
    check_flags(&request, given);
    return request;
}

static bool keep_only(json_t *report, const char *key, int wanted) {
    json_t *processes = json_object_get(report, KEY_processes);
    for (size_t i = json_array_size(processes); wanted >= 0 && i--;) {
        const json_t *process = json_array_get(processes, i);
        if (!vt_known(process, key) || vt_int(process, key) != wanted)
            json_array_remove(processes, i);
    }
    return wanted < 0 || json_array_size(processes) ||
           vt_error("no process in the report has %s %d", key, wanted);
}

/* An empty file would say that nothing leaked. */
static bool leaks_are_known(const json_t *report) {
    VT_EACH(process, report, KEY_processes)
        VT_EACH(site, process, KEY_sites)
            if (!vt_known(site, KEY_leaked))
                return vt_error("the leaks of %s are unknown, for it had no normal end",
                                vt_process_name(process));
    return true;
}

static bool choose(json_t *report, const struct request *request) {
    struct vt_text_options text = request->options.text;
    if (!keep_only(report, KEY_pid, request->pid) || !keep_only(report, KEY_rank, request->rank))
        return false;
    for (const char **path = request->suppressions; *path; path++)
        if (!vt_load_suppressions(report, *path))
            return false;
    if (text.device >= 0 && !vt_gpu_groups(report, text.device))
        return vt_error("no process in the report used GPU %d", text.device);
    return !text.leaks || request->format->write != vt_write_folded || leaks_are_known(report);
}

/* What was large at that time is split like what is large at the peak. */
static bool choose_time(json_t *report, struct request *request) {
    if (!request->at && !request->since)
        return true;
    request->options.text.moment = vt_choose_moment(report, request->at, request->since);
    request->options.text.since = request->since;
    VT_EACH(process, report, KEY_processes)
        vt_split_again(process);
    return request->options.text.moment;
}

static int show_report(int argc, char **argv) {
    struct request request = read_flags(argc, argv);
    if (optind == argc)
        vt_usage_error("name a report, a ledger or a folder");
    /* A merge may replace one of its inputs, for it keeps all of it. */
    if (!vt_equal(request.format->name, "json") || request.pid >= 0 || request.rank >= 0 ||
        *request.suppressions || request.at || request.since)
        vt_protect_inputs(request.output, argv + optind, argc - optind);

    if (vt_equal(request.format->name, "json"))
        vt_keep_as_stored();
    json_t *report = vt_report_new();
    bool fine = vt_load_all(report, argv + optind, argc - optind, false) &&
                (!*request.symbols || vt_symbolize(report, request.symbols));
    if (fine)
        vt_check_row_flags(report, NULL);
    fine = fine && choose(report, &request) && choose_time(report, &request) &&
           vt_write_format(request.format, report, request.options, request.output) &&
           !vt_length(report, KEY_unreadable);
    json_decref(report);
    return fine ? VT_EXIT_OK : VT_EXIT_USAGE;
}

const struct vt_command vt_report_command = {
    .name = "report",
    .operands = "PATH...",
    .summary = "show or merge reports",
    .description = "Shows reports, ledgers, or folders of them. Several are merged.",
    .flags = flags,
    .run = show_report,
};
