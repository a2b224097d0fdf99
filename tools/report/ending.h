/* How processes ended and calls failed, and which of a job's are not in a report. */
#ifndef VT_REPORT_ENDING_H
#define VT_REPORT_ENDING_H

#include "report/model.h"

/* "train (pid 12, rank 3)" */
const char *vt_process_name(const json_t *process);

/* "died of signal 9 (Killed)", and the like, for a process or for a run's program. NULL if it
 * ended well: with status 0, or as a worker that its own program dismissed. */
const char *vt_ending(const json_t *process);

/* The same, but it also describes a good end. */
const char *vt_ending_in_full(const json_t *process);

/* "out of memory (error 2)" */
const char *vt_error_text(const json_t *failure);

/* "0-2, 5" for ascending numbers; long lists end in "...". */
const char *vt_ranges(const int64_t *numbers, size_t count);

/* "ranks 2, 5-7 of 8 are missing", or NULL. */
const char *vt_missing_ranks(const json_t *report);

#endif
