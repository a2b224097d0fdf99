/* What `--leaks` shows. */
#include <utlist.h>

#include "view/parts.h"

void vt_show_leaks(const struct vt_view *view, const struct vt_group *group) {
    bool known = true;
    const struct vt_member *member;
    DL_FOREACH(group->members, member)
        VT_EACH(site, member->process, "sites")
            known &= vt_known(site, "leaked");
    if (!known)
        vt_paragraph(view->out, "Leaks are unknown, for there was no normal end. These blocks were "
                                "live at the last moment:");
    unsigned kinds = VT_ASKED_KINDS | VT_KIND_BIT(VT_TENSORS);
    struct vt_rows rows = vt_rows(group, kinds, known ? "leaked" : "current", view->options.by);
    if (known)
        vt_paragraph(view->out, rows.count ? "Asked for and never freed:" : "Nothing leaked.");
    if (!rows.count)
        return;
    /* Tensors lie inside allocated blocks, so shares of the sum would count them twice. */
    double whole =
        vt_rows(group, VT_KIND_BIT(VT_TENSORS), known ? "leaked" : "current", VT_BY_KIND).count
            ? 0
            : rows.bytes;
    vt_show_rows(view, rows, known ? "leaked" : "live", whole);
}
