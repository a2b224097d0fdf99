/* What a site's row is called. split.h chooses the frames, and this puts them into words. It also
 * defines vt_headline_frame, vt_calls_text and vt_place_text, which model.h declares. */
#ifndef VT_PLACE_H
#define VT_PLACE_H

#include "report/roles.h"

/* Each part is NULL where it does not apply. */
struct vt_naming {
    const char *fixed;   /* the whole name of memory that no line is to blame for, such as a pool */
    const char *label;   /* the program's own text */
    const json_t *frame; /* the row's line */
    const char *caller;  /* that frame's function */
    const char *callee;  /* what it called: a function, an API or a layer */
    const json_t *inner; /* the library's frame at which the row was split */
    const char *operator; /* only where the row was split by it */
    bool backward;        /* `frame` is the forward line of a backward pass's allocation */
    bool compiled;        /* the callee is a compiler, which has frames in only some of its calls */
    bool has_operators;   /* the callee runs operators, which a row may list */
};

struct vt_naming vt_naming_of(const json_t *process, const json_t *item);

/* In about `width` columns. `operators` is what to list after a callee that has any, or NULL. */
const char *vt_naming_text(struct vt_naming naming, const char *operators, int width);

/* Its `operator` as a row lists it: "log_softmax" for a backward pass's _log_softmax_backward_data.
 * NULL if it has none. */
const char *vt_shown_operator(const json_t *item);

/* "JAX's pool" for the allocator "jax". */
const char *vt_pool_text(const char *name);

/* Who asked for the memory. It is the stored `owner`, unless that is the program and the call went
 * through a binding such as cuda.core. */
const char *vt_shown_owner(const json_t *process, const json_t *item);

#endif
