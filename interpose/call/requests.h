/* For an allocator whose own allocating function we wrap. Such a function does not say which GPU it
 * serves, and may run on a worker thread that has no line of the user's. Call these without the
 * lock. */
#ifndef VT_REQUESTS_H
#define VT_REQUESTS_H

#include "call/tensors.h"

/* A request to a pool, from before the real function until the wrapper returns. */
struct vt_request {
    struct vt_at_work outer;
    vt_ref outer_loan;
    bool borrowed;
};

struct vt_request vt_request_begin(struct vt_allocator *allocator, const char *segment_label);
void vt_request_end(const struct vt_request *request);

/* Makes the rest of this scope a request, also if an exception leaves it. */
#define VT_REQUEST(allocator, segment_label)                                                       \
    __attribute__((cleanup(vt_request_end), unused)) struct vt_request request =                   \
        vt_request_begin(allocator, segment_label)

/* In a request, after the real function: the ordinal on which the object `pool` took its latest
 * segment, which may be VT_HOST; or VT_NO_ORDINAL if it has taken none. */
int vt_request_ordinal(const void *pool);

/* The ordinal of the one GPU that the process has used, or VT_NO_ORDINAL. */
int vt_only_ordinal(void);

/* A call of the user's into a framework, whose stack stands for every request made meanwhile on
 * that thread and on the framework's workers. A worker cannot tell whom it works for, so it borrows
 * a stack only while exactly one thread lends one. */
struct vt_loan {
    vt_ref stack, outer;
};

struct vt_loan vt_loan_begin(void);
void vt_loan_end(const struct vt_loan *loan);

#define VT_LEND_STACK()                                                                            \
    __attribute__((cleanup(vt_loan_end), unused)) struct vt_loan loan = vt_loan_begin()

#endif
