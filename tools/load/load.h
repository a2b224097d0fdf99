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

/* Merges these paths as vt_load does, shows progress on a terminal, and diagnoses the whole. With
 * `empty_folders`, a folder that holds no report is no failure. */
bool vt_load_all(json_t *report, char *const *paths, int count, bool empty_folders);

/* Whether reading this file's folder would take it for a report or a ledger. */
bool vt_is_folder_input(const char *path);

/* Returns an empty report that names this version of vramtrack as its maker. */
json_t *vt_report_made_here(void);

/* Returns how many of the folder's files were merged, or -1 if it cannot be listed. */
int vt_load_folder(json_t *report, const char *path);

/* Returns one file as JSON that is not yet checked, or NULL. A ledger comes as a report. */
json_t *vt_load_json(const char *path);

/* Checks the result of vt_load_json, which may be NULL, and merges it into `report`. */
bool vt_merge(json_t *report, json_t *part, const char *path);

#endif
