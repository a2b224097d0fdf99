/* The report's page. Its data is an index of all processes, and then each process by itself, so
 * that a thousand ranks open as fast as one. */
#include "export/bands.h"
#include "page/embed.h"
#include "page/page.h"
#include "page/process.h"
#include "page/shell.h"
#include "report/runs.h"
#include "view/parts.h"
#include "view/text.h"

enum { SPARK_COLUMNS = 64 };

static json_t *heights_of(const json_t *process, const json_t *device) {
    const json_t *track = vt_track(process, device, device ? "footprint" : "tensors");
    double duration = VT_MAX(vt_real(vt_timeline(process), KEY_duration_us), 1);
    const struct vt_column *columns = vt_columns(track, duration, SPARK_COLUMNS);
    json_t *heights = json_array();
    for (int x = 0; track && x < SPARK_COLUMNS; x++)
        json_array_append_new(heights, json_integer((json_int_t)VT_MIN(columns[x].high, 1e18)));
    return heights;
}

/* NULL for a GPU that the process only knew of, or a host on which it held nothing. */
static json_t *subject_of(const json_t *process, const json_t *device, size_t number, bool needed) {
    bool oom = false, idle = false;
    VT_EACH(site, process, KEY_sites) {
        needed |= vt_is_on(site, device);
        idle |= vt_is_on(site, device) && json_is_false(json_object_get(site, KEY_used));
    }
    VT_EACH(failure, process, KEY_failures)
        oom |= vt_is_on(failure, device) && vt_is_oom(failure);
    if (!needed && !(device && oom))
        return NULL;
    return json_pack("{sI sO? sb sb so}", KEY_process, (json_int_t)number, KEY_device, device,
                     KEY_oom, oom, KEY_idle, idle, KEY_heights, heights_of(process, device));
}

static json_t *outline_of(const json_t *process) {
    static const char *const keys[] = {KEY_pid,      KEY_program,   KEY_rank,
                                       KEY_complete, KEY_signal,    KEY_exit_status,
                                       KEY_running,  KEY_dismissed, KEY_host};
    json_t *outline = json_object();
    for (size_t i = 0; i < VT_COUNT(keys); i++)
        if (vt_known(process, keys[i]))
            json_object_set(outline, keys[i], json_object_get(process, keys[i]));
    return outline;
}

static json_t *index_of(const json_t *report, struct vt_member leading) {
    const char *missing = vt_or(vt_missing_ranks(report),
                                vt_or(vt_lost_processes(report), vt_unfinished_runs(report)));
    json_t *index = json_pack("{s[] s[] si ss?}", KEY_processes, KEY_subjects, KEY_leading, 0,
                              KEY_missing, missing);
    VT_EACH(process, report, KEY_processes) {
        vt_append(index, KEY_processes, outline_of(process));
        const json_t *devices = json_object_get(process, KEY_devices);
        size_t before = vt_length(index, KEY_subjects);
        for (size_t i = 0; i <= json_array_size(devices); i++) {
            const json_t *device = json_array_get(devices, i);
            size_t count = vt_length(index, KEY_subjects);
            bool leads = process == leading.process && device == leading.device;
            json_t *subject =
                subject_of(process, device, process_index, leads || (!device && count == before));
            if (leads)
                vt_set(index, KEY_leading, json_integer((json_int_t)count));
            if (subject)
                vt_append(index, KEY_subjects, subject);
        }
    }
    return index;
}

/* The whole text report, or its sentences about failures. To be freed. */
static char *text_of(const json_t *report, bool only_failures) {
    char *text;
    size_t size;
    FILE *out = vt_checked(open_memstream(&text, &size));
    struct vt_view view = {.out = out, .report = report, .options = VT_TEXT_DEFAULTS, .top = 5};
    if (only_failures) {
        (void)vt_show_fatal_failure(&view);
        vt_show_failures(&view);
    } else {
        vt_write_text(out, report, view.options);
    }
    return vt_checked(fclose(out) ? NULL : text);
}

static json_t *data_of(json_t *process) {
    json_t *alone = vt_report_new(), *data = vt_page_process(process);
    vt_append(alone, KEY_processes, json_incref(process));
    char *failed = text_of(alone, true);
    vt_set(data, KEY_process, json_incref(process));
    vt_set(data, KEY_failed, vt_json_text(failed));
    free(failed);
    json_decref(alone);
    return data;
}

void vt_write_html(FILE *out, const json_t *report, struct vt_export_options options) {
    struct vt_member leading = vt_leading(report, options.text.device, false);
    vt_page_begin(out,
                  leading.process
                      ? vt_format("%s - vramtrack", vt_string(leading.process, KEY_program))
                      : "vramtrack",
                  vt_report_html);
    vt_page_data(out, "index", index_of(report, leading));
    VT_EACH(process, report, KEY_processes) {
        struct vt_kept mark = vt_keep_mark();
        vt_page_data(out, vt_format("process-%zu", process_index), data_of(process));
        vt_keep_release(mark);
    }
    char *text = text_of(report, false);
    vt_page_end(out, text, vt_report_js);
    free(text);
}
