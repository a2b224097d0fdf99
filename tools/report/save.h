#ifndef VT_SAVE_H
#define VT_SAVE_H

#include "report/model.h"

/* Writes each site, frame and failure on a line, so that reports can be searched and compared. */
void vt_write_json(FILE *out, const json_t *report);

/* Writes any value, with no spaces and no newline. */
void vt_write_dense_json(FILE *out, const json_t *value);

/* Writes the report to `path`, or with NULL to a new file in `folder` that is named after
 * `program` and `pid`. Returns the file's path, or says why it could not and returns NULL. */
const char *vt_save(const json_t *report, const char *path, const char *folder, const char *program,
                    int64_t pid);

#endif
