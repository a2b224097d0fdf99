/* The figures that a gate can be put on. */
#ifndef VT_GATE_FIGURES_H
#define VT_GATE_FIGURES_H

#include "report/model.h"

/* Peaks of different processes or GPUs need not coincide, so a peak is that of the largest single
 * account, which is one process on one GPU or on the host. Leaks, contexts and growth do add up,
 * over the whole run. */
enum vt_gate {
    VT_GATE_ALLOCATED,
    VT_GATE_FOOTPRINT,
    VT_GATE_CONTEXT,
    VT_GATE_TENSORS,
    VT_GATE_CPU_TENSORS,
    VT_GATE_LEAKED,
    VT_GATE_CONTEXTS,
    VT_GATE_MANAGED,
    VT_GATE_PINNED,
    VT_GATE_GROWTH,
    VT_GATES
};
#define VT_GATE_NAMES                                                                              \
    "allocated|footprint|context|tensors|cpu_tensors|leaked|contexts|managed|pinned|growth"

const char *vt_gate_name(enum vt_gate gate);

/* Whether it comes from a meter, and so moves with the GPU and the driver. */
static inline bool vt_gate_measured(enum vt_gate gate) {
    return gate == VT_GATE_FOOTPRINT || gate == VT_GATE_CONTEXT;
}

/* Returns the value as a size, or for contexts as a count. */
const char *vt_gate_text(const char *name, double value);

/* The true figure lies between `value` and `at_most`, which are equal unless there is a `bound`.
 * The two texts continue a sentence that begins with the figure's name. */
struct vt_gate_figure {
    int64_t value;
    int64_t at_most;                /* INT64_MAX if nothing limits it */
    const char *bound;              /* why `value` may be too low; else NULL */
    const char *unknown;            /* why neither number can be trusted; else NULL */
    bool absent;                    /* the run has no such thing at all */
    const json_t *process, *device; /* the largest account; NULL for a sum, and for the host */
};

struct vt_gate_figure vt_gate_figure(const json_t *report, enum vt_gate gate);

/* Returns the sites that make up the figure in the largest account, or with `everywhere` the most
 * that each has in any account. They are entries as report/match.h describes them. */
json_t *vt_gate_sites(const json_t *report, enum vt_gate gate, bool everywhere);

/* Raises each site in `sites` to its value in `other`, and adds those that it lacks. */
void vt_gate_sites_raise(json_t *sites, json_t *other);

#endif
