/* Reading and writing whole files. Failures print their cause. */
#ifndef VT_FILES_H
#define VT_FILES_H

#include "base/base.h"

#define VT_FILE_LIMIT (512 * VT_MIB)

/* Returns the file's bytes with a NUL after them, which the caller frees, or NULL on failure. A
 * gzipped file is unpacked. The path "-" is standard input. */
char *vt_read_file(const char *path, size_t *size);

/* Returns what messages call that path. */
const char *vt_input_name(const char *path);

/* Replaces the file so that no reader, and no failure, ever leaves half of it. A device or a pipe
 * is written in place. */
bool vt_write_file(const char *path, const char *bytes, size_t size);

/* These do the same through a stream, which vt_begin_file opens and vt_end_file closes. */
struct vt_new_file {
    FILE *stream;
    const char *path, *target;
    char *draft;
};
bool vt_begin_file(struct vt_new_file *file, const char *path);
bool vt_end_file(struct vt_new_file *file);

/* Writes <stem>.json, or <stem>.1.json and so on where that exists. Returns the path, or NULL. */
const char *vt_write_new_file(const char *stem, const char *bytes, size_t size);

/* Makes the folder and its parents, and checks that files can be made in it. */
bool vt_make_folder(const char *path);

/* Checks that vt_write_file would work, and changes nothing. */
bool vt_check_writable(const char *path);

bool vt_is_folder(const char *path);

/* Lists the files in a folder whose names have this suffix, sorted and with NULL after the last.
 * Returns NULL if the folder cannot be read. */
const char **vt_list_folder(const char *path, const char *suffix);

#endif
