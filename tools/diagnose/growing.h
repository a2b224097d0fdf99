/* What the rules and the views say of growth, and which rule a growing site falls to. */
#ifndef VT_GROWING_H
#define VT_GROWING_H

#include "report/model.h"

/* The growth of one site, or the sum of several. */
struct vt_gain {
    double bytes, blocks, rounding, per_second, per_cycle;
    bool without_rhythm; /* some site has no `per_cycle` */
};

void vt_gain_add(struct vt_gain *gain, const json_t *site);

/* "8.0 MiB a second", or for a slow rise "1.5 MiB an hour". */
const char *vt_rate_text(double per_second);

/* "8.0 MiB a cycle" where there is a rhythm, and else the rate. */
const char *vt_pace_text(struct vt_gain gain);

/* Whether the site's tensors pile up until the garbage collector frees them. */
bool vt_waits_for_collector(const json_t *site);

/* Whether the site grows by activations, which autograd keeps for a backward pass. */
bool vt_keeps_activations(const json_t *site);

/* Whether a kept graph would explain the site's growth: it holds activations, or the inputs of a
 * forward pass whose activations are kept. */
bool vt_is_in_kept_graph(const json_t *process, const json_t *site);

#endif
