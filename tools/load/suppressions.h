/* Files in LeakSanitizer's format, which name leaks to leave out. */
#ifndef VT_SUPPRESSIONS_H
#define VT_SUPPRESSIONS_H

#include "report/model.h"

/* Reads the file and suppresses what it names, as vt_suppress does. On failure, says why. */
bool vt_load_suppressions(json_t *report, const char *path);

#endif
