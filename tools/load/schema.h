#ifndef VT_SCHEMA_H
#define VT_SCHEMA_H

#include "report/model.h"

/* Checks that a report has what the views rely on. If not, says what is wrong in `path`. */
bool vt_check_report(json_t *report, const char *path);

#endif
