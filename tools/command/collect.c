#include "command/collect.h"

#include <sys/wait.h>
#include <unistd.h>
#include <utlist.h>

#include "base/files.h"
#include "base/progress.h"
#include "convert/convert.h"
#include "convert/ending.h"
#include "diagnose/advice.h"
#include "load/load.h"

/* The program may have had no way to send its notice, but we know its ending in any case. */
static struct vt_roster_entry entry_of(const struct vt_child *child,
                                       const struct vt_ledger_header *header) {
    struct vt_roster_entry *entry = vt_roster_find(&child->roster, header->pid, header->start_ns);
    if (!entry)
        return (struct vt_roster_entry){.ended = header->pid == child->outcome.pid,
                                        .status = child->outcome.status};
    entry->reported = true;
    return *entry;
}

static json_t *convert(const struct vt_child *child, const char *id, char *bytes, size_t size,
                       const char *path) {
    struct vt_ledger ledger;
    if (!vt_is_ledger(bytes, size)) {
        vt_error("%s is no ledger: its process could not write it", path);
        return NULL;
    }
    if (!vt_ledger_open(&ledger, bytes, size, path))
        return NULL;
    struct vt_roster_entry entry = entry_of(child, ledger.header);
    if (entry.ended)
        vt_record_ending((void *)bytes, entry.status, entry.first.is_go);
    json_t *part = vt_report_new(), *process = vt_convert(&ledger);
    vt_ledger_close(&ledger);
    vt_set(process, KEY_run, json_string(id));
    if (entry.terminated && vt_int(process, KEY_signal) == SIGTERM &&
        vt_int(process, KEY_pid) != child->outcome.pid)
        vt_set(process, KEY_dismissed, json_true());
    vt_append(part, KEY_processes, process);
    return part;
}

static void add_ledger(json_t *report, struct vt_child *child, const char *id, const char *path) {
    size_t size;
    char *bytes = vt_read_file(path, &size);
    json_t *part = bytes ? convert(child, id, bytes, size, path) : NULL;
    child->keep |= !vt_merge(report, part, path);
    json_decref(part);
    free(bytes);
    /* If this link fails, the outer run counts the process as lost. */
    if (child->roster.outer)
        (void)!link(path, vt_format("%s/%s.%s", child->roster.outer, id, vt_basename(path)));
}

static json_t *run_record(const struct vt_child *child, const char *id) {
    const struct vt_outcome *outcome = &child->outcome;
    json_t *lost = json_array();
    const struct vt_roster_entry *entry;
    LL_FOREACH(child->roster.entries, entry)
        if (!entry->reported)
            json_array_insert_new(lost, 0,
                                  json_pack("{si so}", KEY_pid, entry->first.pid, KEY_program,
                                            vt_json_text(entry->first.program)));
    int status = outcome->status;
    return json_pack("{ss si so so so so so sO}", KEY_id, id, KEY_pid, outcome->pid, KEY_program,
                     vt_json_text(child->name), KEY_exit_status,
                     vt_json_known(WIFEXITED(status), WEXITSTATUS(status)), KEY_signal,
                     vt_json_known(WIFSIGNALED(status), WTERMSIG(status)), KEY_stop_signal,
                     vt_json_known(outcome->stop_signal, outcome->stop_signal), KEY_lost, lost,
                     KEY_survivors, outcome->survivors);
}

json_t *vt_collect(struct vt_child *child) {
    const char *id = child->id;
    json_t *report = vt_report_made_here();
    const char **paths =
        vt_is_folder(child->folder) ? vt_list_folder(child->folder, ".ledger") : NULL;
    size_t count = 0;
    while (paths && paths[count])
        count++;
    vt_progress_add(count);
    for (size_t i = 0; i < count; i++) {
        add_ledger(report, child, id, paths[i]);
        vt_progress_done(1);
    }
    vt_set(report, KEY_runs, json_pack("[o]", run_record(child, id)));
    vt_diagnose_report(report);
    return report;
}
