/* Pools that grow as they are asked, and keep what they have. */
#include "base/text.h"
#include "diagnose/remedies.h"
#include "diagnose/rule.h"
#include "report/allocators.h"

/* At its limit CuPy gives back its free segments before it takes another. The limit leaves half as
 * much again as the peak, for free pieces of segments that are in use. */
static double cupy_limit(const struct vt_evidence *e) {
    return VT_MIB *
           (double)(int64_t)(1.5 * vt_real(vt_allocator_on(e->device, "cupy"), KEY_peak) / VT_MIB +
                             1);
}

static double score_cupy(const struct vt_evidence *e) {
    const json_t *pool = vt_allocator_on(e->device, "cupy");
    if (e->site || !vt_known(pool, KEY_peak) || vt_setting(e->process, "CUPY_GPU_MEMORY_LIMIT") ||
        vt_has_refused(e->process, "cupy"))
        return 0;
    return vt_real(pool, KEY_reserved) - cupy_limit(e);
}

static const char *say_cupy(const struct vt_evidence *e) {
    const json_t *pool = vt_allocator_on(e->device, "cupy");
    return vt_format("CuPy's pool grew to %s, and its arrays never took more than %s. With "
                     "CUPY_GPU_MEMORY_LIMIT=%.0f it gives back free blocks before it grows, which "
                     "should save about %s.",
                     vt_size(vt_real(pool, KEY_reserved)), vt_size(vt_real(pool, KEY_peak)),
                     cupy_limit(e), vt_size(e->bytes));
}

const struct vt_rule vt_rule_cupy_pool = {.name = "cupy_pool",
                                          .score = score_cupy,
                                          .say = say_cupy,
                                          .least_mib = 128,
                                          .least_share = 0.25};

static bool is_power_of_two(int64_t bytes) {
    return bytes > 0 && !(bytes & (bytes - 1));
}

/* We cannot see into ONNX Runtime's arena. But by default it rounds each new segment up to a power
 * of two, and those sizes show that the user has not chosen the other strategy. */
static double score_arena(const struct vt_evidence *e) {
    double held = 0;
    VT_EACH(site, e->site ? NULL : e->process, KEY_sites) {
        if (!vt_is_on(site, e->device) || !vt_equal(vt_pool_name(site), "onnxruntime"))
            continue;
        if (!is_power_of_two(vt_int(site, KEY_largest)))
            return 0;
        held += vt_real(site, KEY_at_peak);
    }
    return held;
}

static const char *say_arena(const struct vt_evidence *e) {
    return vt_format("ONNX Runtime's arena holds %s, in segments that it rounded up to powers of "
                     "two, and hides what is inside it. With the provider's option "
                     "arena_extend_strategy=kSameAsRequested it takes only what is asked for.",
                     vt_size(e->bytes));
}

static double unknown(const struct vt_evidence *e) {
    (void)e;
    return 0;
}

const struct vt_rule vt_rule_doubling_arena = {.name = "doubling_arena",
                                               .score = score_arena,
                                               .say = say_arena,
                                               .saves = unknown,
                                               .least_mib = 256,
                                               .least_share = 0.5};
