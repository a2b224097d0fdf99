/* A file's content, however people have saved or sent it. */
#ifndef VT_DECODE_H
#define VT_DECODE_H

#include "base/base.h"

/* As vt_read_file, with gzip undone, UTF-16 made UTF-8 and a byte order mark taken off. */
char *vt_read_decoded(const char *path, size_t *size);

#endif
