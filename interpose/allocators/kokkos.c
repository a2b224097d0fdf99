/* Kokkos has no pool: each view is one allocation from the driver, which we see already. What we
 * want is its label, and Kokkos tells that to its tool. We offer no callbacks for kernels, for
 * those would make Kokkos wait for every launch. */
#include "allocators/kokkos.h"

#include "base/image.h"
#include "base/loader.h"
#include "base/settings.h"
#include "call/tensors.h"
#include "route/lookups.h"

static struct vt_allocator kokkos VT_ALLOCATOR = {.name = "kokkos", .api = "Kokkos::HostSpace"};

/* Whether Kokkos has callbacks already; -1 if it cannot be asked. */
static int has_callbacks(const void *caller) {
    struct vt_hidden_symbol ask = {.name = "_ZN6Kokkos5Tools20profileLibraryLoadedEv"};
    const char *path = vt_image_path(caller);
    ask.address = *path ? vt_symbol_in(path, ask.name) : NULL;
    if (!ask.address)
        vt_image_symbols(caller, &ask, 1);
    return ask.address ? ((bool (*)(void))ask.address)() : -1;
}

bool vt_kokkos_wants_tool(const char *variable, const void *caller) {
    bool old = !strcmp(variable, VT_KOKKOS_OLD_VARIABLE);
    /* A release that knows both variables warns of the old one, and asks for it first. */
    if ((!old && strcmp(variable, VT_KOKKOS_VARIABLE) != 0) || !vt_tensors_followed(0) ||
        !vt_image_contains(caller, "KokkosP") ||
        (old && vt_image_contains(caller, VT_KOKKOS_VARIABLE)))
        return false;
    /* Loading a tool would drop the callbacks that the program has set by itself. */
    int callbacks = has_callbacks(caller);
    const char *obstacle = callbacks > 0 ? "the program is its own Kokkos tool"
                           : callbacks   ? "this build has no symbols"
                           : vt_image_contains(caller, "Library Loaded")
                               ? "this build would announce a tool in the program's output"
                               : NULL;
    if (obstacle)
        vt_tensors_closed(&kokkos, obstacle);
    return !obstacle;
}

struct space {
    char name[64];
};

static bool is_host(const struct space *space) {
    return !strncmp(space->name, "Host", sizeof space->name);
}

/* The address is that of the whole block, and `bytes` leaves out the header at its start. */
static void allocated(struct space space, const char *label, const void *address, uint64_t bytes) {
    if (!is_host(&space))
        vt_allocation_label(address, label);
    else
        (void)vt_tensor_add(&(struct vt_tensor){.allocator = &kokkos,
                                                .ordinal = VT_HOST,
                                                .address = address,
                                                .bytes = (int64_t)bytes,
                                                .label = label});
}

static void freeing(struct space space, const char *label, const void *address, uint64_t bytes) {
    (void)label, (void)bytes;
    if (is_host(&space))
        (void)vt_tensor_remove(&kokkos, address);
}

/* The callbacks are not exported, so that they can never take the place of another tool's. */
static bool is_our_handle(void *handle) {
    return vt_is_ours(vt_symbol(handle, "vramtrack_api_1"));
}

static void *answer_allocated(void *handle, void *found) {
    return found || !is_our_handle(handle) ? found : (void *)allocated;
}

static void *answer_freeing(void *handle, void *found) {
    return found || !is_our_handle(handle) ? found : (void *)freeing;
}

static const struct vt_lookup callbacks[] VT_LOOKUP = {{"kokkosp_allocate_data", answer_allocated},
                                                       {"kokkosp_deallocate_data", answer_freeing}};
