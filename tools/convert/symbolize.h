/* Names the frames of a stripped program later, and perhaps on another machine. */
#ifndef VT_SYMBOLIZE_H
#define VT_SYMBOLIZE_H

#include "report/model.h"

/* Takes functions and lines from the files in these folders, of which NULL ends the list. The
 * report then reads as if the program had had them when it ran. Fails, and says why, if a file is
 * another build of one of the report's modules, or if none is of any use. */
bool vt_symbolize(json_t *report, const char *const *folders);

#endif
