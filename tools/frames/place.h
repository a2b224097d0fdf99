/* A place in the source, and how the name of its function is spelled. Results live until the end.
 */
#ifndef VT_FRAMES_PLACE_H
#define VT_FRAMES_PLACE_H

#include "base/base.h"

struct vt_place {
    const char *function, *file; /* NULL: unknown */
    const char *name; /* the function in Rust's or Go's own spelling; NULL for other languages */
    int line;         /* 0: unknown */
};

enum { VT_INLINE_DEPTH = 32 };

/* Without parameters, and without the compiler's suffixes such as ".cold". That cuts the symbols of
 * Rust and Go short, but baselines depend on this spelling. */
const char *vt_demangle(const char *name);

/* NULL unless it is a symbol of Rust. */
const char *vt_rust_name(const char *symbol);

#endif
