#include "convert/symbolize.h"

#include <limits.h>
#include <unistd.h>

#include "convert/debug_files.h"
#include "convert/frame_json.h"
#include "diagnose/advice.h"
#include "diagnose/rule.h"
#include "frames/headline.h"
#include "frames/origin.h"
#include "report/allocators.h"
#include "report/split.h"

/* What one stored frame has become: itself, or the calls that were inlined there and then itself.
 */
struct renamed {
    struct vt_frame *frames;
    size_t count;
    bool changed;
};

/* NULL also where two modules of the process have that name, for a frame does not say which. */
static const json_t *module_of(const json_t *process, const json_t *frame) {
    const json_t *found = NULL;
    int count = 0;
    VT_EACH(module, process, KEY_modules) {
        if (vt_is(module, KEY_name, vt_string(frame, KEY_module))) {
            found = module;
            count++;
        }
    }
    return count == 1 ? found : NULL;
}

static const struct vt_origin *stored_origin(const json_t *frame, bool in_program) {
    struct vt_origin *origin = vt_keep(sizeof *origin);
    const char *library = vt_string(frame, KEY_library), *module = vt_string(frame, KEY_module);
    if (!library)
        *origin =
            (struct vt_origin){VT_USER, module && !in_program ? vt_module_name(module) : NULL};
    else if (!vt_equal(library, "system"))
        *origin = (struct vt_origin){
            vt_starts(vt_string(frame, KEY_file), library) ? VT_PACKAGE : VT_LIBRARY, library};
    return origin;
}

static struct renamed rename_frame(json_t *files, const json_t *process, const json_t *json) {
    const json_t *module = module_of(process, json);
    bool in_program = module ? vt_flag(module, KEY_is_program)
                             : vt_is(process, KEY_program, vt_string(json, KEY_module));
    struct vt_frame frame = {.place = {.function = vt_string(json, KEY_function),
                                       .file = vt_string(json, KEY_file),
                                       .line = (int)vt_int(json, KEY_line)},
                             .module = vt_string(json, KEY_module),
                             .offset = (uint64_t)vt_int(json, KEY_offset),
                             .module_flags = in_program ? VT_MODULE_PROGRAM : 0,
                             .origin = stored_origin(json, in_program),
                             .python = vt_flag(json, KEY_python)};
    struct vt_place places[VT_INLINE_DEPTH] = {0};
    struct renamed renamed = {.count = 1};
    if (module && !frame.place.file && !vt_flag(json, KEY_inlined) && vt_known(json, KEY_offset))
        renamed.count = vt_symbols_find(vt_debug_symbols(files, module), frame.offset, places);
    renamed.changed = places[0].file || (places[0].function && !frame.place.function);
    renamed.count = renamed.changed ? renamed.count : 1;
    renamed.frames = vt_keep(renamed.count * sizeof frame);
    for (size_t i = 0; i < renamed.count; i++) {
        renamed.frames[i] = frame;
        if (!renamed.changed)
            continue;
        renamed.frames[i].place = places[i];
        renamed.frames[i].inlined = i + 1 < renamed.count;
        renamed.frames[i].origin = vt_known(json, KEY_library) ? frame.origin : NULL;
    }
    return renamed;
}

/* A stored frame keeps its index, and those that were inlined there are appended. */
static void store_frames(json_t *process, const struct renamed *renamed, size_t index) {
    static char cwd[PATH_MAX];
    struct vt_private private = {*cwd ? cwd : getcwd(cwd, sizeof cwd), getenv("HOME"),
                                 getenv("USER")};
    json_t *frames = json_object_get(process, KEY_frames);
    for (size_t i = 0; i < renamed->count; i++) {
        struct vt_frame *frame = &renamed->frames[i];
        frame->index = (int)(frame->inlined ? json_array_size(frames) : index) + 1;
        if (frame->inlined)
            json_array_append_new(frames, vt_frame_json(private, frame));
        else if (renamed->changed)
            json_array_set_new(frames, index, vt_frame_json(private, frame));
    }
}

/* Rewrites the list of frames under `key`. The result is empty if none of them changed. */
static struct vt_stack rewrite_stack(json_t *item, const char *key, const struct renamed *all) {
    struct vt_stack stack = {0};
    size_t count = 0;
    bool changed = false;
    VT_EACH(index, item, key) {
        count += all[json_integer_value(index)].count;
        changed |= all[json_integer_value(index)].changed;
    }
    if (!changed)
        return stack;
    stack.frames = vt_keep(count * sizeof(struct vt_frame *));
    json_t *indexes = json_array();
    VT_EACH(index, item, key) {
        const struct renamed *renamed = &all[json_integer_value(index)];
        for (size_t i = 0; i < renamed->count; i++) {
            stack.frames[stack.count++] = &renamed->frames[i];
            json_array_append_new(indexes, json_integer(renamed->frames[i].index - 1));
        }
    }
    vt_set(item, key, indexes);
    return stack;
}

