/* A baseline: the most that each gated figure, and each site in it, reached in some runs. */
#ifndef VT_BASELINE_H
#define VT_BASELINE_H

#include "gate/figures.h"
#include "gate/reading.h"

/* Reads a baseline, or makes one of a report, a ledger or a folder. On failure, says why, and sets
 * `*status` to the command's. */
json_t *vt_baseline_load(const char *path, const struct vt_reading *reading, int *status);

/* Raises `baseline` to `other`, which may lose sites that `baseline` stands for. */
void vt_baseline_merge(json_t *baseline, const json_t *other);

/* The same figures give the same bytes: sorted, and with no line, time or pid. */
void vt_baseline_write(FILE *out, const json_t *baseline);

/* {value, sites}, or NULL where a run did not know the figure. */
static inline json_t *vt_baseline_figure(const json_t *baseline, enum vt_gate gate) {
    json_t *figure = json_object_get(json_object_get(baseline, KEY_figures), vt_gate_name(gate));
    return json_is_object(figure) ? figure : NULL;
}

#endif
