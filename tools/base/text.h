/* Makes users' text and sizes fit to show. The results live until the command ends. */
#ifndef VT_TOOLS_TEXT_H
#define VT_TOOLS_TEXT_H

#include "base/base.h"

/* Returns the text as valid UTF-8, in which any other byte is spelled \xNN. */
const char *vt_utf8(const char *text);

/* Does the same, and also spells out every character that could steer a terminal. */
const char *vt_printable(const char *text);

/* Returns how many columns valid UTF-8 takes on a terminal. */
int vt_width(const char *text);

/* Cuts the text to at most `width` columns, with "..." in place of its end. */
const char *vt_shorten(const char *text, int width);

/* Returns "12 B", "1.5 KiB", "1150.0 MiB" or "60.0 GiB". Sizes stay in MiB up to 10 GiB, so that
 * they can be compared with nvidia-smi's. */
const char *vt_size(double bytes);

/* Does the same, with a plus before a positive size. */
const char *vt_signed_size(double bytes);

#endif
