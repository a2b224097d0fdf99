/* A ledger's stacks as lists of named frames, with Python's merged among the native ones. */
#ifndef VT_FRAMES_H
#define VT_FRAMES_H

#include "frames/symbols.h"

struct vt_frame {
    struct vt_place place;
    const char *module; /* its full path; NULL for Python and for generated code */
    uint64_t offset;
    unsigned module_flags;
    const struct vt_module_record *module_record;
    const struct vt_origin *origin; /* of a frame from a report, whose paths no longer tell it */
    bool python, entry, inlined;
    bool beside_python; /* in the lib folder of the interpreter's own prefix, as in conda */
    int index;          /* in the report's `frames`, plus one; 0 until it is there */
};

struct vt_stack {
    struct vt_frame **frames; /* innermost first */
    size_t count;
    unsigned flags;
};

/* What is known of one ledger's frames. Zero it, and set `ledger`. */
struct vt_frames {
    const struct vt_ledger *ledger;
    struct vt_resolved *resolved;
    bool hurried;           /* a headline is all that is wanted, while the program waits */
    const char *python_lib; /* "" where there is none; NULL until looked for */
    const char *missing;    /* a module of the user's that was gone or rebuilt */
};

/* Empty for 0. The result lives until the command ends. */
struct vt_stack vt_stack(struct vt_frames *frames, vt_ref ref);

void vt_frames_close(struct vt_frames *frames);

#endif
