#include "convert/convert_stretch.h"

#include "report/model.h"
#include "vramtrack/stretch.h"

static json_t *track_json(const struct vt_ledger *ledger,
                          const struct vt_stretch_track_record *track) {
    json_t *json = json_pack(
        "{so ss sI sI sI sI s[] s[]}", KEY_device, vt_ordinal_json(ledger, track->account),
        KEY_figure, vt_kind_name(track->figure), KEY_duration_us,
        (json_int_t)(track->duration / 1000), KEY_start, (json_int_t)track->start, KEY_peak,
        (json_int_t)track->peak, KEY_end, (json_int_t)track->end, KEY_low, KEY_high);
    /* A step is above the peak if the meter has since shown that it was counted too high. */
    for (size_t i = 0; i < track->count; i++) {
        vt_append(json, KEY_low, json_integer(VT_MIN(track->steps[i].low, track->peak)));
        vt_append(json, KEY_high, json_integer(VT_MIN(track->steps[i].high, track->peak)));
    }
    return json;
}

void vt_convert_stretch(struct vt_conversion *conversion) {
    const struct vt_ledger *ledger = conversion->ledger;
    json_t *process = conversion->process, *tracks = json_array(), *gains = json_object();
    VT_EACH_RECORD(ledger, stretch_track, VT_RECORD_STRETCH_TRACK, track)
        if (track->duration)
            json_array_append_new(tracks, track_json(ledger, track));
    if (json_array_size(tracks))
        json_object_set(process, KEY_stretch, tracks);
    VT_EACH_RECORD(ledger, stretch_site, VT_RECORD_STRETCH_SITE, site)
        if (site->took || site->kept || site->at_peak)
            vt_set(gains, vt_format("%u", site->site),
                   json_pack("{sI sI sI}", KEY_took, (json_int_t)site->took, KEY_kept,
                             (json_int_t)site->kept, KEY_at_peak, (json_int_t)site->at_peak));
    size_t index = 0;
    VT_EACH_RECORD(ledger, site, VT_RECORD_SITE, site) {
        if (!json_object_size(gains) || !vt_site_is_reported(site))
            continue;
        json_t *json = json_array_get(json_object_get(process, KEY_sites), index++);
        json_t *gain = json_object_get(gains, vt_format("%td", (const char *)site - ledger->bytes));
        if (gain)
            json_object_set(json, KEY_stretch, gain);
    }
    json_decref(tracks);
    json_decref(gains);
}
