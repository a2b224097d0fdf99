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

enum { HAS_CALLBACKS, SET_ALLOCATED, SET_FREEING, FUNCTIONS };

#define SETTER(name)                                                                               \
    "_ZN6Kokkos5Tools12Experimental" name "EPFv28Kokkos_Profiling_SpaceHandlePKcPKvmE"

/* Returns false if Kokkos may have these functions, but they cannot be found. */
static bool find_functions(const void *caller, struct vt_hidden_symbol functions[FUNCTIONS]) {
    const char *path = vt_image_path(caller);
    for (size_t i = 0; *path && i < FUNCTIONS; i++)
        functions[i].address = vt_symbol_in(path, functions[i].name);
    return functions[HAS_CALLBACKS].address || vt_image_symbols(caller, functions, FUNCTIONS);
}

/* The gentle way is to set the callbacks through Kokkos's own interface, for any tool that the user
 * names, in any way, then takes their place. A linker may have dropped that interface, and then we
 * ask to be loaded as the tool. Releases that know only the old variable would abort if the command
 * line named another. */
bool vt_kokkos_wants_tool(const char *variable, const void *caller) {
    bool old = !strcmp(variable, VT_KOKKOS_OLD_VARIABLE);
    if ((!old && strcmp(variable, VT_KOKKOS_VARIABLE) != 0) || !vt_tensors_followed(0) ||
        !(vt_image_contains(caller, "KokkosP") || vt_image_contains(caller, "kokkosp_")))
        return false;
    struct vt_hidden_symbol functions[FUNCTIONS] = {
        [HAS_CALLBACKS] = {.name = "_ZN6Kokkos5Tools20profileLibraryLoadedEv"},
        [SET_ALLOCATED] = {.name = SETTER("26set_allocate_data_callback")},
        [SET_FREEING] = {.name = SETTER("28set_deallocate_data_callback")}};
    if (!find_functions(caller, functions)) {
        vt_tensors_closed(&kokkos, "this build has no symbols");
        return false;
    }
    /* These are the program's own, or ours from the question before. */
    bool (*has_callbacks)(void) = functions[HAS_CALLBACKS].address;
    if (has_callbacks && has_callbacks())
        return false;
    void (*set_allocated)(void *) = functions[SET_ALLOCATED].address;
    void (*set_freeing)(void *) = functions[SET_FREEING].address;
    if (has_callbacks && set_allocated && set_freeing) {
        set_freeing(freeing);
        set_allocated(allocated);
        return false;
    }
    /* Some builds announce a tool in the program's output. */
    return !old && !vt_image_contains(caller, "Library Loaded");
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
