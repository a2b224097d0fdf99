/* A framework's pool that takes much of the GPU at its start. */
#include "base/text.h"
#include "diagnose/remedies.h"
#include "diagnose/rule.h"
#include "report/allocators.h"

/* Where a pool's functions have no names, its library still tells whose it is. */
static const char *pool_of(const json_t *site) {
    static const char *const owners[][2] = {
        {"XLA", "jax"}, {"TensorFlow", "tensorflow"}, {"RMM", "rmm"}};
    for (size_t i = 0; !vt_pool_name(site) && i < VT_COUNT(owners); i++)
        if (vt_is(site, KEY_owner, owners[i][0]))
            return owners[i][1];
    return vt_pool_name(site);
}

static const json_t *figures_of(const struct vt_evidence *e) {
    return vt_allocator_on(e->device, pool_of(e->site));
}

/* A pool that ran out was not too large. */
static double score(const struct vt_evidence *e) {
    double largest = vt_real(e->site, KEY_largest), total = vt_real(e->device, KEY_total);
    if (vt_kind_of(e->site) != VT_ALLOCATED || total <= 0 || largest < total / 4 ||
        !vt_preallocates(e->process, pool_of(e->site)) ||
        vt_has_refused(e->process, pool_of(e->site)))
        return 0;
    return vt_real(figures_of(e), KEY_peak) <= largest / 4 ? largest : 0;
}

/* A pool that grows doubles its segments, and so ends at one to three times the peak. */
static double saves(const struct vt_evidence *e) {
    return vt_known(figures_of(e), KEY_peak) ? e->bytes - 2 * vt_real(figures_of(e), KEY_peak) : 0;
}

static const char *say(const struct vt_evidence *e) {
    const char *pool = pool_of(e->site);
    const struct vt_allocator_row *row = vt_allocator_row(pool);
    const char *taken =
        vt_format("%s's %s took %s at once, %.0f%% of the GPU", row->title, row->pool,
                  vt_size(e->bytes), 100 * e->bytes / vt_real(e->device, KEY_total));
    const char *cure = vt_equal(pool, "rmm") ? "a smaller initial_pool_size" : row->shrink;
    if (!vt_known(figures_of(e), KEY_peak))
        return vt_format("%s, and hides what is inside it. With %s it grows as needed, which saves "
                         "whatever part is never used.",
                         taken, cure);
    return vt_format("%s, and its %s never took more than %s. With %s it grows as needed, which "
                     "should save about %s.",
                     taken, row->blocks, vt_size(vt_real(figures_of(e), KEY_peak)), cure,
                     vt_size(saves(e)));
}

const struct vt_rule vt_rule_preallocated_pool = {
    .name = "preallocated_pool", .score = score, .say = say, .saves = saves, .least_mib = 64};
