#include "stack/landmarks.h"

#include "base/base.h"

enum { CELL_CONTENTS = 16, TYPE_NAME = 24, TYPE_BASE = 256 };

enum vt_landmark vt_landmark_of(const char *file, const char *function) {
    /* The first row that matches counts. A file may match in part, and NULL matches anything. */
    static const struct {
        const char *file, *function;
        enum vt_landmark landmark;
    } rows[] = {
        {"torch/nn/modules/module.py", "_wrapped_call_impl", VT_LANDMARK_MODULE_CALL},
        {"torch/nn/modules/module.py", "_call_impl", VT_LANDMARK_MODULE_CALL},
        {"torch/nn/modules/module.py", "_apply", VT_LANDMARK_MODULE_MOVE},
        {"torch/nn/parameter.py", "__new__", VT_LANDMARK_PARAMETER},
        {"torch/autograd/function.py", "apply", VT_LANDMARK_FUNCTION},
        {"torch/autograd/__init__.py", "backward", VT_LANDMARK_BACKWARD},
        {"torch/autograd/__init__.py", "grad", VT_LANDMARK_BACKWARD},
        {"torch/optim/optimizer.py", "wrapper", VT_LANDMARK_STEP},
        {"torch/optim/swa_utils.py", NULL, VT_LANDMARK_NONE},
        {"torch/optim/lr_scheduler.py", NULL, VT_LANDMARK_NONE},
        {NULL, "closure", VT_LANDMARK_CLOSURE},
        {NULL, "_wrap_closure", VT_LANDMARK_CLOSURE},
        {"torch/optim/", NULL, VT_LANDMARK_OPTIMIZER},
        {NULL, "__init__", VT_LANDMARK_CONSTRUCTOR},
    };
    for (size_t i = 0; i < VT_COUNT(rows); i++)
        if ((!rows[i].function || !strcmp(function, rows[i].function)) &&
            (!rows[i].file || strstr(file, rows[i].file)))
            return rows[i].landmark;
    return VT_LANDMARK_NONE;
}

/* The type of a method's `self`, or NULL. The frame holds a reference to it, which holds one to its
 * type. From 3.14 the two lowest bits of a local are flags, and both are set in a bare integer. */
static const char *type_of_self(const struct vt_python *python, const void *frame,
                                const void *code) {
    if (VT_FIELD(int, code, python->layout->arguments) < 1)
        return NULL;
    uintptr_t local = VT_FIELD(uintptr_t, frame, python->layout->locals);
    const char *self = (local & 3) == 3 ? NULL : (const char *)(local & ~(uintptr_t)3);
    if (self && VT_FIELD(void *, self, VT_OBJECT_TYPE) == python->cell_type)
        self = VT_FIELD(char *, self, CELL_CONTENTS);
    return self ? VT_FIELD(char *, self, VT_OBJECT_TYPE) : NULL;
}

static bool is_module(const char *type) {
    while (type && strcmp(VT_FIELD(char *, type, TYPE_NAME), "Module") != 0)
        type = VT_FIELD(char *, type, TYPE_BASE);
    return type != NULL;
}

static void take_pass(struct vt_bearings *bearings, enum vt_pass pass) {
    if (!bearings->pass_known)
        bearings->pass = pass;
    bearings->pass_known = true;
    /* A module further out only called backward() or step(), and is not what runs now. */
    bearings->layer_known |= pass != VT_PASS_FORWARD;
}

static void take_layer(struct vt_bearings *bearings, const char *type) {
    if ((bearings->layer_known = type != NULL))
        bearings->layer = VT_FIELD(char *, type, TYPE_NAME);
}

void vt_bearings_take(struct vt_bearings *bearings, enum vt_landmark landmark,
                      const struct vt_python *python, const void *frame, const void *code) {
    if (landmark == VT_LANDMARK_MODULE_CALL ||
        (landmark == VT_LANDMARK_FUNCTION && !bearings->in_node))
        take_pass(bearings, VT_PASS_FORWARD);
    else if (landmark == VT_LANDMARK_BACKWARD)
        take_pass(bearings, VT_PASS_BACKWARD);
    else if (landmark == VT_LANDMARK_STEP || landmark == VT_LANDMARK_OPTIMIZER)
        take_pass(bearings, bearings->in_closure ? VT_PASS_NONE : VT_PASS_OPTIMIZER);
    bearings->in_closure |= landmark == VT_LANDMARK_CLOSURE;

    if (bearings->layer_known)
        return;
    if (landmark == VT_LANDMARK_MODULE_CALL || landmark == VT_LANDMARK_MODULE_MOVE) {
        take_layer(bearings, type_of_self(python, frame, code));
    } else if (landmark == VT_LANDMARK_CONSTRUCTOR) {
        const char *type = type_of_self(python, frame, code);
        take_layer(bearings, is_module(type) ? type : NULL);
    }
}
