#include <unistd.h>

#include "base/files.h"
#include "command/gate_flags.h"
#include "command/output.h"
#include "gate/baseline.h"
#include "gate/verdict.h"
#include "load/load.h"
#include "report/save.h"
#include "view/screen.h"
#include "view/verdict.h"

enum { BUDGET = 256 };

struct request {
    struct vt_limits limits;
    struct vt_reading reading;
    char *baseline;
    const char *output;
    int format;
};

static void read_tolerance(struct vt_limits *limits) {
    size_t number = strspn(optarg, "0123456789.");
    char *end;
    limits->tolerance = 0;
    limits->tolerance_percent = 0;
    if (!vt_ends(optarg, "%")) {
        limits->tolerance = vt_size_flag();
        return;
    }
    limits->tolerance_percent = strtod(optarg, &end);
    if (!number || number > 12 || end != optarg + number || !vt_equal(end + strspn(end, " "), "%"))
        vt_usage_error("--tolerance takes a size or a percentage such as 5%%, not '%s'", optarg);
}

static struct request read_flags(int argc, char **argv) {
    struct request request = {.format = -1};
    struct vt_limits *limits = &request.limits;
    bool any_budget = false, for_baseline = false;
    memset(limits->budgets, -1, sizeof limits->budgets);
    for (int flag; (flag = vt_next_flag(&vt_check_command, argc, argv)) != -1;) {
        if (flag >= BUDGET)
            limits->budgets[flag - BUDGET] =
                flag - BUDGET == VT_GATE_CONTEXTS ? vt_number_flag(0) : vt_size_flag();
        if (flag == 'b')
            request.baseline = optarg;
        if (flag == 't')
            read_tolerance(limits);
        if (flag == 'c')
            limits->compared |= 1U << vt_choice_flag();
        vt_gate_flag(flag, &request.reading, argc);
        if (flag == 'f')
            request.format = vt_choice_flag();
        if (flag == 'o')
            request.output = vt_output_flag();
        any_budget |= flag >= BUDGET;
        for_baseline |= flag == 't' || flag == 'c';
    }
    if (optind == argc)
        vt_usage_error("name a report, a ledger or a folder");
    if (for_baseline && !request.baseline)
        vt_usage_error("--tolerance and --compare need --baseline");
    if (!any_budget && !request.baseline)
        vt_usage_error("give a budget, such as --max-allocated 2GiB, or --baseline FILE");
    vt_protect_inputs(request.output, argv + optind, argc - optind);
    vt_protect_inputs(request.output, &request.baseline, 1);
    vt_protect_inputs(request.output, request.reading.suppressions,
                      request.reading.suppression_count);
    limits->allowed = request.reading.allowed;
    return request;
}

static int give_verdict(const json_t *report, const struct request *request) {
    static void (*const writers[])(FILE *, const json_t *) = {
        vt_write_verdict, vt_write_json, vt_write_verdict_markdown, vt_write_verdict_junit};
    json_t *verdict = vt_judge(report, &request->limits);
    struct vt_output output;
    if (!request->output)
        vt_screen_for(STDOUT_FILENO);
    writers[vt_output_format(&vt_check_command, request->format, request->output)](
        vt_output_open(&output, request->output), verdict);
    int status = vt_output_close(&output) ? vt_verdict_status(verdict) : VT_EXIT_USAGE;
    if (request->output) /* the job's log must say why it failed, too */
        vt_write_verdict(stderr, verdict);
    json_decref(verdict);
    return status;
}

static int check(int argc, char **argv) {
    struct request request = read_flags(argc, argv);
    int status = VT_EXIT_USAGE;
    json_t *report = vt_report_new(), *baseline = NULL;
    /* A folder in which no process left a report is a run that saw nothing, not a usage error. */
    if (vt_load_all(report, argv + optind, argc - optind, true) &&
        vt_apply_suppressions(report, &request.reading) &&
        (!request.baseline ||
         (baseline = vt_baseline_load(request.baseline, &request.reading, &status)))) {
        vt_check_row_flags(report, NULL);
        request.limits.baseline = baseline;
        status = give_verdict(report, &request);
    }
    json_decref(baseline);
    json_decref(report);
    return status;
}

static const struct vt_flag_row flags[] = {
    {BUDGET + VT_GATE_ALLOCATED, "max-allocated", "SIZE",
     "the most that a process may ask for on a GPU at one time"},
    {BUDGET + VT_GATE_FOOTPRINT, "max-footprint", "SIZE", "the same for what nvidia-smi counts"},
    {BUDGET + VT_GATE_CONTEXT, "max-context", "SIZE", "the same for what its contexts take"},
    {BUDGET + VT_GATE_TENSORS, "max-tensors", "SIZE",
     "the same for the tensors or blocks in all its pools, and for the CPU's if they were "
     "followed"},
    {BUDGET + VT_GATE_MANAGED, "max-managed", "SIZE",
     "the most managed memory that a process may hold"},
    {BUDGET + VT_GATE_PINNED, "max-pinned", "SIZE", "the same for pinned memory on the host"},
    {BUDGET + VT_GATE_GROWTH, "max-growth", "SIZE",
     "the most that all rising floors together may gain"},
    {BUDGET + VT_GATE_LEAKED, "max-leaked", "SIZE",
     "the most that all processes together may never free, apart from frameworks' pools"},
    {BUDGET + VT_GATE_CONTEXTS, "max-contexts", "N",
     "the most contexts that all of them together may make"},
    {'b', "baseline", "FILE",
     "fail on a rise over this report, or over what `vramtrack baseline` made"},
    {'t', "tolerance", "SIZE",
     "the rise that is allowed: a size, or a percentage such as 5% (default: 0)"},
    {'c', "compare", VT_GATE_NAMES,
     "a figure to hold against the baseline; may be repeated (default: allocated, and tensors "
     "where followed)"},
    VT_GATE_FLAGS,
    {'f', "format", "text|json|markdown|junit", "(default: by the output's suffix, else text)"},
    {'o', "output", "FILE", "write there, and the text to stderr"},
    {0},
};

const struct vt_command vt_check_command = {
    .name = "check",
    .operands = "PATH...",
    .summary = "hold a run against budgets or a baseline, for CI",
    .description =
        "Judges one run: its reports, ledgers, or folders of them. Exits 0 if it is within "
        "every limit, 1 if it is over one, and 3 if it was not seen whole or a figure is "
        "unknown. Sizes are like 120MiB, 1G (binary), 500MB (decimal) or plain bytes.",
    .flags = flags,
    .run = check,
};
