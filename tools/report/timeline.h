/* Reads a process's timeline. Like model.h, these take NULL and missing keys. */
#ifndef VT_REPORT_TIMELINE_H
#define VT_REPORT_TIMELINE_H

#include "report/model.h"

/* A column's last value holds to the end. Null reads as 0. */
static inline int64_t vt_cell(const json_t *object, const char *key, size_t index) {
    const json_t *column = json_object_get(object, key);
    return json_integer_value(json_array_get(column, VT_MIN(index, json_array_size(column) - 1)));
}

static inline int64_t vt_track_low(const json_t *track, size_t index) {
    return vt_cell(track, vt_known(track, KEY_low) ? KEY_low : KEY_high, index);
}

static inline const json_t *vt_timeline(const json_t *process) {
    return json_object_get(process, KEY_timeline);
}

/* One figure of a device, or with NULL of the host. NULL if it never left 0. */
const json_t *vt_track(const json_t *process, const json_t *device, const char *figure);

/* One entry of a row of phases or failures. */
struct vt_mark_entry {
    int64_t start, end, count, others;
    const json_t *subject; /* NULL if the report lacks it */
};

/* `list` is "phases" or "failures". */
struct vt_mark_entry vt_mark_at(const json_t *process, const char *list, const json_t *row,
                                size_t index);

/* "forward", "forward x12" or "forward x12 and 30 others"; for a failure, the call's name. */
const char *vt_mark_text(struct vt_mark_entry mark);

/* "250 us", "1.5 ms", "12 s", "3 min 20 s", "2 h 5 min". */
const char *vt_duration(double microseconds);

#endif
