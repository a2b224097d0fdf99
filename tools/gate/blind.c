#include "gate/blind.h"

#include <signal.h>

#include "report/ending.h"
#include "report/runs.h"

/* A thousand ranks that died together are one reason. */
struct reason {
    const char *first;
    int count;
};

static void count(struct reason *reason, const json_t *process, const char *text) {
    if (!reason->count++)
        reason->first = vt_format("%s%s", vt_process_name(process), text);
}

static void add(json_t *reasons, const char *text) {
    if (text)
        json_array_append_new(reasons, vt_json_text(text));
}

static void add_counted(json_t *reasons, struct reason reason) {
    add(reasons, reason.count > 1
                     ? vt_format("%s (and %d more like it)", reason.first, reason.count - 1)
                     : reason.first);
}

static const char *gap_in(const json_t *process) {
    static const char *const notes[] = {"stopped", "blind_spot", "bypass", "array_format"};
    VT_EACH(note, process, KEY_notes)
        for (size_t i = 0; i < VT_COUNT(notes); i++)
            if (vt_is(note, KEY_note, notes[i])) {
                const char *text = vt_string(note, KEY_text);
                return vt_format(": %.*s", (int)(strlen(text) - vt_ends(text, ".")), text);
            }
    return NULL;
}

static const char *failed_start(const json_t *process) {
    if (vt_length(process, KEY_devices))
        return NULL;
    VT_EACH(failure, process, KEY_failures)
        if (vt_is(failure, KEY_api, "cuInit"))
            return vt_format(" could not start CUDA: %s", vt_error_text(failure));
    return NULL;
}

static bool is_main(const json_t *run, const json_t *process) {
    return run && vt_int(run, KEY_pid) == vt_int(process, KEY_pid);
}

static bool is_stop(int64_t number) {
    return number == SIGTERM || number == SIGINT;
}

/* A program may die of the signal, or catch it and choose any status. A shell reports such a death
 * of its child as 128 plus the signal, and timeout as 124. */
static bool was_stopped(const json_t *run) {
    int64_t status = vt_int(run, KEY_exit_status);
    if (vt_known(run, KEY_signal))
        return is_stop(vt_int(run, KEY_signal));
    return status > 128 ? is_stop(status - 128)
                        : vt_known(run, KEY_stop_signal) ||
                              (status == 124 && vt_is(run, KEY_program, "timeout"));
}

static bool ran_out_of_memory(const json_t *process) {
    VT_EACH(failure, process, KEY_failures)
        if (vt_flag(failure, KEY_fatal))
            return true;
    return false;
}

/* Returns what is wrong with the end of the program that `run` started, which may be a launcher. */
static const char *bad_end_of_run(const json_t *run, unsigned allowed) {
    const char *text = vt_ending(run);
    if (!text || !(allowed & VT_ALLOW_DEATHS))
        return text;
    return was_stopped(run) ? NULL
                            : vt_format("%s, which --allow deaths does not excuse in the main "
                                        "program",
                                        text);
}

/* The same for a process. `run` is NULL for one from a bare preload. */
static const char *bad_end(const json_t *run, const json_t *process, unsigned allowed) {
    const char *text = vt_ending(process);
    if (!run)
        return allowed & VT_ALLOW_DEATHS ? NULL : text;
    if (vt_flag(process, KEY_running))
        return text;
    if (is_main(run, process) && text && ran_out_of_memory(process))
        return "ran out of memory";
    if (is_main(run, process) && bad_end_of_run(run, allowed))
        return NULL; /* the run's own reason says it */
    return allowed & VT_ALLOW_DEATHS ? NULL : text;
}

static bool is_running(const json_t *report, const json_t *run, const json_t *survivor) {
    VT_EACH(process, report, KEY_processes)
        if (vt_flag(process, KEY_running) && vt_is(process, KEY_run, vt_string(run, KEY_id)) &&
            vt_int(process, KEY_pid) == vt_int(survivor, KEY_pid))
            return true;
    return false;
}

/* A report from `run` passes only if its record shows that the whole job was seen. */
static void add_from_runs(json_t *reasons, const json_t *report, unsigned allowed) {
    struct reason ends = {0}, daemons = {0};
    VT_EACH(run, report, KEY_runs) {
        const char *text = vt_flag(run, KEY_unfinished) ? NULL : bad_end_of_run(run, allowed);
        if (text)
            count(&ends, run, vt_format(" %s", text));
        VT_EACH(survivor, run, KEY_survivors)
            if (!(allowed & VT_ALLOW_DAEMONS) && !is_running(report, run, survivor))
                count(&daemons, survivor,
                      " outlived the program, and may yet use CUDA; if it never does, pass "
                      "--allow daemons");
    }
    add_counted(reasons, ends);
    add_counted(reasons, daemons);
    add(reasons, vt_lost_processes(report));
    add(reasons, vt_unfinished_runs(report));
    add(reasons, vt_mixed_runs(report));
}

json_t *vt_blind_reasons(const json_t *report, unsigned allowed) {
    json_t *reasons = json_array();
    VT_EACH(name, report, KEY_unreadable)
        add(reasons, vt_format("%s could not be read", json_string_value(name)));
    if (!vt_length(report, KEY_processes) && !vt_length(report, KEY_unreadable) &&
        !vt_lost_processes(report) && !vt_unfinished_runs(report))
        add(reasons, "no process used CUDA");
    add_from_runs(reasons, report, allowed);
    struct reason deaths = {0}, gaps = {0}, starts = {0};
    bool any_tensors = false, any_device = false;
    VT_EACH(process, report, KEY_processes) {
        const json_t *run = vt_run_of(report, process);
        const char *text = bad_end(run, process, allowed);
        if (text)
            count(&deaths, process, vt_format(" %s", text));
        if (!run && vt_known(process, KEY_run))
            count(&gaps, process, " belongs to a run whose record is not in the report");
        if ((text = gap_in(process)))
            count(&gaps, process, text);
        if ((text = failed_start(process)))
            count(&starts, process, text);
        any_device |= vt_length(process, KEY_devices) > 0;
        any_tensors |= vt_figure(json_object_get(process, KEY_host), KEY_max, KEY_tensors) > 0;
    }
    add_counted(reasons, deaths);
    add_counted(reasons, gaps);
    /* PyTorch looks for a GPU in runs that are meant for the CPU, and launchers do in passing. */
    if (!any_device && !any_tensors)
        add_counted(reasons, starts);
    if (!(allowed & VT_ALLOW_MISSING_RANKS))
        add(reasons, vt_missing_ranks(report));
    return reasons;
}
