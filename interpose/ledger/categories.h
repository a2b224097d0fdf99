/* The books of what tensors are for. A new block is VT_CATEGORY_OTHER. Locked. */
#ifndef VT_LEDGER_CATEGORIES_H
#define VT_LEDGER_CATEGORIES_H

#include "ledger/blocks.h"
#include "vramtrack/categories.h"

/* Gives a booked tensor a category, as if it had always had it: a tensor's use shows only after
 * its allocation, which may have been the peak. */
void vt_category_set(struct vt_block *block, enum vt_category category);

/* Takes a tensor out of its category, as it leaves the books. */
void vt_category_leave(const struct vt_block *block);

#endif
