#include "convert/ending.h"

#include <sys/wait.h>

#include "ledger/live.h"
#include "report/ending.h"

/* In a header that is not complete, this marks `exit_status` as a status from wait. */
enum { WAITED = 1 << 30 };

void vt_record_ending(struct vt_ledger_header *header, int status, bool is_go) {
    if (header->complete)
        return;
    header->complete = is_go && WIFEXITED(status);
    header->exit_status = header->complete ? WEXITSTATUS(status) : WAITED | status;
}

static void add_status(json_t *process, const struct vt_ledger *ledger) {
    const struct vt_ledger_header *header = ledger->header;
    bool waited = !header->complete && (header->exit_status & WAITED);
    int status = header->exit_status & ~WAITED;
    vt_set(process, KEY_exit_status,
           waited ? vt_json_known(WIFEXITED(status), WEXITSTATUS(status))
                  : vt_json_known(header->complete, header->exit_status));
    vt_set(process, KEY_signal, vt_json_known(waited && WIFSIGNALED(status), WTERMSIG(status)));
    vt_set(process, KEY_running, json_false());
}

/* What was neither free nor in this process's footprint. */
static json_t *others(const json_t *device, const char *instant, int64_t free_bytes) {
    const json_t *held = json_object_get(device, instant);
    bool known = free_bytes >= 0 && vt_known(device, KEY_total) && vt_known(held, KEY_context);
    return vt_json_known(
        known, VT_MAX(vt_int(device, KEY_total) - free_bytes - vt_int(held, KEY_footprint), 0));
}

static void add_memory_facts(const struct vt_conversion *conversion, json_t *json,
                             const struct vt_failure_record *failure) {
    const struct vt_ledger_header *header = conversion->ledger->header;
    const struct vt_account_record *account =
        vt_ledger_at(conversion->ledger, failure->account, VT_RECORD_ACCOUNT);
    const json_t *device = vt_device_of(conversion->process, json);
    bool last =
        account && failure->last_oom_stamp && failure->last_oom_stamp == header->last_oom_stamp;
    vt_set(json, KEY_others,
           failure->first_oom ? others(device, KEY_oom, failure->free) : json_null());
    vt_set(json, KEY_fatal,
           json_boolean(last && failure->allocations == account->allocations &&
                        vt_ending(conversion->process) && !header->stopped));
    if (last)
        vt_set(json, KEY_last,
               json_pack("{so so so}", KEY_bytes,
                         vt_json_known(failure->last_bytes >= 0, failure->last_bytes), KEY_free,
                         vt_json_known(failure->last_free >= 0, failure->last_free), KEY_others,
                         others(device, KEY_last_oom, failure->last_free)));
}

void vt_convert_ending(struct vt_conversion *conversion) {
    const struct vt_ledger *ledger = conversion->ledger;
    json_t *process = conversion->process;
    vt_set(process, KEY_world_size,
           vt_json_known(ledger->header->world_size > 0, ledger->header->world_size));
    add_status(process, ledger);
    size_t index = 0;
    VT_EACH_RECORD(ledger, failure, VT_RECORD_FAILURE, failure)
        add_memory_facts(conversion,
                         json_array_get(json_object_get(process, KEY_failures), index++), failure);
    if (vt_ledger_is_live(ledger))
        vt_mark_running(process);
}

void vt_mark_running(json_t *process) {
    vt_set(process, KEY_running, json_true());
    VT_EACH(failure, process, KEY_failures)
        vt_set(failure, KEY_fatal, json_false());
}
