/* What the two halves of the timeline's conversion share. */
#ifndef VT_STEPS_H
#define VT_STEPS_H

#include "convert/conversion.h"
#include "vramtrack/timeline.h"

/* From this time to the next step's, the figure lay between `low` and the point's. */
struct vt_step {
    uint64_t time;
    int64_t low;
    struct vt_point point;
};

struct vt_steps {
    struct vt_step at[2 * VT_SPANS];
    size_t count;
};

struct vt_timeline_source {
    const struct vt_ledger *ledger;
    const json_t *process;
    uint32_t *indexes; /* by ref / 8: a record's place in its list in the report, plus one */
    uint64_t end;
};

/* -1 unless the report has a record of this type for `ref`. */
static inline int64_t vt_index_of(const struct vt_timeline_source *source, vt_ref ref,
                                  enum vt_record_type type) {
    return vt_ledger_at(source->ledger, ref, type) ? (int64_t)source->indexes[ref / 8] - 1 : -1;
}

/* A column's last value holds to the end, so that a constant costs one number. */
static inline json_t *vt_trimmed(json_t *column) {
    size_t size = json_array_size(column);
    while (size > 1 &&
           json_equal(json_array_get(column, size - 1), json_array_get(column, size - 2)))
        json_array_remove(column, --size);
    return column;
}

/* The largest lines of code in a track, each with its column. */
json_t *vt_convert_lines(const struct vt_timeline_source *source, const struct vt_steps *steps);

#endif
