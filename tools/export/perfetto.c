/* The JSON trace format that Perfetto reads. Figures and their largest rows are counters, phases
 * are slices, and failures are instants. */
#include "base/text.h"
#include "export/export.h"
#include "report/allocators.h"
#include "report/save.h"
#include "report/timeline.h"

struct trace {
    FILE *out;
    const json_t *process;
    int64_t pid;
    int64_t offset; /* How long after the earliest process this one's clock started. */
    bool begun;
};

/* Takes over `more`, which has the members that only some events have. */
static void event(struct trace *trace, const char *type, const char *name, size_t thread,
                  int64_t time, json_t *more) {
    json_t *json = json_pack("{ss ss sI sI sI}", KEY_ph, type, KEY_name, vt_printable(name),
                             KEY_pid, (json_int_t)trace->pid, KEY_tid, (json_int_t)thread, KEY_ts,
                             (json_int_t)trace->offset + time);
    json_object_update(json, more);
    fputs(trace->begun ? ",\n" : "\n", trace->out);
    trace->begun = true;
    vt_write_dense_json(trace->out, json);
    json_decref(json);
    json_decref(more);
}

static void name(struct trace *trace, const char *what, size_t thread, const char *text) {
    event(trace, "M", what, thread, 0,
          json_pack("{s{ss}}", KEY_args, KEY_name, vt_printable(text)));
}

static void counter(struct trace *trace, const json_t *track, const char *title,
                    const json_t *columns, const char *key) {
    const char *full = vt_known(track, KEY_device)
                           ? vt_format("GPU %lld %s", (long long)vt_int(track, KEY_device), title)
                           : vt_format("CPU %s", title);
    size_t count = vt_length(track, KEY_time_us);
    for (size_t i = 0; count && i <= count; i++) {
        if (i && i < count && vt_cell(columns, key, i) == vt_cell(columns, key, i - 1))
            continue;
        int64_t time = i < count ? vt_cell(track, KEY_time_us, i)
                                 : vt_int(vt_timeline(trace->process), KEY_duration_us);
        event(trace, "C", full, 0, time,
              json_pack("{s{sI}}", KEY_args, KEY_bytes, (json_int_t)vt_cell(columns, key, i)));
    }
}

static void write_counters(struct trace *trace, const json_t *track) {
    const char *figure = vt_string(track, KEY_figure), *kind;
    counter(trace, track, figure, track, KEY_high);
    json_t *kinds = json_object_get(track, KEY_kinds), *column;
    json_object_foreach(kinds, kind, column)
        counter(trace, track, vt_format("%s: %s", figure, kind), kinds, kind);
    VT_EACH(line, track, KEY_lines) {
        const json_t *site = json_array_get(json_object_get(trace->process, KEY_sites),
                                            (size_t)vt_int(line, KEY_site));
        const char *allocator = vt_allocator_name(site), *place = vt_string(line, KEY_line);
        counter(trace, track,
                vt_format("%s%s%s at %s%s%s", figure, allocator ? " of " : "", vt_or(allocator, ""),
                          vt_or(vt_string(line, KEY_where), "?"), place ? ", " : "",
                          vt_or(place, "")),
                line, KEY_bytes);
    }
}

static void write_marks(struct trace *trace, struct vt_export_options options) {
    const json_t *process = trace->process;
    /* Each row of phases gets a thread, because a thread's slices must nest and phases need not. */
    VT_EACH(row, vt_timeline(process), KEY_phases) {
        name(trace, "thread_name", row_index + 1, "phases");
        for (size_t i = 0; i < vt_length(row, KEY_start_us); i++) {
            struct vt_mark_entry mark = vt_mark_at(process, KEY_phases, row, i);
            event(trace, "X", vt_mark_text(mark), row_index + 1, mark.start,
                  json_pack("{sI}", KEY_dur, (json_int_t)(mark.end - mark.start)));
        }
    }
    VT_EACH(row, vt_timeline(process), KEY_failures) {
        for (size_t i = 0; i < vt_length(row, KEY_start_us); i++) {
            struct vt_mark_entry mark = vt_mark_at(process, KEY_failures, row, i);
            if (vt_is_chosen(mark.subject, options))
                event(trace, "i", vt_mark_text(mark), 0, mark.start,
                      json_pack("{ss s{sI ss}}", KEY_s, "p", KEY_args, KEY_error,
                                (json_int_t)vt_int(mark.subject, KEY_error), KEY_where,
                                vt_printable(vt_place_text(process, mark.subject))));
        }
    }
}

void vt_write_perfetto(FILE *out, const json_t *report, struct vt_export_options options) {
    int64_t earliest = INT64_MAX;
    VT_EACH(process, report, KEY_processes)
        if (vt_known(process, KEY_timeline))
            earliest = VT_MIN(earliest, vt_int(vt_timeline(process), KEY_start_us));
    struct trace trace = {.out = out};
    json_t *taken = json_object();
    fputs("{\"displayTimeUnit\":\"ms\",\"traceEvents\":[", out);
    VT_EACH(process, report, KEY_processes) {
        struct vt_kept mark = vt_keep_mark();
        trace.process = process;
        trace.offset = vt_known(process, KEY_timeline)
                           ? vt_int(vt_timeline(process), KEY_start_us) - earliest
                           : 0;
        /* Processes on two hosts may have one pid. No real one is above 2^22. */
        trace.pid = vt_int(process, KEY_pid);
        if (vt_known(taken, vt_format("%lld", (long long)trace.pid)))
            trace.pid = (1 << 22) + 1 + (int64_t)process_index;
        vt_set(taken, vt_format("%lld", (long long)trace.pid), json_true());
        name(&trace, "process_name", 0, vt_process_name(process));
        VT_EACH(track, vt_timeline(process), KEY_tracks)
            if (vt_is_chosen(track, options))
                write_counters(&trace, track);
        write_marks(&trace, options);
        vt_keep_release(mark);
    }
    fputs("\n]}\n", out);
    json_decref(taken);
}
