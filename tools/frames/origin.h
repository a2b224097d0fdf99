/* Whose code a frame is. */
#ifndef VT_ORIGIN_H
#define VT_ORIGIN_H

#include "frames/frames.h"

enum vt_role {
    VT_PLUMBING, /* passes calls on and decides nothing: the driver, the runtime, libc, ctypes */
    VT_LIBRARY,
    VT_PACKAGE, /* an installed Python package that is no framework: it may be the program itself */
    VT_USER
};

struct vt_origin {
    enum vt_role role;
    const char *name; /* of the library; NULL for the program */
};

struct vt_origin vt_origin_of(const struct vt_frame *frame);

/* For a function that is the entry point of one of NVIDIA's libraries, which may be linked into
 * the program. VT_USER for any other. */
struct vt_origin vt_origin_of_entry(const char *function);

/* "libtorch_cuda" for a path to libtorch_cuda.so.2. */
const char *vt_module_name(const char *path);

/* "PyTorch" for that; the module's name where it is not one that we know. */
const char *vt_library_name(const char *path);

/* What follows site-packages/ or the standard library's folder in a path, or NULL. */
const char *vt_python_relative(const char *path);

#endif
