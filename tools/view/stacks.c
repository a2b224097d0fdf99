/* A site's call stack, below its row. */
#include "base/text.h"
#include "report/names.h"
#include "view/parts.h"

enum { NAME_WIDTH = 120 };

static void add_frames(struct vt_table *table, const json_t *process, const json_t *item,
                       const char *key, bool marked) {
    const json_t *shown = marked ? vt_headline_frame(process, item) : NULL;
    VT_EACH(index, item, key) {
        const json_t *frame =
            json_array_get(json_object_get(process, KEY_frames), (size_t)json_integer_value(index));
        const char *where = vt_frame_line(frame), *name = vt_frame_name(frame);
        if (!*where && vt_known(frame, KEY_function))
            where = vt_or(vt_string(frame, KEY_module), "");
        if (vt_width(vt_printable(name)) > NAME_WIDTH / 2)
            name = vt_readable_frame(frame);
        vt_table_line(table, vt_format("%12s %s%s%s%s", frame == shown ? ">" : "",
                                       vt_shorten(name, NAME_WIDTH), *where ? "  " : "", where,
                                       vt_flag(frame, KEY_inlined) ? " (inlined)" : ""));
    }
}

void vt_add_stack(struct vt_table *table, const json_t *process, const json_t *item) {
    bool forward = vt_length(item, KEY_forward);
    add_frames(table, process, item, KEY_stack, !forward);
    if (vt_flag(item, KEY_stack_cut))
        vt_table_line(table, vt_format("%12s (deeper frames were not kept)", ""));
    if (!forward)
        return;
    vt_table_line(table, vt_format("%12s (in the backward pass of:)", ""));
    add_frames(table, process, item, KEY_forward, true);
}
