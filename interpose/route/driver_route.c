/* Look-ups are swapped by address: the real one runs, and if it gives a driver export that has a
 * hook, the caller gets the hook. That settles _v2, _v3 and _ptsz with no table of versions.
 * Nothing promises that a look-up gives an export, so any other address is matched by the name and
 * the version that were asked for, as cudaTypedefs.h lays down. */
#include "base/driver.h"
#include "base/loader.h"
#include "ledger/text.h"
#include "route/route.h"

void *vt_next_entries[VT_DRIVER_HOOK_COUNT], *vt_driver_entries[VT_DRIVER_HOOK_COUNT],
    *vt_matched_entries[VT_DRIVER_HOOK_COUNT];

VT_RARE void *vt_find_in_driver(enum vt_hook_id id) {
    void *address = vt_driver() ? vt_symbol(vt_driver(), vt_hooks[id].symbol) : NULL;
    if (address)
        VT_STORE(vt_driver_entries[id], address);
    return address;
}

VT_RARE void *vt_find_next(enum vt_hook_id id) {
    void *own = vt_route_driver(id); /* which also keeps the driver from being unloaded */
    void *address = vt_symbol(RTLD_NEXT, vt_hooks[id].symbol);
    VT_STORE(vt_next_entries[id], address = address ? address : own);
    /* TensorFlow defines the driver's functions itself, as stubs that load it at the first call. */
    return address ? address : vt_route_for(id, &vt_hooks[id]);
}

void *vt_route_hook_for(enum vt_hook_id id, const void *address) {
    if (!address || (int)id >= VT_DRIVER_HOOK_COUNT)
        return NULL;
    if (address == vt_route_next(id))
        return vt_hooks[id].exported;
    return address == vt_route_driver(id) ? vt_hooks[id].direct : NULL;
}

/* UCX's libucm overwrites the first instructions of what it has looked up. It cannot move ours, and
 * would then run without its cache of registered memory, or not start. Once it has patched the
 * driver's, it sees every call that our hooks pass on. */
void *vt_route_for_patcher(enum vt_hook_id id, const void *caller) {
    Dl_info info;
    if ((int)id >= VT_DRIVER_HOOK_COUNT || !dladdr(caller, &info))
        return NULL;
    const char *slash = strrchr(info.dli_fname, '/'), *name = slash ? slash + 1 : info.dli_fname;
    return strncmp(name, "libucm", strlen("libucm")) ? NULL : vt_route_driver(id);
}

/* The newest release whose variants are all in the list of hooks. */
enum { NEWEST_KNOWN_CUDA = 13050 };

/* The newest variant that is not above `version`, and if asked for the one for per-thread streams.
 * Returns -1 if there is none. */
static int variant_for(const char *name, int version, uint64_t flags) {
    int best = -1;
    long best_rank = 0;
    for (int id = 0; id < VT_DRIVER_HOOK_COUNT; id++) {
        if (strcmp(name, vt_hooks[id].base) != 0)
            continue;
        char *suffix;
        long since = strtol(vt_hooks[id].version + 1, &suffix, 10);
        bool per_thread = *suffix, wanted = flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
        if (since <= version && (wanted || !per_thread) && 2 * since + per_thread > best_rank) {
            best = id;
            best_rank = 2 * since + per_thread;
        }
    }
    return best;
}

/* A hook can forward to only one such address. A driver that is newer than the list may have a
 * variant with other parameters, which a hook must not call. */
static void *match_by_version(const char *name, int version, uint64_t flags, void *address) {
    int id = version <= NEWEST_KNOWN_CUDA ? variant_for(name, version, flags) : -1;
    void *before = NULL;
    bool ours =
        id >= 0 && (__atomic_compare_exchange_n(&vt_matched_entries[id], &before, address, false,
                                                __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE) ||
                    before == address);
    return ours ? vt_hooks[id].matched : NULL;
}

/* WSL's libcuda.so.1 forwards to a second one, whose cuGetProcAddress gives its own exports. */
static bool is_forwarded_export(enum vt_hook_id id, void *address) {
    Dl_info info;
    return vt_route_driver(id) && dladdr(address, &info) && info.dli_saddr == address &&
           !strcmp(info.dli_sname, vt_hooks[id].symbol) && strstr(info.dli_fname, "libcuda.so");
}

void vt_route_swap(const char *name, int version, uint64_t flags, void **address) {
    if (!name || !address || !*address || vt_is_ours(*address))
        return;
    bool hooked = false;
    void *hook = NULL;
    for (int pass = 0; !hook && pass < 1 + hooked; pass++) {
        for (int id = 0; !hook && id < VT_DRIVER_HOOK_COUNT; id++) {
            if (strcmp(name, vt_hooks[id].base) != 0)
                continue;
            hooked = true;
            hook = pass && is_forwarded_export(id, *address) ? vt_hooks[id].direct
                                                             : vt_route_hook_for(id, *address);
        }
    }
    if (hooked && !hook)
        hook = match_by_version(name, version, flags, *address);
    if (hook) {
        *address = hook;
    } else if (hooked && vt_lock()) {
        vt_note(VT_NOTE_BLIND_SPOT, name);
        vt_unlock();
    }
}
