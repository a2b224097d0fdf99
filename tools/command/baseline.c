#include "gate/baseline.h"
#include "command/gate_flags.h"
#include "command/output.h"

struct range {
    int64_t least, most;
    int runs;
};

static void widen(struct range ranges[VT_GATES], const json_t *run) {
    for (int gate = 0; gate < VT_GATES; gate++) {
        const json_t *figure = vt_baseline_figure(run, gate);
        struct range *range = &ranges[gate];
        int64_t value = vt_int(figure, KEY_value);
        if (!figure)
            continue;
        range->least = range->runs++ ? VT_MIN(range->least, value) : value;
        range->most = VT_MAX(range->most, value);
    }
}

/* The spread tells the user what tolerance to choose. */
static void describe(const json_t *baseline, const struct range ranges[VT_GATES], int runs) {
    for (int gate = 0; gate < VT_GATES; gate++) {
        const struct range *range = &ranges[gate];
        const char *name = vt_gate_name(gate), *most = vt_gate_text(name, (double)range->most);
        if (range->runs && !vt_baseline_figure(baseline, gate))
            vt_error("%s is left out: %s", name,
                     range->runs < runs ? "some runs do not know it"
                                        : "the GPUs, drivers or meters differ");
        else if (range->least != range->most)
            vt_error("%s ranges from %s to %s", name, vt_gate_text(name, (double)range->least),
                     most);
    }
}

static int make_baseline(int argc, char **argv) {
    const char *path = NULL;
    struct vt_reading reading = {0};
    for (int flag; (flag = vt_next_flag(&vt_baseline_command, argc, argv)) != -1;) {
        if (flag == 'o')
            path = vt_output_flag();
        else
            vt_gate_flag(flag, &reading, argc);
    }
    if (optind == argc)
        vt_usage_error("name one or more runs: each a report, a ledger or a folder");

    vt_protect_inputs(path, argv + optind, argc - optind);
    vt_protect_inputs(path, reading.suppressions, reading.suppression_count);

    struct range ranges[VT_GATES] = {0};
    json_t *baseline = NULL;
    int status = VT_EXIT_USAGE, next = optind;
    for (json_t *run; next < argc && (run = vt_baseline_load(argv[next], &reading, &status));
         next++) {
        widen(ranges, run);
        if (baseline)
            vt_baseline_merge(baseline, run);
        else
            baseline = json_incref(run);
        json_decref(run);
    }
    if (next == argc) {
        struct vt_output output;
        describe(baseline, ranges, argc - optind);
        vt_baseline_write(vt_output_open(&output, path), baseline);
        status = vt_output_close(&output) ? VT_EXIT_OK : VT_EXIT_USAGE;
    }
    json_decref(baseline);
    return status;
}

static const struct vt_flag_row flags[] = {
    {'o', "output", "FILE", "write there, not to stdout"}, VT_GATE_FLAGS, {0}};

const struct vt_command vt_baseline_command = {
    .name = "baseline",
    .operands = "RUN...",
    .summary = "make a small file for check --baseline from several runs",
    .description =
        "Keeps the most that each figure, and each site, reached in any of the runs. A run "
        "is a report, a ledger, a folder of one job's, or another baseline. The file has "
        "no lines, times or pids, and is meant to be committed.",
    .flags = flags,
    .run = make_baseline,
};
