#include "convert/convert.h"

#include "convert/convert_oom.h"
#include "convert/convert_stretch.h"
#include "convert/ending.h"
#include "convert/training.h"
#include "convert/versions.h"
#include "diagnose/advice.h"
#include "report/model.h"

static json_t *phase_use(const struct vt_ledger *ledger, const struct vt_phase_use_record *use) {
    const struct vt_account_record *account = vt_ledger_at(ledger, use->account, VT_RECORD_ACCOUNT);
    json_t *peak = json_object(), *growth = json_object();
    bool host = account->ordinal == VT_HOST;
    for (unsigned i = 0; i < VT_PHASE_FIGURES; i++) {
        enum vt_kind figure = vt_phase_figure(i);
        bool known = figure == VT_TENSORS ? vt_tensors_known(ledger->header, account) : !host;
        vt_set(peak, vt_kind_name(figure), vt_json_known(known, use->peak[i]));
        vt_set(growth, vt_kind_name(figure),
               vt_json_known(known, vt_growth(use->growth[i], account->current[figure])));
    }
    return json_pack("{so so so}", KEY_device, vt_ordinal_json(ledger, use->account), KEY_peak,
                     peak, KEY_growth, growth);
}

static void convert_phases(struct vt_conversion *conversion) {
    const struct vt_ledger *ledger = conversion->ledger;
    json_t *by_ref = json_object();
    VT_EACH_RECORD(ledger, phase, VT_RECORD_PHASE, phase) {
        json_t *row =
            json_pack("{so sI sb s[]}", KEY_name,
                      vt_json_text(vt_or(vt_ledger_text(ledger, phase->name), "?")), KEY_calls,
                      (json_int_t)phase->calls, KEY_open, phase->open != 0, KEY_devices);
        json_object_set(by_ref, vt_format("%td", (const char *)phase - ledger->bytes), row);
        vt_append(conversion->process, KEY_phases, row);
    }
    VT_EACH_RECORD(ledger, phase_use, VT_RECORD_PHASE_USE, use)
        vt_append(json_object_get(by_ref, vt_format("%u", use->phase)), KEY_devices,
                  phase_use(ledger, use));
    json_decref(by_ref);
}

json_t *vt_convert(const struct vt_ledger *ledger) {
    struct vt_conversion conversion = vt_conversion_begin(ledger);
    VT_EACH_RECORD(ledger, site, VT_RECORD_SITE, site)
        if (vt_site_is_reported(site))
            vt_convert_one_site(&conversion, site);
    vt_convert_failures(&conversion);
    vt_convert_devices(&conversion);
    vt_convert_allocators(&conversion);
    vt_convert_categories(&conversion);
    vt_convert_ending(&conversion);
    vt_convert_oom(&conversion);
    vt_convert_versions(&conversion);
    convert_phases(&conversion);
    vt_convert_notes(&conversion);
    vt_convert_timeline(&conversion);
    vt_convert_stretch(&conversion);
    vt_diagnose(conversion.process);
    return vt_conversion_end(&conversion);
}

json_t *vt_convert_site(const struct vt_ledger *ledger, uint64_t ref) {
    const struct vt_site_record *site = vt_ledger_at(ledger, ref, VT_RECORD_SITE);
    if (!site)
        return NULL;
    struct vt_conversion conversion = vt_conversion_begin(ledger);
    conversion.frames.hurried = true;
    vt_convert_one_site(&conversion, site);
    return vt_conversion_end(&conversion);
}
