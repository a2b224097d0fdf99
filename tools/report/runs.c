#include "report/runs.h"

#include "base/text.h"
#include "report/ending.h"

static const json_t *find_run(const json_t *report, const char *id) {
    VT_EACH(run, report, KEY_runs)
        if (vt_is(run, KEY_id, id))
            return run;
    return NULL;
}

const json_t *vt_run_of(const json_t *report, const json_t *process) {
    return vt_known(process, KEY_run) ? find_run(report, vt_string(process, KEY_run)) : NULL;
}

void vt_merge_runs(json_t *report, const json_t *part) {
    VT_EACH(run, part, KEY_runs) {
        if (!vt_known(report, KEY_runs))
            vt_set(report, KEY_runs, json_array());
        if (!find_run(report, vt_string(run, KEY_id)))
            vt_append(report, KEY_runs, json_incref(run));
    }
}

void vt_add_unfinished_run(json_t *report, const char *path) {
    const char *id = vt_basename(path) + strlen(VT_UNFINISHED_PREFIX);
    json_t *part =
        json_pack("{s[{so sb}]}", KEY_runs, KEY_id,
                  vt_json_text(vt_format("%.*s", (int)strcspn(id, "."), id)), KEY_unfinished, true);
    vt_merge_runs(report, part);
    json_decref(part);
}

const char *vt_unfinished_runs(const json_t *report) {
    VT_EACH(run, report, KEY_runs)
        if (vt_flag(run, KEY_unfinished))
            return vt_format("a run into this folder was killed or has not ended, and has left "
                             "only " VT_UNFINISHED_PREFIX "%s" VT_UNFINISHED_SUFFIX,
                             vt_shorten(vt_or(vt_string(run, KEY_id), "?"), 20));
    return NULL;
}

const char *vt_process_names(const json_t *list) {
    const char *first = vt_process_name(json_array_get(list, 0));
    size_t count = json_array_size(list);
    return count > 1 ? vt_format("%s and %zu more", first, count - 1) : first;
}

const char *vt_lost_processes(const json_t *report) {
    json_t *lost = json_array();
    VT_EACH(run, report, KEY_runs)
        json_array_extend(lost, json_object_get(run, KEY_lost));
    const char *text = NULL;
    if (json_array_size(lost))
        text = vt_format("%s used CUDA and left no ledger: the temporary folder was cleaned, was "
                         "full, or was closed to its user",
                         vt_process_names(lost));
    json_decref(lost);
    return text;
}

const char *vt_mixed_runs(const json_t *report) {
    json_t *run_by_rank = json_object();
    const char *text = NULL;
    VT_EACH(process, report, KEY_processes) {
        if (text || !vt_string(process, KEY_run) || !vt_known(process, KEY_rank))
            continue;
        const char *rank = vt_format("%lld", (long long)vt_int(process, KEY_rank));
        if (!vt_known(run_by_rank, rank))
            json_object_set(run_by_rank, rank, json_object_get(process, KEY_run));
        else if (!vt_is(run_by_rank, rank, vt_string(process, KEY_run)))
            text =
                vt_format("rank %s is there from two runs, as when a folder is used again", rank);
    }
    json_decref(run_by_rank);
    return text;
}
