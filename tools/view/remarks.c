/* The sentences of the text report. */
#include <utlist.h>

#include "base/text.h"
#include "report/ending.h"
#include "view/leaks.h"

enum { FEW = 3 };

/* "most at main > cudaMalloc (app.c:12)" */
static const char *largest(struct vt_rows rows) {
    if (!rows.count)
        return "";
    return vt_format(", %sat %s", rows.count > 1 ? "the most " : "",
                     vt_place_text(rows.rows[0]->process, rows.rows[0]->site));
}

void vt_show_kinds_beside(const struct vt_view *view, const struct vt_group *group) {
    static const struct {
        enum vt_kind kind;
        const char *what, *why;
    } kinds[] = {
        {VT_MANAGED, "Managed memory",
         " It is apart from the footprint: it moves between host and GPU on demand, and nvidia-smi "
         "does not count it for the process."},
        {VT_IMPORTED, "Imported memory", " It is apart from the footprint: its exporter holds it."},
        {VT_PINNED, "Pinned host memory", ""},
    };
    for (size_t i = 0; i < VT_COUNT(kinds); i++) {
        double most = vt_group_figure(group, KEY_max, vt_kind_name(kinds[i].kind));
        /* Frameworks pin a few bytes to copy single values back. */
        if (most > (kinds[i].kind == VT_PINNED ? 64 << 10 : 0))
            vt_paragraph(view->out, vt_format("%s: up to %s%s.%s", kinds[i].what, vt_size(most),
                                              largest(vt_rows(group, VT_KIND_BIT(kinds[i].kind),
                                                              KEY_at_max, VT_BY_SITE)),
                                              kinds[i].why));
    }
}

void vt_show_end(const struct vt_view *view, const struct vt_group *group) {
    int unfinished = 0;
    const struct vt_member *member;
    DL_FOREACH(group->members, member)
        unfinished += !vt_flag(member->process, KEY_complete);
    const char *text = vt_format("%s: %s", unfinished ? "Last seen" : "At exit",
                                 vt_size(vt_group_figure(group, KEY_current, KEY_footprint)));
    struct vt_rows now = vt_rows(group, VT_SUM_KINDS, KEY_current, VT_BY_KIND);
    size_t shown = VT_MIN(now.count, (size_t)FEW);
    for (size_t i = 0; i < shown; i++)
        text = vt_format("%s%s%s %s%s", text, i ? ", " : " (", now.rows[i]->kind,
                         now.rows[i]->unknown ? "unknown" : vt_size(now.rows[i]->bytes),
                         i + 1 < shown       ? ""
                         : shown < now.count ? ", ...)"
                                             : ")");
    vt_paragraph(view->out, vt_format("%s.", text));
    vt_show_leaked(view, group);
}

/* Each kind of note or advice once, however many processes or devices have it. */
void vt_show_sentences(const struct vt_view *view, const char *list) {
    json_t *said = json_object();
    VT_EACH(process, view->report, KEY_processes) {
        VT_EACH(item, process, list) {
            const char *key = vt_or(vt_string(item, KEY_rule),
                                    vt_or(vt_string(item, KEY_note), vt_string(item, KEY_text)));
            if (!vt_is_selected(view, item) || vt_known(said, key))
                continue;
            vt_set(said, key, json_true());
            vt_paragraph(view->out, vt_string(item, KEY_text));
        }
    }
    json_decref(said);
}
