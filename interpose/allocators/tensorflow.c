/* TensorFlow exports its allocator's functions, so its tables of virtual functions are bound to
 * ours. Its Python layer runs every operation and every tf.function through TFE_Execute. */
#include "allocators/bfc.h"
#include "allocators/companions.h"
#include "call/requests.h"
#include "route/route.h"

static struct vt_allocator tensorflow VT_ALLOCATOR = {.name = "tensorflow",
                                                      .api = "GPUBFCAllocator"};

/* A pool is called from many libraries. Its table of virtual functions lies in its own. */
static const void *home_of(void *pool) {
    return *(void **)pool;
}

/* Other projects build the same allocator into libraries of their own. */
static bool is_tensorflow(const struct vt_companions *copy) {
    return copy && strstr(copy->library, "tensorflow");
}

void *vt_tensorflow_allocate(void *pool, size_t alignment, size_t bytes, const void *attributes) {
    static const char *const names[] = {VT_BFC_SIZE, VT_BFC_MEMORY_TYPE, VT_BFC_FREE, NULL};
    static struct vt_companions *copies;
    struct vt_bfc real = {.allocate = vt_route_for(VT_HOOK_vt_tensorflow_allocate, home_of(pool))};
    const struct vt_companions *copy =
        vt_tensors_followed(0) ? vt_companions(&copies, real.allocate, names) : NULL;
    if (is_tensorflow(copy) && copy->functions[0] && copy->functions[2]) {
        real.size = copy->functions[0];
        real.memory_type = copy->functions[1];
        return vt_bfc_allocate(&tensorflow, &real, pool, alignment, bytes, attributes);
    }
    if (is_tensorflow(copy))
        vt_tensors_closed(&tensorflow, "this release's allocator has other functions");
    return real.allocate(pool, alignment, bytes, attributes);
}

void vt_tensorflow_free(void *pool, void *block) {
    __typeof__(&vt_tensorflow_free) real = vt_route_for(VT_HOOK_vt_tensorflow_free, home_of(pool));
    (void)vt_tensor_remove(&tensorflow, block);
    real(pool, block);
}

void vt_tensorflow_execute(void *operation, void *results, int *count, void *status) {
    __typeof__(&vt_tensorflow_execute) real =
        vt_route_for(VT_HOOK_vt_tensorflow_execute, VT_CALLER);
    VT_LEND_STACK();
    real(operation, results, count, status);
}
