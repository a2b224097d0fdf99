/* Memory that a failed attempt has left behind, as a Python exception's traceback does.
 *
 * The library lists the blocks that outlived an earlier failure. Most of those are meant to, such
 * as weights. A block is the attempt's own if it was made inside the very call that failed: its
 * stack follows that failure's beyond the frame at which the later failure's turns off. */
#include "diagnose/leaks.h"
#include "diagnose/oom_case.h"
#include "report/roles.h"

/* Any first attempt also makes a few things that are meant to stay, such as cuBLAS's workspace.
 * Less than a twentieth of what is allocated is taken for those. */
enum { LEAST_SHARE = 20 };

/* A stack's frames that tell the user something, outermost first. */
struct path {
    const json_t **frames;
    size_t count;
};

static struct path path_of(const json_t *process, const json_t *item) {
    const json_t *stack = json_object_get(item, KEY_stack),
                 *frames = json_object_get(process, KEY_frames);
    struct path path = {vt_keep((json_array_size(stack) + 1) * sizeof(void *)), 0};
    for (size_t i = json_array_size(stack); i--;) {
        const json_t *frame =
            json_array_get(frames, (size_t)json_integer_value(json_array_get(stack, i)));
        if (vt_frame_role(frame) != VT_ROLE_HIDDEN)
            path.frames[path.count++] = frame;
    }
    return path;
}

static bool same_function(const json_t *a, const json_t *b) {
    return vt_is(a, KEY_function, vt_string(b, KEY_function)) &&
           vt_equal(vt_or(vt_string(a, KEY_file), ""), vt_or(vt_string(b, KEY_file), ""));
}

static size_t common_frames(struct path a, struct path b) {
    size_t count = 0;
    while (count < VT_MIN(a.count, b.count) && json_equal(a.frames[count], b.frames[count]))
        count++;
    return count;
}

/* Whether the later failure came from another call of the function that failed before. */
static bool is_retry(struct path earlier, struct path later, size_t fork) {
    for (size_t i = fork + 1; fork + 1 < earlier.count && i < later.count; i++)
        if (same_function(later.frames[i], earlier.frames[fork + 1]))
            return true;
    return false;
}

/* A retry in a loop has the stack of the attempt before it. There the sign is a line that holds a
 * block from each, in the function that failed or below it. */
static bool is_from_earlier_round(struct path site, struct path failed, const json_t *survivor) {
    size_t fork = common_frames(site, failed);
    return vt_int(survivor, KEY_younger) > 0 && fork > 0 &&
           vt_int(survivor, KEY_younger) <= vt_int(survivor, KEY_blocks) &&
           (fork == site.count || fork == failed.count ||
            same_function(site.frames[fork], failed.frames[fork]));
}

/* The index of the earlier failure whose attempt made these blocks, or -1. */
static json_int_t attempt_of(const json_t *process, const json_t *failure, const json_t *verdict,
                             const json_t *survivor) {
    const json_t *site =
        json_array_get(json_object_get(process, KEY_sites), (size_t)vt_int(survivor, KEY_site));
    struct path made = path_of(process, site), later = path_of(process, failure);
    VT_EACH(earlier, process, KEY_failures) {
        if (!vt_is_oom(earlier) || vt_known(earlier, KEY_for_pool) ||
            vt_int(earlier, KEY_device) != vt_int(failure, KEY_device) ||
            (earlier == failure && vt_int(failure, KEY_count) < 2))
            continue;
        struct path failed = path_of(process, earlier);
        size_t fork = common_frames(failed, later);
        bool inside = common_frames(made, failed) > fork &&
                      (vt_flag(verdict, KEY_in_handler) || is_retry(failed, later, fork));
        if (inside || (!vt_grown(site) && is_from_earlier_round(made, failed, survivor) &&
                       common_frames(made, failed) <= fork))
            return (json_int_t)earlier_index;
    }
    return -1;
}

void vt_find_held_over(const json_t *process, const json_t *failure, json_t *verdict) {
    json_t *list = json_array();
    double bytes = 0;
    VT_EACH(survivor, verdict, KEY_survivors) {
        struct vt_kept mark = vt_keep_mark();
        json_int_t attempt = attempt_of(process, failure, verdict, survivor);
        vt_keep_release(mark);
        bytes += attempt >= 0 ? vt_real(survivor, KEY_bytes) : 0;
        if (attempt >= 0)
            json_array_append_new(
                list, json_pack("{sI sI sI}", KEY_site, vt_int(survivor, KEY_site), KEY_bytes,
                                vt_int(survivor, KEY_bytes), KEY_failure, attempt));
    }
    if (bytes < vt_figure(verdict, KEY_figures, KEY_allocated) / LEAST_SHARE)
        json_array_clear(list);
    json_object_del(verdict, KEY_survivors);
    vt_set(verdict, KEY_held_over, list);
}
