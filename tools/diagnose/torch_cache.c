/* PyTorch reserved far more than its tensors took. That has five causes, with a cure for each, and
 * the library has noted which of them made the pool grow (see interpose/ledger/pool_growth.c). */
#include "base/text.h"
#include "diagnose/remedies.h"
#include "diagnose/rule.h"

static const json_t *causes_of(const struct vt_evidence *e) {
    return json_object_get(vt_allocator_on(e->device, "torch"), KEY_passed_over);
}

static double excess(const struct vt_evidence *e) {
    return vt_real(vt_allocator_on(e->device, "torch"), KEY_reserved) -
           vt_real(vt_allocator_on(e->device, "torch"), KEY_peak);
}

/* The score belongs to the site that last made the pool grow for this cause. Tensors that wait for
 * the garbage collector swell the pool too, and are the thing to mend first. */
static double because_of(const struct vt_evidence *e, const char *cause) {
    const json_t *part = json_object_get(causes_of(e), cause);
    const json_t *site =
        json_array_get(json_object_get(e->process, KEY_sites), (size_t)vt_int(part, KEY_site));
    if (!part || site != e->site || vt_has_advice(e->process, "reference_cycle", e->device))
        return 0;
    return VT_MIN(vt_real(part, KEY_bytes), excess(e));
}

static const char *advise(const struct vt_evidence *e, const char *cause, const char *cure) {
    return vt_format("PyTorch reserved %s more than its tensors ever took: %s, as at %s. %s; that "
                     "should save about %s.",
                     vt_size(excess(e)), cause, vt_evidence_place(e), cure, vt_size(e->bytes));
}

static double score_misfit(const struct vt_evidence *e) {
    return vt_torch_has(e->process, "expandable_segments:True") ? 0 : because_of(e, "misfit");
}

static const char *say_misfit(const struct vt_evidence *e) {
    return advise(e, "cached blocks were too small for later requests",
                  vt_format("Try %s", vt_expandable_setting(e->process)));
}

static double score_streams(const struct vt_evidence *e) {
    return because_of(e, "streams");
}

static const char *say_streams(const struct vt_evidence *e) {
    return advise(e, "each stream has its own cache, and cannot use another's",
                  "Use fewer streams, and use the same ones again");
}

static double score_graphs(const struct vt_evidence *e) {
    return because_of(e, "graphs");
}

static const char *say_graphs(const struct vt_evidence *e) {
    return advise(e, "each captured graph keeps memory for itself",
                  VT_SHARE_GRAPH_POOLS ", if they never replay at the same time");
}

/* With max_split_size_mb, the user has asked that large blocks be passed over. */
static double withheld(const struct vt_evidence *e, bool for_other_streams) {
    return vt_flag(causes_of(e), KEY_delays_frees) == for_other_streams &&
                   !vt_torch_has(e->process, "max_split_size_mb")
               ? because_of(e, "withheld")
               : 0;
}

static double score_delayed(const struct vt_evidence *e) {
    return withheld(e, true);
}

static const char *say_delayed(const struct vt_evidence *e) {
    return advise(
        e, "after record_stream, freed blocks wait for the other stream",
        "In its place, make the first stream wait (wait_stream) before the tensor is freed");
}

static double score_private(const struct vt_evidence *e) {
    return withheld(e, false);
}

static const char *say_private(const struct vt_evidence *e) {
    return advise(e, "blocks that would have fitted lay in another MemPool",
                  "Share one torch.cuda.MemPool, or delete those that are done with");
}

#define RULE(id, cause)                                                                            \
    const struct vt_rule vt_rule_##id = {.name = #id,                                              \
                                         .score = score_##cause,                                   \
                                         .say = say_##cause,                                       \
                                         .least_mib = 128,                                         \
                                         .least_share = 0.25}

RULE(torch_cache, misfit);
RULE(stream_caches, streams);
RULE(graph_pools, graphs);
RULE(delayed_frees, delayed);
RULE(private_pools, private);
