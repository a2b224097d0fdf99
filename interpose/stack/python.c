/* A thread's own frames cannot change while it is in a native call, so they can be read without
 * the GIL. There is one exception: shutdown frees the states of daemon threads that still run. So
 * a state is read as CPython reads it on taking the GIL, just after testing for shutdown, and the
 * value counts only if shutdown had not begun after that either. The frames and code objects of
 * such a thread are never freed, but their names may be, late in shutdown. */
#include "stack/python.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "base/base.h"

enum { OWNED_BY_GENERATOR = 1, FIRST_SHIM_OWNER = 3 };

static int64_t offset_in(const struct vt_python_layout *layout, const char *frame,
                         const char *code) {
    if (layout->instruction_scale)
        return (int64_t)VT_FIELD(int32_t, frame, layout->instruction) * layout->instruction_scale;
    return VT_FIELD(intptr_t, frame, layout->instruction) - (intptr_t)(code + layout->bytecode);
}

/* Tracebacks leave out a frame that has not begun, such as the one between a call and __init__. */
static bool has_begun(const struct vt_python_layout *layout, const char *frame, const char *code,
                      int64_t offset) {
    return layout->owner < 0 || frame[layout->owner] == OWNED_BY_GENERATOR ||
           offset >= 2 * (int64_t)VT_FIELD(int, code, layout->traceable);
}

/* The bits below the address are flags. */
static const char *code_of(const struct vt_python_layout *layout, const char *frame) {
    return (const char *)(VT_FIELD(uintptr_t, frame, layout->code) & ~(uintptr_t)3);
}

static void walk_frames(struct vt_python_walk *walk, const char *frame, bool safe) {
    const struct vt_python *python = walk->python;
    const struct vt_python_layout *layout = python->layout;
    uint32_t era = vt_python_era(python);
    for (; frame; frame = VT_FIELD(char *, frame, layout->previous)) {
        if (!safe && python->finalizing()) {
            walk->count = 0;
            walk->bearings.layer = NULL;
            return;
        }
        if (layout->owner >= 0 && frame[layout->owner] >= FIRST_SHIM_OWNER) {
            if (walk->count)
                walk->frames[walk->count - 1].entry = true;
            continue;
        }
        const char *code = code_of(layout, frame);
        if (!code || VT_FIELD(void *, code, VT_OBJECT_TYPE) != python->code_type)
            continue;
        int64_t offset = offset_in(layout, frame, code);
        if (!has_begun(layout, frame, code, offset))
            continue;
        if ((walk->cut = walk->count == VT_PYTHON_DEPTH))
            return;
        struct vt_python_frame *next = &walk->frames[walk->count++];
        *next = vt_python_describe(&walk->answers, layout, code, (int32_t)offset, era);
        next->entry = layout->owner < 0 || (layout->is_entry >= 0 && frame[layout->is_entry]);
        if (next->landmark) {
            walk->landmark_codes[next->landmark] = code;
            vt_bearings_take(&walk->bearings, next->landmark, python, frame, code);
        }
    }
}

/* Only a thread with the GIL can begin shutdown, and it keeps its own state to the end. */
static bool outlives_shutdown(const struct vt_python *python, const void *state) {
    return state && (state == python->running_state() ||
                     (python->finalizer && state == VT_LOAD(*python->finalizer)));
}

static const char *follow(const struct vt_python *python, const char *object, int offset,
                          bool safe) {
    if (!object || (!safe && python->finalizing()))
        return NULL;
    const char *next = VT_FIELD(char *volatile, object, offset);
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    return safe || !python->finalizing() ? next : NULL;
}

/* `safe` becomes whether this thread's frames can be read with no further test for shutdown. */
static const char *innermost_frame(const struct vt_python_walk *walk, bool *safe) {
    const struct vt_python *python = walk->python;
    const char *state = python->thread_state();
    bool outlives = outlives_shutdown(python, state);
    const char *frame = follow(python, state, python->layout->top, outlives);
    if (python->layout->top_in_cframe >= 0)
        frame = follow(python, frame, python->layout->top_in_cframe, outlives);
    *safe = outlives || walk->main_thread;
    return frame;
}

VT_RARE static void meet(struct vt_python_walk *walk, const struct vt_python *python) {
    walk->python = python;
    walk->interpreter_start = (uintptr_t)python->code_start;
    walk->interpreter_end = (uintptr_t)python->code_end;
    walk->unknown = python->layout ? NULL : python->version;
    walk->main_thread = syscall(SYS_gettid) == getpid();
}

void vt_python_walk(struct vt_python_walk *walk, struct vt_loads loads, bool in_node) {
    walk->count = 0;
    walk->cut = walk->foreign_thread = false;
    walk->bearings =
        (struct vt_bearings){.in_node = in_node, .pass = in_node ? VT_PASS_BACKWARD : VT_PASS_NONE};
    const struct vt_python *python = walk->python ?: vt_python(loads);
    if (python != walk->python)
        meet(walk, python);
    if (!python || !python->layout)
        return;
    bool safe;
    const char *frame = innermost_frame(walk, &safe);
    if (frame)
        walk_frames(walk, frame, safe);
    walk->foreign_thread = !walk->count && !walk->main_thread;
}

bool vt_python_within(const struct vt_python_walk *walk, enum vt_landmark landmark) {
    const void *code = walk->landmark_codes[landmark];
    if (!code)
        return false;
    const struct vt_python_layout *layout = walk->python->layout;
    bool safe;
    for (const char *frame = innermost_frame(walk, &safe);
         frame && (safe || !walk->python->finalizing());
         frame = VT_FIELD(char *, frame, layout->previous))
        if (code_of(layout, frame) == code)
            return true;
    return false;
}
