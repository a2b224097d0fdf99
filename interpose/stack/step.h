/* A step is the way from the frame at some return address to the frame of its caller. */
#ifndef VT_STEP_H
#define VT_STEP_H

#include <stdbool.h>
#include <stdint.h>

/* The registers that a walk follows. Compilers find a frame from no others. The spare one is rbx
 * on x86-64, which keeps the top of a realigned frame, and the link register on aarch64. */
enum vt_register { VT_SP, VT_FP, VT_SPARE, VT_IP, VT_REGISTERS };

/* What an offset counts from, if not from one of this frame's first three registers. */
enum {
    VT_FROM_TOP = VT_IP, /* the caller's stack pointer */
    VT_KEPT,             /* the caller's register is this frame's */
    VT_LOST
};

enum vt_step_type {
    /* The two common forms: the top is an offset from that register, and the return address and
     * the frame pointer, if it was saved, lie within the frame, at offsets from the top. */
    VT_STEP_FROM_SP,
    VT_STEP_FROM_FP,
    VT_STEP_UNUSUAL,   /* any other form, such as that of a realigned frame */
    VT_STEP_SIGNAL,    /* the caller was interrupted, so its address is no return address */
    VT_STEP_OUTERMOST, /* the stack begins here */
    VT_STEP_BLOCKED,   /* there are frames beyond, which cannot be found or believed */
    VT_STEP_NO_TABLE,  /* a module's code that has no unwind table */
    VT_STEP_NO_MODULE  /* generated code with no table, or no code at all */
};

/* The caller's stack pointer is `from[VT_SP]` plus `offset[VT_SP]`, or is saved at that address
 * if `top_is_saved`. Each other register of the caller is saved at the address of its own pair. */
struct vt_step {
    uint8_t type;
    bool top_is_saved;
    uint8_t from[VT_REGISTERS];
    int32_t offset[VT_REGISTERS];
};

#endif
