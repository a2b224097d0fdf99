/* The table of phases. */
#include <utlist.h>

#include "base/text.h"
#include "view/parts.h"

struct phase_row {
    const char *name;
    size_t order;
    double calls, peak[2], growth[2]; /* of the footprint, and of tensors */
};

static int by_peak(const void *left, const void *right) {
    const struct phase_row *a = left, *b = right;
    int which = a->peak[1] != b->peak[1];
    if (a->peak[which] != b->peak[which])
        return a->peak[which] < b->peak[which] ? 1 : -1;
    return a->order < b->order ? -1 : 1;
}

static size_t gather_phases(const struct vt_group *group, struct phase_row **rows) {
    static const char *const figures[] = {"footprint", "tensors"};
    size_t count = 0;
    const struct vt_member *member;
    DL_FOREACH(group->members, member)
        count += vt_length(member->process, KEY_phases);
    *rows = vt_keep(count * sizeof **rows);
    count = 0;
    json_t *indexes = json_object();
    DL_FOREACH(group->members, member) {
        VT_EACH(phase, member->process, KEY_phases) {
            VT_EACH(use, phase, KEY_devices) {
                const char *name = vt_string(phase, KEY_name);
                if (!vt_is_on(use, member->device))
                    continue;
                if (!vt_known(indexes, name))
                    vt_set(indexes, name, json_integer((json_int_t)count++));
                struct phase_row *row = &(*rows)[vt_int(indexes, name)];
                row->name = name;
                row->order = (size_t)vt_int(indexes, name);
                row->calls += vt_real(phase, KEY_calls);
                for (int i = 0; i < 2; i++) {
                    row->peak[i] += vt_figure(use, KEY_peak, figures[i]);
                    row->growth[i] += vt_figure(use, KEY_growth, figures[i]);
                }
            }
        }
    }
    json_decref(indexes);
    qsort(*rows, count, sizeof **rows, by_peak);
    return count;
}

void vt_show_phases(const struct vt_view *view, const struct vt_group *group) {
    struct phase_row *rows;
    size_t count = gather_phases(group, &rows);
    bool on_gpu = group->members->device,
         tensors = vt_group_figure(group, KEY_max, KEY_tensors) > 0;
    if (!count || (!on_gpu && !tensors))
        return;
    struct vt_table table = {.alignment = "lrrrrr"};
    const char *peak = on_gpu ? "peak" : "tensors' peak";
    bool both = on_gpu && tensors;
    VT_ROW(&table, "phase", "calls", peak, "net growth", both ? "tensors' peak" : NULL,
           both ? "net growth" : NULL);
    vt_table_style(&table, -1, VT_DIM);
    size_t shown = VT_MIN(count, view->options.top ? view->top : 4);
    for (const struct phase_row *row = rows; row < rows + shown; row++)
        VT_ROW(&table, vt_shorten(vt_printable(row->name), 36), vt_format("%.0f", row->calls),
               vt_size(row->peak[!on_gpu]), vt_signed_size(row->growth[!on_gpu]),
               both ? vt_size(row->peak[1]) : NULL, both ? vt_signed_size(row->growth[1]) : NULL);
    if (shown < count)
        VT_ROW(&table, vt_format("%zu more (--top N)", count - shown));
    fputc('\n', view->out);
    vt_table_print(view->out, &table);
}
