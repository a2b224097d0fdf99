/* The calling thread's Python frames, read without the GIL. Call these without the lock. */
#ifndef VT_PYTHON_H
#define VT_PYTHON_H

#include "stack/landmarks.h"
#include "stack/python_code.h"

/* Python's own limit is 1,000 frames unless the program raises it. */
enum { VT_PYTHON_DEPTH = 1024 };

/* One for each thread, zeroed when new. */
struct vt_python_walk {
    size_t count;
    bool cut;
    bool foreign_thread;                          /* Python runs here, but not on this thread */
    uintptr_t interpreter_start, interpreter_end; /* its machine code; 0 without Python */
    const char *unknown;                          /* the version, if its frames cannot be read */
    struct vt_bearings bearings;
    struct vt_python_frame frames[VT_PYTHON_DEPTH];

    /* The walker's own. */
    bool main_thread;
    const struct vt_python *python;
    const void *landmark_codes[VT_LANDMARKS]; /* the latest code object that was each */
    struct vt_python_answers answers;
};

/* `in_node` says that the thread runs a node of a backward pass. */
void vt_python_walk(struct vt_python_walk *walk, struct vt_loads loads, bool in_node);

/* Whether the function that an earlier walk last met as this landmark is running on this thread.
 * This alone may be called with the lock. */
bool vt_python_within(const struct vt_python_walk *walk, enum vt_landmark landmark);

#endif
