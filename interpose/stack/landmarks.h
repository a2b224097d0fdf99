/* Landmarks are the Python functions that tell where in a PyTorch model a stack is. */
#ifndef VT_LANDMARKS_H
#define VT_LANDMARKS_H

#include "stack/python_build.h"
#include "vramtrack/categories.h"

enum vt_landmark {
    VT_LANDMARK_NONE,
    VT_LANDMARK_MODULE_CALL,
    VT_LANDMARK_MODULE_MOVE, /* to another device or type */
    VT_LANDMARK_CONSTRUCTOR, /* of any class */
    VT_LANDMARK_PARAMETER,   /* makes one */
    VT_LANDMARK_FUNCTION,    /* an autograd.Function, which is also how compiled graphs run */
    VT_LANDMARK_BACKWARD,
    VT_LANDMARK_STEP, /* around any optimizer's step() */
    VT_LANDMARK_OPTIMIZER,
    VT_LANDMARK_CLOSURE, /* what step() calls back, to run the model */
    VT_LANDMARKS
};

enum vt_landmark vt_landmark_of(const char *file, const char *function);

/* What the landmarks of one stack have told so far. */
struct vt_bearings {
    bool in_node; /* given: this thread runs a node of a backward pass */
    bool pass_known, layer_known, in_closure;
    enum vt_pass pass;
    const char *layer; /* it lives as long as the frame does */
};

/* Call it for each frame that is a landmark, innermost first. */
void vt_bearings_take(struct vt_bearings *bearings, enum vt_landmark landmark,
                      const struct vt_python *python, const void *frame, const void *code);

#endif
