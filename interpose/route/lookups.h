/* Some frameworks export nothing that a preload could come before, but load a part of themselves
 * with dlsym. An allocator can ask to answer such a look-up. */
#ifndef VT_LOOKUPS_H
#define VT_LOOKUPS_H

struct vt_lookup {
    const char *name;
    /* Returns what the program gets. `found` is what it would have got, and may be NULL. It is
     * called only for a library's own handle, and not under `--tensors off`. */
    void *(*answer)(void *handle, void *found);
};

/* Marks the definition of a look-up. The linker gathers them into one array. Without an alignment
 * of its own, the compiler would raise that of a larger definition, and leave a gap before it. */
#define VT_LOOKUP __attribute__((section("vt_lookups"), used, aligned(8)))

#endif
