/* A hook often needs more of a framework than the function that it comes before. A process may hold
 * two copies of a framework, so those companions are taken from the library that defines that very
 * function. */
#ifndef VT_COMPANIONS_H
#define VT_COMPANIONS_H

#include "base/base.h"

enum { VT_MAX_COMPANIONS = 8 };

struct vt_companions {
    const void *beside;
    const char *library; /* its file name */
    void *
        functions[VT_MAX_COMPANIONS]; /* in the order of their names; NULL for one that is absent */
    struct vt_companions *next;
};

/* Finds the functions with these names, which end with NULL, once for each address. `list` keeps
 * the results, and starts as NULL. Call it without the lock. NULL after giving up. */
const struct vt_companions *vt_companions(struct vt_companions **list, const void *beside,
                                          const char *const *names);

#endif
