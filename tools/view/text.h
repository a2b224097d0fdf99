/* The text report. */
#ifndef VT_VIEW_TEXT_H
#define VT_VIEW_TEXT_H

#include "view/options.h"

void vt_write_text(FILE *out, const json_t *report, struct vt_text_options options);

/* The summary on stderr, with the command that reads `path` if that is not NULL. */
void vt_summarize(const json_t *report, const char *path);

#endif
