/* Ledger files. Locked. None of these raises a signal. Cancellation must be off. */
#ifndef VT_FILE_H
#define VT_FILE_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

/* False, with errno, unless all was written. */
bool vt_file_write(int fd, const char *bytes, size_t size, size_t offset);

/* Makes a ledger under a new name in the folder, with what `fill` writes. The name appears only
 * when that is whole, so a kill leaves nothing unreadable. False, with errno, on failure. */
bool vt_file_create(const char *folder, char path[PATH_MAX], bool (*fill)(int fd));

/* Makes an empty one, which needs no descriptor and no space. */
bool vt_file_create_empty(const char *folder, char path[PATH_MAX]);

#endif
