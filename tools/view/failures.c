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
    VT_EACH(process, view->report, "processes") {
        VT_EACH(failure, process, "failures") {
            if (!vt_flag(failure, "fatal") || !vt_is_selected(view, failure) || count++)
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
    if (!vt_is_oom(failure) || !vt_known(failure, "device"))
        return "";
    if (!vt_string(failure, "for_pool"))
        return " The program went on.";
    const struct vt_allocator_row *row = vt_allocator_row(vt_string(failure, "for_pool"));
    return vt_format(" That was for %s's %s, which tried again.", row->title, row->pool);
}

static void show_footnote(const struct vt_view *view, const json_t *process,
                          const json_t *failure) {
    int64_t count = vt_int(failure, "count");
    const char *room = "";
    if (vt_is_oom(failure) && vt_known(failure, "free"))
        room = vt_format(" with %s free", vt_size(vt_real(failure, "free")));
    vt_paragraph(view->out,
                 vt_format("Failed: %s%s: %s%s, at %s.%s", vt_request_text(failure, failure),
                           count > 1 ? vt_format(", %lld times", (long long)count) : "",
                           vt_error_text(failure), room, vt_place_text(process, failure),
                           sequel(failure)));
    show_stack(view, process, failure);
    bool in_full = view->options.top || view->options.stacks;
    if (vt_known(failure, "verdict") && (in_full || !vt_known(failure, "for_pool")))
        vt_show_cause(view, failure);
    if (in_full && (vt_known(failure, "verdict") || vt_flag(failure, "first_oom")))
        vt_show_holders(view, process, failure);
}

/* The lack of memory that has the verdict comes first. "Not found" comes last. */
static int urgency(const json_t *failure) {
    if (vt_known(failure, "verdict") || vt_flag(failure, "first_oom") || vt_allocator_name(failure))
        return 3;
    return vt_is_oom(failure) ? 2 : vt_int(failure, "error") != CUDA_ERROR_NOT_FOUND;
}

static bool is_held_over(const json_t *verdict, size_t failure) {
    VT_EACH(part, verdict, "held_over")
        if (vt_int(part, "failure") == (int64_t)failure)
            return true;
    return false;
}

/* A pool fails at the driver just before it fails itself, at the same line. */
static bool is_told_already(const json_t *process, const json_t *failure, size_t index) {
    VT_EACH(other, process, "failures") {
        bool fatal = vt_flag(other, "fatal");
        if (fatal && is_held_over(json_object_get(other, "verdict"), index))
            return true;
        if ((fatal || (vt_allocator_name(other) && !vt_allocator_name(failure))) &&
            vt_int(other, "error") == vt_int(failure, "error") &&
            vt_headline_frame(process, other) == vt_headline_frame(process, failure))
            return true;
    }
    return false;
}

void vt_show_failures(const struct vt_view *view) {
    size_t limit = view->options.top ? view->top : FOOTNOTES, count = 0;
    json_t *said = json_object(); /* ranks fail alike */
    for (int level = 3; level >= 0; level--) {
        VT_EACH(process, view->report, "processes") {
            VT_EACH(failure, process, "failures") {
                if (urgency(failure) != level || !vt_is_selected(view, failure) ||
                    (level >= 2 && is_told_already(process, failure, failure_index)) ||
                    (vt_flag(failure, "probe") && !view->options.stacks))
                    continue;
                const char *key =
                    vt_format("%s %s %s", vt_string(failure, "api"), vt_error_text(failure),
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
