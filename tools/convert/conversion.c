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
        "{si so so sb ss sI so ss? s{} s[] s[] s[] s[] s[] s[] s[] s[]}", "pid", header->pid,
        "program", vt_json_text(vt_or(vt_ledger_text(ledger, header->program), "?")), "rank",
        vt_json_known(header->rank >= 0, header->rank), "complete", header->complete != 0,
        "host_id", vt_format("%016llx", (unsigned long long)header->host_id), "start_ms",
        (json_int_t)(header->start_ns / 1000000), "driver_version",
        vt_json_known(header->driver_version, header->driver_version), "module_loading",
        header->loading < VT_COUNT(loading) ? loading[header->loading] : NULL, "settings", "notes",
        "advice", "devices", "frames", "sites", "failures", "phases", "gpu_code");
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
