#include "base/slab.h"

enum { CHUNK = 32 << 10 };

VT_RARE bool vt_slab_grow(struct vt_slab *slab) {
    void **chunk = vt_new(CHUNK);
    if (!chunk)
        return false;
    *chunk = slab->chunks;
    *slab = (struct vt_slab){
        .chunks = chunk, .next = (char *)(chunk + 1), .end = (char *)chunk + CHUNK};
    return true;
}
