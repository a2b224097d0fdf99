#include "report/ending.h"

#include "base/text.h"

enum { RANGES_WIDTH = 28 };

const char *vt_process_name(const json_t *process) {
    const char *rank = "";
    if (vt_known(process, KEY_rank))
        rank = vt_format(", rank %lld", (long long)vt_int(process, KEY_rank));
    return vt_format("%s (pid %lld%s)", vt_shorten(vt_or(vt_string(process, KEY_program), "?"), 40),
                     (long long)vt_int(process, KEY_pid), rank);
}

const char *vt_ending(const json_t *process) {
    int number = (int)vt_int(process, KEY_signal), status = (int)vt_int(process, KEY_exit_status);
    if (number && vt_flag(process, KEY_dismissed))
        return NULL;
    if (number)
        return vt_format("died of signal %d (%s)", number, strsignal(number));
    if (vt_flag(process, KEY_running))
        return "was still running";
    if (!vt_flag(process, KEY_complete) && !vt_known(process, KEY_exit_status))
        return "died with no normal end (a kill, a crash, abort, _exit or exec)";
    return status ? vt_format("exited with status %d", status) : NULL;
}

const char *vt_ending_in_full(const json_t *process) {
    const char *text = vt_ending(process);
    if (text || vt_flag(process, KEY_complete))
        return vt_or(text, "exited with status 0");
    return vt_flag(process, KEY_dismissed) ? "was ended by its own program"
                                           : "ended without its exit handlers (_exit or exec)";
}

static const char *with_range(const char *list, int64_t first, int64_t last) {
    if (strlen(list) > RANGES_WIDTH)
        return vt_ends(list, "...") ? list : vt_format("%s, ...", list);
    list = vt_format("%s%s%lld", list, *list ? ", " : "", (long long)first);
    return last > first ? vt_format("%s-%lld", list, (long long)last) : list;
}

const char *vt_ranges(const int64_t *numbers, size_t count) {
    const char *list = "";
    for (size_t first = 0, last; first < count; first = last + 1) {
        for (last = first; last + 1 < count && numbers[last + 1] - numbers[last] <= 1;)
            last++;
        list = with_range(list, numbers[first], numbers[last]);
    }
    return list;
}

static const char *missing_from(const json_t *report, int64_t size) {
    int64_t *ranks = vt_keep((vt_length(report, KEY_processes) + 1) * sizeof *ranks);
    size_t count = 0;
    VT_EACH(process, report, KEY_processes)
        if (vt_int(process, KEY_world_size) == size && vt_known(process, KEY_rank) &&
            vt_int(process, KEY_rank) >= 0 && vt_int(process, KEY_rank) < size)
            ranks[count++] = vt_int(process, KEY_rank);
    vt_sort_numbers(ranks, count);
    ranks[count] = size;
    const char *list = "";
    int64_t missing = 0, expected = 0;
    for (size_t i = 0; i <= count; expected = ranks[i++] + 1) {
        if (ranks[i] <= expected)
            continue;
        list = with_range(list, expected, ranks[i] - 1);
        missing += ranks[i] - expected;
    }
    return missing ? vt_format("rank%s %s of %lld %s missing", vt_plural(missing), list,
                               (long long)size, missing == 1 ? "is" : "are")
                   : NULL;
}

const char *vt_missing_ranks(const json_t *report) {
    json_t *sizes = json_object();
    const char *missing = NULL;
    VT_EACH(process, report, KEY_processes) {
        const char *size = vt_format("%lld", (long long)vt_int(process, KEY_world_size));
        if (missing || vt_int(process, KEY_world_size) <= 0 || vt_known(sizes, size))
            continue;
        vt_set(sizes, size, json_true());
        missing = missing_from(report, vt_int(process, KEY_world_size));
    }
    json_decref(sizes);
    return missing;
}

const char *vt_error_text(const json_t *failure) {
    /* The driver and the runtime agree on these numbers. */
    static const struct {
        int error;
        const char *name;
    } names[] = {{1, "invalid value"},
                 {2, "out of memory"},
                 {3, "not initialized"},
                 {34, "stub library"},
                 {35, "driver missing or too old"},
                 {46, "device unavailable"},
                 {100, "no device"},
                 {101, "invalid device"},
                 {200, "invalid image"},
                 {201, "invalid context"},
                 {209, "no code for this GPU"},
                 {400, "invalid handle"},
                 {500, "not found"},
                 {700, "illegal address"},
                 {701, "launch out of resources"},
                 {709, "context is destroyed"},
                 {719, "launch failed"},
                 {801, "not supported"},
                 {803, "driver mismatch"},
                 {900, "not allowed during capture"},
                 {901, "capture invalidated"}};
    for (size_t i = 0; i < VT_COUNT(names); i++)
        if (names[i].error == vt_int(failure, KEY_error))
            return vt_format("%s (error %d)", names[i].name, names[i].error);
    return vt_format("error %lld", (long long)vt_int(failure, KEY_error));
}
