/* What the loader does not tell about a loaded module: its unexported symbols, its constant text
 * and which of its pages it has made read-only. Call these without the lock. */
#ifndef VT_IMAGE_H
#define VT_IMAGE_H

#include <stdbool.h>
#include <stddef.h>

struct vt_hidden_symbol {
    const char *name;
    void *address; /* NULL if it was not found */
    size_t size;
};

/* The path of the module that holds `address`, as the loader has it; "" for the program, or none.
 */
const char *vt_image_path(const void *address);

/* Fills in symbols from the full symbol table of the module that holds `address`. Returns false for
 * a stripped file, and for one that is no longer the file which was loaded. */
bool vt_image_symbols(const void *address, struct vt_hidden_symbol *symbols, size_t count);

/* Whether the read-only part of the module that holds `address` has this text. */
bool vt_image_contains(const void *address, const char *text);

/* Changes a pointer in a module's data, also where the loader has made that read-only. */
bool vt_image_repoint(void **slot, void *value);

#endif
