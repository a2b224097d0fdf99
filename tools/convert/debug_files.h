/* A folder of separate debug files or unstripped copies, under any names and at any depth. */
#ifndef VT_DEBUG_FILES_H
#define VT_DEBUG_FILES_H

#include "frames/symbols.h"
#include "report/model.h"

/* Adds the folder's ELF files to the object `files`, by their build ids. On failure, says why. */
bool vt_find_debug_files(json_t *files, const char *folder);

/* The symbols for one of a process's `modules`; NULL if there is no file with its build id. */
struct vt_symbols *vt_debug_symbols(json_t *files, const json_t *module);

/* Says why, and returns true, if a file is named after the module and is not known to be the same
 * build, and no other file is. */
bool vt_refuse_other_build(json_t *files, const json_t *module);

#endif
