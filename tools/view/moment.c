/* What `--at` and `--since` show in the place of the peak. */
#include "base/text.h"
#include "report/account.h"
#include "view/parts.h"

static const char *amount(const struct vt_view *view, double bytes) {
    return view->options.since ? vt_signed_size(bytes) : vt_size(bytes);
}

/* The tables by site say "held" or "gained", for the time itself may be a long phrase. */
void vt_show_moment(const struct vt_view *view, const struct vt_group *group) {
    static const enum vt_kind beside[] = {VT_MANAGED, VT_IMPORTED, VT_PINNED};
    struct vt_instant instant = {KEY_at_time, view->options.since ? "gained" : "held",
                                 view->options.since};
    bool on_gpu = group->members->device;
    const char *sums =
        on_gpu ? amount(view, vt_group_figure(group, KEY_at_time, KEY_footprint)) : NULL;
    if (vt_group_figure(group, KEY_max, KEY_tensors) > 0)
        sums = vt_format("%s%s%s of %s", vt_or(sums, ""), sums ? ", with " : "",
                         amount(view, vt_group_figure(group, KEY_at_time, KEY_tensors)),
                         vt_blocks_word(group));
    vt_styled_paragraph(
        view->out, VT_BOLD,
        vt_format("%s%s%s", view->options.moment, sums ? ": " : "", vt_or(sums, "")));
    if (on_gpu)
        vt_show_sum(view, group, instant,
                    vt_group_knows(group, KEY_at_time, KEY_unexplained)
                        ? vt_group_figure(group, KEY_at_time, KEY_unexplained)
                        : NAN);
    vt_show_tensors(view, group, instant);
    for (size_t i = 0; i < VT_COUNT(beside); i++)
        vt_show_kind(view, group, instant, beside[i]);
}
