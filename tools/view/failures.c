/* Failed calls. A lack of memory that ended the program leads the report; the rest are footnotes.
 */
#include "base/text.h"
#include "report/allocators.h"
#include "report/ending.h"
#include "view/oom.h"
#include "vramtrack/cuda_abi.h"

enum { FOOTNOTES = 2 };

static void show_stack(const struct vt_view *view, const json_t *process, const json_t *failure) {
    struct vt_table stack = {.alignment = ""};
    if (view->options.stacks)
        vt_add_stack(&stack, process, failure);
    vt_table_print(view->out, &stack);
}

bool vt_show_fatal_failure(const struct vt_view *view) {
    int count = 0;
    VT_EACH(process, view->report, KEY_processes) {
        VT_EACH(failure, process, KEY_failures) {
            if (!vt_flag(failure, KEY_fatal) || !vt_is_selected(view, failure) || count++)
                continue;
            vt_styled_paragraph(
                view->out, VT_ALARM,
                vt_format("vramtrack: %s ran out of memory", vt_process_name(process)));
            vt_show_oom(view, process, failure);
        }
    }
    if (count > 1)
        vt_paragraph(view->out,
                     vt_format("%d more of the processes ran out of memory.", count - 1));
    if (count)
        fputc('\n', view->out);
    return count;
}

static const char *sequel(const json_t *failure) {
    if (!vt_is_oom(failure) || !vt_known(failure, KEY_device))
        return "";
    if (!vt_string(failure, KEY_for_pool))
        return " The program went on.";
    const struct vt_allocator_row *row = vt_allocator_row(vt_string(failure, KEY_for_pool));
    return vt_format(" That was for %s's %s, which tried again.", row->title, row->pool);
}

static void show_footnote(const struct vt_view *view, const json_t *process,
                          const json_t *failure) {
    int64_t count = vt_int(failure, KEY_count);
    const char *room = "";
    if (vt_is_oom(failure) && vt_known(failure, KEY_free))
        room = vt_format(" with %s free", vt_size(vt_real(failure, KEY_free)));
    vt_paragraph(view->out,
                 vt_format("Failed: %s%s: %s%s, at %s.%s", vt_request_text(failure, failure),
                           count > 1 ? vt_format(", %lld times", (long long)count) : "",
                           vt_error_text(failure), room, vt_place_text(process, failure),
                           sequel(failure)));
    show_stack(view, process, failure);
    bool in_full = view->options.top || view->options.stacks;
    if (vt_known(failure, KEY_verdict) && (in_full || !vt_known(failure, KEY_for_pool)))
        vt_show_cause(view, failure);
    if (in_full && (vt_known(failure, KEY_verdict) || vt_flag(failure, KEY_first_oom)))
        vt_show_holders(view, process, failure);
}

/* The lack of memory that has the verdict comes first. "Not found" comes last. */
static int urgency(const json_t *failure) {
    if (vt_known(failure, KEY_verdict) || vt_flag(failure, KEY_first_oom) ||
        vt_allocator_name(failure))
        return 3;
    return vt_is_oom(failure) ? 2 : vt_int(failure, KEY_error) != CUDA_ERROR_NOT_FOUND;
}

static bool is_held_over(const json_t *verdict, size_t failure) {
    VT_EACH(part, verdict, KEY_held_over)
        if (vt_int(part, KEY_failure) == (int64_t)failure)
            return true;
    return false;
}

/* A pool fails at the driver just before it fails itself, at the same line. */
static bool is_told_already(const json_t *process, const json_t *failure, size_t index) {
    VT_EACH(other, process, KEY_failures) {
        bool fatal = vt_flag(other, KEY_fatal);
        if (fatal && is_held_over(json_object_get(other, KEY_verdict), index))
            return true;
        if ((fatal || (vt_allocator_name(other) && !vt_allocator_name(failure))) &&
            vt_int(other, KEY_error) == vt_int(failure, KEY_error) &&
            vt_headline_frame(process, other) == vt_headline_frame(process, failure))
            return true;
    }
    return false;
}

void vt_show_failures(const struct vt_view *view) {
    size_t limit = view->options.top ? view->top : FOOTNOTES, count = 0;
    json_t *said = json_object(); /* ranks fail alike */
    for (int level = 3; level >= 0; level--) {
        VT_EACH(process, view->report, KEY_processes) {
            VT_EACH(failure, process, KEY_failures) {
                if (urgency(failure) != level || !vt_is_selected(view, failure) ||
                    (level >= 2 && is_told_already(process, failure, failure_index)) ||
                    (vt_flag(failure, KEY_probe) && !view->options.stacks))
                    continue;
                const char *key =
                    vt_format("%s %s %s", vt_string(failure, KEY_api), vt_error_text(failure),
                              vt_place_text(process, failure));
                if (!vt_known(said, key) && count++ < limit)
                    show_footnote(view, process, failure);
                vt_set(said, key, json_true());
            }
        }
    }
    json_decref(said);
    if (count > limit)
        fprintf(view->out, "Calls failed in %zu more place%s (--top N).\n", count - limit,
                vt_plural((int64_t)(count - limit)));
}
