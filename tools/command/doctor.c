#include <sys/wait.h>

#include "command/collect.h"
#include "command/commands.h"
#include "gpu/probe.h"
#include "vramtrack/options.h"

/* The whole way from a hook to a report: the probe's blocks must be there, under its own frames. */
static bool report_has_stacks(const json_t *report) {
    VT_EACH(process, report, KEY_processes)
        VT_EACH(site, process, KEY_sites)
            if (vt_int(site, KEY_total) == VT_PROBE_BLOCK && vt_length(site, KEY_stack) > 2 &&
                vt_known(site, KEY_headline))
                return true;
    return false;
}

static int doctor(int argc, char **argv) {
    int ordinal = 0;
    while (vt_next_flag(&vt_doctor_command, argc, argv) != -1)
        ordinal = vt_number_flag(0);
    vt_no_operands(argc, argv);
    for (unsigned id = 0; id < VT_OPTION_COUNT; id++)
        unsetenv(vt_option_row(id)->variable);

    struct vt_child child = {.id = vt_new_run_id(), .kept_file = "/dev/stdout"};
    int status = VT_EXIT_CANNOT_JUDGE;
    if (vt_child_run(&child,
                     (char *[]){"/proc/self/exe", "--probe", vt_format("%d", ordinal), NULL}) &&
        child.outcome.started) {
        status = WIFEXITED(child.outcome.status) ? WEXITSTATUS(child.outcome.status) : VT_EXIT_NO;
        if (WIFSIGNALED(child.outcome.status))
            vt_error("the check died of signal %d", WTERMSIG(child.outcome.status));
    }
    if (status == VT_EXIT_OK) {
        json_t *report = vt_collect(&child);
        status = report_has_stacks(report) ? VT_EXIT_OK : VT_EXIT_NO;
        puts(status ? "The figures agree, but the report lacks the call stacks."
                    : "The figures agree with what was asked for and with NVML.");
        json_decref(report);
    }
    vt_child_clean(&child);
    return status;
}

static int probe(int argc, char **argv) {
    return argc == 2 ? vt_probe((int)vt_parse_count(argv[1])) : VT_EXIT_USAGE;
}

static const struct vt_flag_row flags[] = {
    {'d', "device", "N", "the CUDA ordinal of the GPU to check (default: 0)"}, {0}};

const struct vt_command vt_doctor_command = {
    .name = "doctor",
    .summary = "check on this GPU that the figures are right",
    .description =
        "Takes known amounts of memory on a GPU by each route and API, and compares "
        "vramtrack's figures with them and with NVML's. It needs about 300 MiB beside a context. "
        "Exits 0 if they agree, 1 if not, and 3 if it cannot judge. The output is safe to post.",
    .flags = flags,
    .run = doctor,
};

const struct vt_command vt_probe_command = {.name = "--probe", .run = probe};
