#include "frames/frames.h"

#include <uthash.h>

/* One recorded frame, and those that were inlined into it. */
struct vt_resolved {
    vt_ref ref;
    size_t count;
    UT_hash_handle hh;
    struct vt_frame frames[];
};

/* PREFIX/lib/, for PREFIX/bin/python3 or PREFIX/lib/libpython3.so. */
static const char *python_lib(const struct vt_ledger *ledger) {
    VT_EACH_RECORD(ledger, module, VT_RECORD_MODULE, module) {
        const char *path = vt_ledger_text(ledger, module->path);
        if (!(module->flags & VT_MODULE_INTERPRETER) || !path)
            continue;
        const char *end = strstr(path, "/bin/python");
        if (end || (end = strstr(path, "/lib/libpython")))
            return vt_format("%.*s/lib/", (int)(end - path), path);
    }
    return "";
}

/* Each takes tenths of a second to index, and only a backward thread's headline needs it. */
static bool is_vast(const char *module) {
    const char *name = vt_basename(module);
    return vt_starts(name, "libtorch_cpu.") || vt_starts(name, "libtorch_cuda.");
}

static struct vt_resolved *resolve(struct vt_frames *frames, vt_ref ref) {
    struct vt_resolved *resolved;
    HASH_FIND(hh, frames->resolved, &ref, sizeof ref, resolved);
    if (resolved)
        return resolved;

    const struct vt_ledger *ledger = frames->ledger;
    const struct vt_frame_record *record = vt_ledger_at(ledger, ref, VT_RECORD_FRAME);
    const struct vt_module_record *module = vt_ledger_at(ledger, record->module, VT_RECORD_MODULE);
    struct vt_frame frame = {.python = record->flags & VT_FRAME_PYTHON,
                             .entry = record->flags & VT_FRAME_ENTRY};
    struct vt_place places[VT_INLINE_DEPTH] = {0};
    size_t count = 1;
    if (frame.python) {
        places[0] = (struct vt_place){.function = vt_ledger_text(ledger, record->function),
                                      .file = vt_ledger_text(ledger, record->file),
                                      .line = (int)record->offset};
    } else if (module) {
        frame.module = vt_ledger_text(ledger, module->path);
        frame.module_flags = module->flags;
        frame.module_record = module;
        if (!frames->python_lib)
            frames->python_lib = python_lib(ledger);
        frame.beside_python = *frames->python_lib && vt_starts(frame.module, frames->python_lib);
        frame.offset = record->offset - 1; /* within the call, not after it */
        bool skip = frames->hurried && is_vast(frame.module);
        struct vt_symbols *symbols = skip ? NULL : vt_symbols(frame.module, module);
        if (!symbols && !skip && *frame.module == '/')
            frames->missing = frame.module;
        count = vt_symbols_find(symbols, frame.offset, places);
    }
    resolved = vt_keep(sizeof *resolved + count * sizeof frame);
    resolved->ref = ref;
    resolved->count = count;
    for (size_t i = 0; i < count; i++) {
        frame.place = places[i];
        frame.inlined = i + 1 < count;
        resolved->frames[i] = frame;
    }
    HASH_ADD(hh, frames->resolved, ref, sizeof ref, resolved);
    return resolved;
}

static bool in_interpreter(const struct vt_frame *frame) {
    return frame->module_flags & VT_MODULE_INTERPRETER;
}

static bool runs_python(const struct vt_frame *frame) {
    return in_interpreter(frame) && !frame->inlined &&
           vt_equal(frame->place.function, "_PyEval_EvalFrameDefault");
}

/* In a stripped build the cold part of that function has no name. Says whether the run of the
 * interpreter's frames that starts here can have run Python only in such a part. */
static bool may_run_python(struct vt_frame **native, size_t count) {
    bool unnamed = false;
    for (size_t i = 0; i < count && in_interpreter(native[i]); i++) {
        if (runs_python(native[i]))
            return false;
        unnamed |= !native[i]->place.function;
    }
    return unnamed;
}

/* Each native call of the interpreter runs Python frames up to the next entry frame, and is
 * replaced by them. The interpreter's other frames are dropped. Python frames that are left over
 * go at its outermost frame, or at the end if the native frames stop short of theirs. */
static struct vt_stack merge(struct vt_frame **native, size_t natives, struct vt_frame **python,
                             size_t pythons, bool cut) {
    struct vt_stack stack = {.frames = vt_keep((natives + pythons) * sizeof(struct vt_frame *))};
    size_t next = 0, last = natives;
    long unplaced = 0;
    for (size_t i = 0; i < pythons; i++)
        unplaced += python[i]->entry;
    for (size_t i = 0; i < natives; i++) {
        unplaced -= runs_python(native[i]);
        last = in_interpreter(native[i]) && !cut ? i : last;
    }
    for (size_t i = 0; i <= natives; i++) {
        bool call = i < natives && runs_python(native[i]);
        if (unplaced > 0 && (!i || !in_interpreter(native[i - 1])) &&
            may_run_python(native + i, natives - i)) {
            call = true;
            unplaced--;
        }
        while ((call || i >= last) && next < pythons) {
            struct vt_frame *frame = python[next++];
            if (!vt_starts(frame->place.file, "<frozen importlib"))
                stack.frames[stack.count++] = frame;
            call = !frame->entry;
        }
        if (i < natives && !in_interpreter(native[i]))
            stack.frames[stack.count++] = native[i];
    }
    return stack;
}

struct vt_stack vt_stack(struct vt_frames *frames, vt_ref ref) {
    const struct vt_stack_record *record = vt_ledger_at(frames->ledger, ref, VT_RECORD_STACK);
    if (!record)
        return (struct vt_stack){0};
    if (record->flags & VT_STACK_NO_PYTHON_THREAD)
        frames->hurried = false; /* only those libraries' names can tell what it is */
    size_t count = 0, natives = 0;
    for (uint32_t i = 0; i < record->count; i++)
        count += resolve(frames, record->frames[i])->count;
    struct vt_frame **all = vt_keep(count * sizeof(struct vt_frame *));
    count = 0;
    for (uint32_t i = 0; i < record->count; i++) {
        struct vt_resolved *resolved = resolve(frames, record->frames[i]);
        for (size_t j = 0; j < resolved->count; j++)
            all[count++] = &resolved->frames[j];
    }
    while (natives < count && !all[natives]->python)
        natives++;
    struct vt_stack stack = {.frames = all, .count = count};
    if (natives < count)
        stack = merge(all, natives, all + natives, count - natives, record->flags & VT_STACK_CUT);
    stack.flags = record->flags;
    return stack;
}

void vt_frames_close(struct vt_frames *frames) {
    HASH_CLEAR(hh, frames->resolved);
}
