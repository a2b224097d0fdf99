/* Reads reports and ledgers, and merges them. Failures print their cause.
 *
 * The name of a file that cannot be read goes into the report's list `unreadable`, so that a merged
 * report never passes for a whole one. */
#ifndef VT_LOAD_H
#define VT_LOAD_H

#include "report/model.h"

#define VT_BASELINE_FORMAT "vramtrack-baseline"

/* Merges a report, a ledger, a folder of them, or with "-" standard input, into `report`.
 * A folder fails only if nothing in it can be read. */
bool vt_load(json_t *report, const char *path);

/* Returns how many of the folder's files were merged, or -1 if it cannot be listed. */
int vt_load_folder(json_t *report, const char *path);

/* One file as JSON, not yet checked: a ledger comes as a report. NULL on failure. */
json_t *vt_load_json(const char *path);

/* Checks what that gave, which may be NULL, and merges it into `report`. */
bool vt_merge(json_t *report, json_t *part, const char *path);

#endif
