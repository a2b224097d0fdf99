/* Call stacks. Call these without the lock, unless one says otherwise. */
#ifndef VT_STACK_H
#define VT_STACK_H

#include "stack/landmarks.h"

/* The calling thread's native and Python frames, less our own, stored once. 0 after giving up. */
vt_ref vt_stack(void);

/* The same, but with only the Python frames if there are any, which costs far less. Within a node
 * of a backward pass it is that node's forward stack, unless a module runs there. */
vt_ref vt_stack_of_line(void);

/* The node of a backward pass that this thread runs. It is part of each stack taken meanwhile. */
extern __thread struct vt_stack_node {
    bool running;
    vt_ref forward; /* the stack that recorded it; 0 if that is unknown */
    int32_t pid;    /* in whose ledger that is: a node may fork */
} vt_stack_node __attribute__((tls_model("initial-exec")));

/* What the innermost Python frame is. */
enum vt_landmark vt_stack_innermost_landmark(void);

/* These two may be called with the lock. The first gives the pass of this thread's latest stack.
 * The second says whether the thread is now within a landmark that one of its stacks has had. */
enum vt_pass vt_stack_pass(void);
bool vt_stack_within(enum vt_landmark landmark);

/* Until it is called again with 0, vt_stack gives this thread `stack` and walks nothing. That lets
 * a worker thread allocate on the line of the thread that it works for. Returns the former loan. */
vt_ref vt_stack_lend(vt_ref stack);

/* The loaded module that holds an address, or 0. */
vt_ref vt_module_holding(const void *address);

#endif
