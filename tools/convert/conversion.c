#include "convert/conversion.h"

#include "report/model.h"

json_t *vt_ordinal_json(const struct vt_ledger *ledger, vt_ref ref) {
    const struct vt_account_record *account = vt_ledger_at(ledger, ref, VT_RECORD_ACCOUNT);
    return vt_json_known(account && account->ordinal != VT_HOST, account ? account->ordinal : 0);
}

struct vt_conversion vt_conversion_begin(const struct vt_ledger *ledger) {
    static const char *const loading[] = {NULL, "eager", "lazy", "eager"};
    const struct vt_ledger_header *header = ledger->header;
    json_t *process = json_pack(
        "{si so so sb ss sI so ss? s{} s[] s[] s[] s[] s[] s[] s[] s[]}", KEY_pid, header->pid,
        KEY_program, vt_json_text(vt_or(vt_ledger_text(ledger, header->program), "?")), KEY_rank,
        vt_json_known(header->rank >= 0, header->rank), KEY_complete, header->complete != 0,
        KEY_host_id, vt_format("%016llx", (unsigned long long)header->host_id), KEY_start_ms,
        (json_int_t)(header->start_ns / 1000000), KEY_driver_version,
        vt_json_known(header->driver_version, header->driver_version), KEY_module_loading,
        header->loading < VT_COUNT(loading) ? loading[header->loading] : NULL, KEY_settings,
        KEY_notes, KEY_advice, KEY_devices, KEY_frames, KEY_sites, KEY_failures, KEY_phases,
        KEY_gpu_code);
    return (struct vt_conversion){.ledger = ledger,
                                  .frames.ledger = ledger,
                                  .process = process,
                                  .frame_indexes = json_object()};
}

json_t *vt_conversion_end(struct vt_conversion *conversion) {
    vt_frames_close(&conversion->frames);
    json_decref(conversion->frame_indexes);
    return conversion->process;
}
