/* Cached blocks of PyTorch's that did not fit later requests. */
#include "base/text.h"
#include "diagnose/rule.h"

static double score(const struct vt_evidence *e) {
    if (e->site || !vt_known(json_object_get(e->device, "max"), "reserved"))
        return 0;
    return vt_figure(e->device, "max", "reserved") - vt_figure(e->device, "max", "tensors");
}

static const char *say(const struct vt_evidence *e) {
    const json_t *settings = json_object_get(e->process, "settings");
    const char *tried = "expandable_segments:True";
    bool expandable = vt_contains(vt_string(settings, "PYTORCH_CUDA_ALLOC_CONF"), tried) ||
                      vt_contains(vt_string(settings, "PYTORCH_ALLOC_CONF"), tried);
    return vt_format("PyTorch reserved %s more than its tensors ever took: cached blocks did not "
                     "fit later requests. Try %s.",
                     vt_size(e->bytes),
                     expandable ? "fewer streams, or torch.cuda.empty_cache() between stages"
                                : vt_format("PYTORCH_CUDA_ALLOC_CONF=%s", tried));
}

const struct vt_rule vt_rule_torch_cache = {
    .name = "torch_cache", .score = score, .say = say, .least_mib = 256, .least_share = 0.25};
