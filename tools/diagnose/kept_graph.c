/* A loss or an output that is kept keeps its autograd graph, and with it the activations of its
 * whole forward pass. */
#include "base/text.h"
#include "diagnose/growing.h"
#include "diagnose/leaks.h"
#include "diagnose/rule.h"

static struct vt_gain kept(const struct vt_evidence *e) {
    struct vt_gain gain = {0};
    VT_EACH(site, e->process, KEY_sites)
        if (vt_is_on(site, e->device) && vt_is_in_kept_graph(e->process, site))
            vt_gain_add(&gain, site);
    return gain;
}

static double score(const struct vt_evidence *e) {
    return vt_keeps_activations(e->site) ? (double)vt_grown(e->site) : 0;
}

static double saves(const struct vt_evidence *e) {
    return kept(e).bytes;
}

/* One tensor a cycle is a kept result. It would take as much room without its graph. */
static const char *say(const struct vt_evidence *e) {
    struct vt_gain gain = kept(e);
    double activations = 0;
    VT_EACH(site, e->process, KEY_sites)
        activations +=
            vt_is_on(site, e->device) && vt_keeps_activations(site) ? (double)vt_grown(site) : 0;
    /* The rate for a cycle is unknown if there were fewer cycles than tensors that were gained. */
    const json_t *growth = json_object_get(e->site, KEY_growth);
    bool one_tensor = activations - e->bytes < activations / 100 &&
                      vt_known(growth, KEY_per_cycle) &&
                      vt_real(growth, KEY_per_cycle) < 1.5 * vt_real(e->site, KEY_largest);
    if (gain.bytes < VT_MIB || one_tensor)
        return NULL;
    return vt_format(
        "The autograd graph of each step is kept: its tensors gain %s, the most at %s. A loss "
        "or an output is stored or summed with its graph (total += loss). Keep loss.item() or "
        "output.detach().cpu(), or use torch.no_grad() where no backward pass follows, to save %s.",
        vt_pace_text(gain), vt_evidence_place(e), vt_size(gain.bytes));
}

const struct vt_rule vt_rule_kept_graph = {
    .name = "kept_graph", .score = score, .say = say, .saves = saves};
