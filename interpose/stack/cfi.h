/* DWARF's call frame information, as .eh_frame has it, turned into steps.
 *
 * libunwind and libgcc read these tables too, but they also read the stack, wherever its words
 * lead them, and need several KiB of it. This reads tables alone, and leaves the stack to walk.c.
 */
#ifndef VT_CFI_H
#define VT_CFI_H

#include "stack/step.h"

/* Memory that is known to be readable. */
struct vt_span {
    const uint8_t *start, *end;
};

/* Finds the step from the instruction at `address`. False if the function that `entry` (an FDE)
 * describes does not hold that address. Nothing outside `span` is read. */
bool vt_cfi_step(struct vt_span span, const uint8_t *entry, uint64_t address, struct vt_step *step);

#endif
