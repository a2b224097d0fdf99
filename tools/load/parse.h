/* From text to JSON. */
#ifndef VT_PARSE_H
#define VT_PARSE_H

#include "report/model.h"

/* `text` has a NUL after it. On failure, says why, naming `name`, which should be `what`. Whole
 * numbers come as integers, however they are written.
 *
 * Equal elements of processes' lists, and equal values in them, are one shared object across all
 * files: nothing that was read may be changed below a process's own keys. */
json_t *vt_parse(const char *text, size_t size, const char *name, const char *what);

#endif
