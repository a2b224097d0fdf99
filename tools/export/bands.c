#include "export/bands.h"

static double *zeros(const json_t *track) {
    return vt_keep(vt_length(track, KEY_time_us) * sizeof(double));
}

struct vt_bands vt_bands_by_kind(const json_t *track) {
    /* What hardly moves lies at the bottom. */
    static const enum vt_kind order[] = {VT_CONTEXT,  VT_CODE,       VT_LOCAL_MEMORY,
                                         VT_OBJECTS,  VT_GRAPHS,     VT_ALLOCATED,
                                         VT_ROUNDING, VT_POOL_CACHE, VT_UNEXPLAINED};
    struct vt_bands bands = {0};
    const json_t *kinds = json_object_get(track, KEY_kinds);
    for (size_t k = 0; k < VT_COUNT(order); k++) {
        const char *kind = vt_kind_name(order[k]);
        if (!vt_known(kinds, kind))
            continue;
        double *bytes = zeros(track);
        for (size_t i = 0; i < vt_length(track, KEY_time_us); i++)
            bytes[i] = (double)vt_cell(kinds, kind, i);
        bands.at[bands.count++] = (struct vt_band){kind, "", kind, bytes};
    }
    return bands;
}

static double steadiness(const struct vt_band *band, size_t steps) {
    double sum = 0, most = 1;
    for (size_t i = 0; i < steps; i++) {
        sum += band->bytes[i];
        most = VT_MAX(most, band->bytes[i]);
    }
    return sum / most;
}

static struct vt_bands lines_of(const json_t *track) {
    struct vt_bands bands = {0};
    VT_EACH(line, track, KEY_lines) {
        if (line_index >= VT_SITE_BANDS)
            continue;
        double *bytes = zeros(track);
        for (size_t i = 0; i < vt_length(track, KEY_time_us); i++)
            bytes[i] = (double)vt_cell(line, KEY_bytes, i);
        bands.at[bands.count++] = (struct vt_band){
            vt_string(line, KEY_where), vt_basename(vt_or(vt_string(line, KEY_line), "")),
            vt_format("site%zu", line_index), bytes};
    }
    return bands;
}

struct vt_bands vt_bands_by_site(const json_t *track) {
    struct vt_bands lines = lines_of(track), bands = {0};
    const json_t *kinds = json_object_get(track, KEY_kinds);
    size_t steps = vt_length(track, KEY_time_us);
    double *unasked = zeros(track), *rest = zeros(track);
    bool any_rest = false;
    for (size_t i = 0; i < steps; i++) {
        double high = (double)vt_cell(track, KEY_high, i);
        rest[i] = kinds ? (double)vt_cell(kinds, KEY_allocated, i) : high;
        unasked[i] = high - rest[i];
        for (size_t line = 0; line < lines.count; line++)
            rest[i] -= lines.at[line].bytes[i];
        any_rest |= rest[i] != 0;
    }
    if (kinds)
        bands.at[bands.count++] =
            (struct vt_band){"context, code and other kinds", "", "unasked", unasked};
    for (; lines.count; lines.count--) {
        size_t best = 0;
        for (size_t i = 1; i < lines.count; i++)
            if (steadiness(&lines.at[i], steps) > steadiness(&lines.at[best], steps))
                best = i;
        bands.at[bands.count++] = lines.at[best];
        lines.at[best] = lines.at[lines.count - 1];
    }
    if (any_rest)
        bands.at[bands.count++] = (struct vt_band){"other sites", "", "rest", rest};
    return bands;
}

static int column_of(double time, double duration, int count) {
    return (int)VT_MAX(VT_MIN(time / duration * count, count - 1), 0);
}

struct vt_column *vt_columns(const json_t *track, double duration, int count) {
    struct vt_column *columns = vt_keep((size_t)count * sizeof *columns);
    size_t steps = vt_length(track, KEY_time_us);
    for (size_t i = 0; i < steps; i++) {
        int first = column_of((double)vt_cell(track, KEY_time_us, i), duration, count);
        int end = i + 1 < steps
                      ? column_of((double)vt_cell(track, KEY_time_us, i + 1), duration, count)
                      : count;
        double high = (double)vt_cell(track, KEY_high, i), low = (double)vt_track_low(track, i);
        for (struct vt_column *column = columns + first; column < columns + VT_MAX(end, first + 1);
             column++) {
            column->low = column->begun ? VT_MIN(column->low, low) : low;
            if (!column->begun || high > column->high)
                *column = (struct vt_column){i, high, column->low, true};
        }
    }
    return columns;
}
