/* Records of one size, without the time and the 16 bytes that malloc takes for each. Locked. A slab
 * of zeros is empty. Memory is used again but never returned, so a slab is as large as the most
 * records that it has held. */
#ifndef VT_SLAB_H
#define VT_SLAB_H

#include "base/base.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, size) (void)(size)
#define ASAN_UNPOISON_MEMORY_REGION(start, size) (void)(size)
#endif

struct vt_slab {
    void **spare;     /* each holds the next */
    void **chunks;    /* likewise, for leak checkers */
    char *next, *end; /* what the first chunk has yet to give */
};

/* For vt_slab_take. */
bool vt_slab_grow(struct vt_slab *slab);

/* Not zeroed. NULL after giving up. */
static inline void *vt_slab_take(struct vt_slab *slab, size_t size) {
    void **record = slab->spare;
    if (record) {
        ASAN_UNPOISON_MEMORY_REGION(record, size);
        slab->spare = *record;
        return record;
    }
    if ((uintptr_t)slab->end - (uintptr_t)slab->next < size && !vt_slab_grow(slab))
        return NULL;
    return (slab->next += size) - size;
}

static inline void vt_slab_give(struct vt_slab *slab, void *record, size_t size) {
    *(void **)record = slab->spare;
    slab->spare = record;
    ASAN_POISON_MEMORY_REGION(record, size);
}

#endif
