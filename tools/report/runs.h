/* What `run` recorded of the jobs in a report: its list `runs`. Processes from a bare preload, and
 * those in reports of the first release, belong to none. */
#ifndef VT_RUNS_H
#define VT_RUNS_H

#include "report/model.h"

/* Returns the record of the run that started this process, or NULL. */
const json_t *vt_run_of(const json_t *report, const json_t *process);

/* Adds the records of `part` that `report` lacks. */
void vt_merge_runs(json_t *report, const json_t *part);

/* While a `run` is yet to write its report into a folder that was named for reports, an empty file
 * stands there in its place. Its name is the run's id with this before and after it. */
#define VT_UNFINISHED_PREFIX ".vramtrack."
#define VT_UNFINISHED_SUFFIX ".unfinished"

/* Adds the record of the run that this file stands for. */
void vt_add_unfinished_run(json_t *report, const char *path);

/* These three return a sentence with no capital and no full stop, or NULL if it does not apply. */

/* Processes used CUDA, and are not in the report. */
const char *vt_lost_processes(const json_t *report);

/* A run began to write to a folder, and has left no report there. */
const char *vt_unfinished_runs(const json_t *report);

/* One rank is there from two runs, as in a folder that was used again. */
const char *vt_mixed_runs(const json_t *report);

/* "app (pid 12) and 2 more", for a list of processes that is not empty. */
const char *vt_process_names(const json_t *list);

#endif
