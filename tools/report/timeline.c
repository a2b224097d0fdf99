#include "report/timeline.h"

const json_t *vt_track(const json_t *process, const json_t *device, const char *figure) {
    VT_EACH(track, vt_timeline(process), KEY_tracks)
        if (vt_is_on(track, device) && vt_is(track, KEY_figure, figure) &&
            vt_length(track, KEY_time_us))
            return track;
    return NULL;
}

struct vt_mark_entry vt_mark_at(const json_t *process, const char *list, const json_t *row,
                                size_t index) {
    int64_t start = vt_cell(row, KEY_start_us, index);
    return (struct vt_mark_entry){
        .start = start,
        .end = start + vt_cell(row, KEY_duration_us, index),
        .count = vt_cell(row, KEY_count, index),
        .others = vt_cell(row, KEY_others, index),
        .subject =
            json_array_get(json_object_get(process, list), (size_t)vt_cell(row, KEY_index, index))};
}

const char *vt_mark_text(struct vt_mark_entry mark) {
    const char *text = vt_string(mark.subject, KEY_name);
    if (!text)
        text = vt_format("%s failed", vt_or(vt_string(mark.subject, KEY_api), "?"));
    if (mark.count > 1)
        text = vt_format("%s x%lld", text, (long long)mark.count);
    if (mark.others)
        text =
            vt_format("%s and %lld other%s", text, (long long)mark.others, vt_plural(mark.others));
    return text;
}

const char *vt_duration(double microseconds) {
    if (microseconds < 1e3)
        return vt_format("%.0f us", microseconds);
    if (microseconds < 999.5e3)
        return vt_format("%.3g ms", microseconds / 1e3);
    if (microseconds < 120e6)
        return vt_format("%.3g s", microseconds / 1e6);
    long long seconds = (long long)VT_MIN(microseconds / 1e6 + 0.5, 1e15);
    if (seconds < 7200)
        return vt_format("%lld min %lld s", seconds / 60, seconds % 60);
    return vt_format("%lld h %lld min", seconds / 3600, seconds / 60 % 60);
}
