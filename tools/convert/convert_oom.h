/* What the records of vramtrack/oom.h add to a process. */
#ifndef VT_CONVERT_OOM_H
#define VT_CONVERT_OOM_H

#include "convert/conversion.h"

/* Comes after sites, failures, allocators and the ending. It corrects `fatal` where the ledger says
 * what followed the failure, and gives one failure a `verdict` that has facts and no cause yet. */
void vt_convert_oom(struct vt_conversion *conversion);

#endif
