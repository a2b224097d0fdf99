/* What a stored frame is to the reader of a row. frames/origin.h decides what is stored, which
 * baselines depend on; this decides what is shown, and works on stored reports. */
#ifndef VT_ROLES_H
#define VT_ROLES_H

#include "report/model.h"

/* In the order of how much a frame tells the user. */
enum vt_frame_role {
    VT_ROLE_HIDDEN,    /* the system, a framework's native code, and code that a compiler wrote */
    VT_ROLE_FRAMEWORK, /* a framework's Python code, which has names that its users know */
    VT_ROLE_PACKAGE,   /* another installed library, which may well be the user's */
    VT_ROLE_OWN
};

enum vt_frame_role vt_frame_role(const json_t *frame);

/* Whether --skip or --mine names it. */
bool vt_frame_is_skipped(const json_t *frame);
bool vt_frame_is_mine(const json_t *frame);

/* What the user called to get the compiler that wrote this frame or is running in it, such as
 * "torch.compile"; NULL for any other frame. */
const char *vt_frame_compiler(const json_t *frame);

/* "cuda.core" or "PyCUDA" for a frame of theirs, else NULL. */
const char *vt_frame_binding(const json_t *frame);

/* Whether it only dresses up another function, as a decorator or a traceback filter does. */
bool vt_frame_is_decoration(const json_t *frame);

/* The first of the patterns that matches no frame of these reports; NULL if each matches one. */
const char *vt_unmatched_pattern(const json_t *report, const json_t *other_report);

/* --skip and --mine. Call them before any row is made. The pattern must stay alive. */
void vt_place_skip(const char *pattern);
void vt_place_mine(const char *pattern);

#endif
