/* Makes the report of a run that has ended. */
#ifndef VT_COLLECT_H
#define VT_COLLECT_H

#include "command/child.h"

/* The report has every ledger that can be read, and the run's own record in `runs`. */
json_t *vt_collect(struct vt_child *child);

#endif
