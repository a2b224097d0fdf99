/* Local memory, which the driver reserves for every thread that can be resident. */
#include "base/text.h"
#include "diagnose/rule.h"

static double score(const struct vt_evidence *e) {
    return vt_kind_of(e->site) == VT_LOCAL_MEMORY && vt_known(e->site, KEY_per_thread)
               ? vt_real(e->site, KEY_peak)
               : 0;
}

static const char *say(const struct vt_evidence *e) {
    const char *kernel = vt_string(e->site, KEY_kernel), *threads = "";
    if (vt_known(e->device, KEY_resident_threads))
        threads = vt_format(" (%lld)", (long long)vt_int(e->device, KEY_resident_threads));
    return vt_format(
        "%s takes %s of local memory: %s a thread is reserved for every thread that can "
        "be resident on the GPU%s, however few are launched. %s: that should save up to "
        "as much.",
        kernel ? vt_format("Kernel %s", vt_shorten(kernel, 60))
               : vt_format("The stack limit set at %s", vt_evidence_place(e)),
        vt_size(e->bytes), vt_size(vt_real(e->site, KEY_per_thread)), threads,
        kernel ? "Move its large local arrays to global or shared memory" : "Try a lower limit");
}

const struct vt_rule vt_rule_local_memory = {
    .name = "local_memory", .score = score, .say = say, .least_mib = 128, .least_share = 0.10};
