/* Which CPython runs in this process, and where its structures keep things. */
#ifndef VT_PYTHON_BUILD_H
#define VT_PYTHON_BUILD_H

#include "base/loader.h"

enum { VT_OBJECT_TYPE = 8 }; /* from any object to its type */

#define VT_FIELD(type, object, offset) (*(type const *)((const char *)(object) + (offset)))

/* Byte offsets on 64-bit builds. -1: this version has no such field. */
struct vt_python_layout {
    int minor;
    int top, top_in_cframe;                           /* from the thread state to its frame */
    int previous, code, instruction, owner, is_entry; /* in a frame */
    int instruction_scale;                            /* of an index; 0 where it is a pointer */
    int locals;                                       /* in a frame */
    int file, name, bytecode;                         /* in a code object */
    int first_line, table, traceable, arguments;      /* in a code object */
    int ascii, wide;                                  /* from a str to its characters */
};

struct vt_python {
    const struct vt_python_layout *layout; /* NULL for a build that we cannot read */
    char version[40];
    const char *code_start, *code_end;
    void *(*thread_state)(void);  /* this thread's */
    void *(*running_state)(void); /* the same, if this thread has the GIL */
    int (*finalizing)(void);
    void *const *finalizer; /* the state of the thread that shuts Python down; may be NULL */
    const void *code_type, *cell_type;
};

/* NULL if there is none. Call it without the lock. */
const struct vt_python *vt_python(struct vt_loads loads);

#endif
