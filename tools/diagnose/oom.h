/* The verdict on a lack of GPU memory. */
#ifndef VT_DIAGNOSE_OOM_H
#define VT_DIAGNOSE_OOM_H

#include "report/model.h"

/* Marks the failures that are only probes, and gives one lack of memory its verdict. Where the
 * conversion left no facts for one, as in an earlier release's report, its cause is `unknown`. */
void vt_judge_failures(json_t *process);

/* Adds to each verdict the report's other processes that held memory on that GPU then. */
void vt_name_neighbours(json_t *report);

/* The failure that has the verdict, or NULL. */
const json_t *vt_judged_failure(const json_t *process);

#endif
