/* A file's content, however people have saved or sent it. */
#ifndef VT_DECODE_H
#define VT_DECODE_H

#include "base/base.h"

/* Reads as vt_read_file does, then turns UTF-16 into UTF-8 and removes a byte order mark. */
char *vt_read_decoded(const char *path, size_t *size);

#endif