/* A line of Python stays the headline, and what it called was named while paths were known. */
static void rewrite_item(const json_t *process, json_t *item, const struct renamed *all) {
    rewrite_stack(item, KEY_forward, all);
    struct vt_stack stack = rewrite_stack(item, KEY_stack, all);
    struct vt_headline headline = vt_headline(stack);
    if (!headline.frame || headline.frame->python)
        return;
    vt_set(item, KEY_headline, json_integer(headline.frame->index - 1));
    vt_set(item, KEY_entry, vt_json_text(headline.entry));
    if (!vt_known(item, KEY_library) && !vt_is(item, KEY_kind, "tensors"))
        vt_set(item, KEY_owner,
               vt_json_text(vt_or(headline.owner, vt_string(process, KEY_program))));
    if (!vt_known(item, KEY_pool) && vt_pool_by_stack(process, item))
        vt_set(item, KEY_pool, json_string(vt_pool_by_stack(process, item)));
}

static void rename_lines(json_t *process) {
    json_t *timeline = json_deep_copy(json_object_get(process, KEY_timeline));
    VT_EACH(track, timeline, KEY_tracks) {
        VT_EACH(line, track, KEY_lines) {
            const json_t *site =
                json_array_get(json_object_get(process, KEY_sites), (size_t)vt_int(line, KEY_site));
            if (!site)
                continue;
            const char *place = vt_frame_line(vt_headline_frame(process, site));
            bool mixed = vt_ends(vt_or(vt_string(line, KEY_where), ""), " and others");
            vt_set(line, KEY_where,
                   vt_json_text(vt_format("%s%s", vt_calls_text(process, site, 100),
                                          mixed ? " and others" : "")));
            vt_set(line, KEY_line, vt_json_text(*place ? place : NULL));
        }
    }
    if (timeline)
        vt_set(process, KEY_timeline, timeline);
}

/* Advice quotes the old names, so it is given anew. */
static void renew_sentences(json_t *process) {
    json_t *notes = json_object_get(process, KEY_notes);
    for (size_t i = json_array_size(notes); i--;)
        if (vt_is(json_array_get(notes, i), KEY_note, "no_lines") ||
            vt_is(json_array_get(notes, i), KEY_note, "module_changed"))
            json_array_remove(notes, i);
    vt_set(process, KEY_advice, json_array());
    vt_diagnose(process);
}

/* Returns whether any frame changed. */
static bool symbolize(json_t *files, json_t *process) {
    json_t *old = json_copy(json_object_get(process, KEY_frames)); /* names point into these */
    size_t count = json_array_size(old);
    struct renamed *all = vt_keep(count * sizeof *all);
    bool changed = false;
    for (size_t i = 0; i < count; i++) {
        all[i] = rename_frame(files, process, json_array_get(old, i));
        store_frames(process, &all[i], i);
        changed |= all[i].changed;
    }
    if (changed) {
        for (const char *const *list = (const char *[]){KEY_sites, KEY_failures, NULL}; *list;
             list++)
            for (size_t i = 0; i < vt_length(process, *list); i++)
                rewrite_item(process, vt_edit(process, *list, i), all);
        vt_split_again(process);
        rename_lines(process);
        renew_sentences(process);
    }
    json_decref(old);
    return changed;
}

static bool name_all(json_t *files, json_t *report) {
    const json_t *wanted = NULL;
    bool found = false;
    VT_EACH(process, report, KEY_processes) {
        VT_EACH(module, process, KEY_modules) {
            if (vt_refuse_other_build(files, module))
                return false;
            if (vt_known(module, KEY_build_id) && (!wanted || vt_flag(module, KEY_is_program)))
                wanted = module;
            found |= vt_debug_symbols(files, module) != NULL;
        }
    }
    if (!wanted)
        return vt_error("the report has no build ids, so --symbols cannot name its frames");
    if (!found)
        return vt_error("no file under --symbols has a build id of this report, such as %s for %s",
                        vt_string(wanted, KEY_build_id), vt_or(vt_string(wanted, KEY_name), "?"));
    bool changed = false;
    VT_EACH(process, report, KEY_processes)
        changed |= symbolize(files, process);
    if (!changed)
        vt_error("the files under --symbols name no more frames: are they stripped too?");
    vt_diagnose_report(report);
    return true;
}

bool vt_symbolize(json_t *report, const char *const *folders) {
    json_t *files = json_object();
    bool fine = true;
    for (; fine && *folders; folders++)
        fine = vt_find_debug_files(files, *folders);
    fine = fine && name_all(files, report);
    json_decref(files);
    return fine;
}
