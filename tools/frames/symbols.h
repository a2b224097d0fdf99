/* Functions, files and lines, from the modules on this machine. Results live until the end. */
#ifndef VT_SYMBOLS_H
#define VT_SYMBOLS_H

#include "ledger/read.h"

struct vt_place {
    const char *function, *file; /* NULL: unknown */
    const char *name; /* the function in Rust's or Go's own spelling; NULL for other languages */
    int line;         /* 0: unknown */
};

enum { VT_INLINE_DEPTH = 32 };

/* NULL if the file is gone, is no ELF file, or is not the build that the process had loaded. */
struct vt_symbols *vt_symbols(const char *path, const struct vt_module_record *module);

/* The places of an address, innermost first: all but the last were inlined. At least one. */
size_t vt_symbols_find(struct vt_symbols *symbols, uint64_t address,
                       struct vt_place places[VT_INLINE_DEPTH]);

bool vt_symbols_have_gpu_code(const struct vt_symbols *symbols);

/* NULL unless it is a symbol of Rust. */
const char *vt_rust_name(const char *symbol);

/* Baselines depend on this spelling, which cuts the symbols of Rust and Go short. It is without
 * parameters, and without the compiler's suffixes such as ".cold". */
const char *vt_demangle(const char *name);

#endif
