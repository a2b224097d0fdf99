/* From a ledger to one process of a report. */
#ifndef VT_CONVERT_H
#define VT_CONVERT_H

#include "convert/conversion.h"

json_t *vt_convert(const struct vt_ledger *ledger);

/* A process that has only the site at `ref`, or NULL if no site is there. */
json_t *vt_convert_site(const struct vt_ledger *ledger, uint64_t ref);

#endif
