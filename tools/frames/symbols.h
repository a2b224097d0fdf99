/* Functions, files and lines, from the modules on this machine. Results live until the end. */
#ifndef VT_SYMBOLS_H
#define VT_SYMBOLS_H

#include "frames/place.h"
#include "ledger/read.h"

/* NULL if the file is gone, is no ELF file, or is not the build that the process had loaded. */
struct vt_symbols *vt_symbols(const char *path, const struct vt_module_record *module);

/* The places of an address, innermost first: all but the last were inlined. At least one. */
size_t vt_symbols_find(struct vt_symbols *symbols, uint64_t address,
                       struct vt_place places[VT_INLINE_DEPTH]);

bool vt_symbols_have_gpu_code(const struct vt_symbols *symbols);

#endif
