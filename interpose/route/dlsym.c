/* Decides what our dlsym does. RTLD_NEXT and RTLD_DEFAULT depend on the caller's address, so
 * dlsym_entry.S jumps to the real one, with the stack as it found it, whenever it can. */
#include <errno.h>

#include "base/loader.h"
#include "base/settings.h"
#include "route/lookups.h"
#include "route/route.h"

struct vt_dlsym_answer {
    vt_dlsym_function *jump; /* if not NULL, this answers instead */
    void *result;
};

struct vt_dlsym_answer vt_dlsym(void *handle, const char *name, const void *caller);

/* Not strcmp: a sanitizer looks up the C library's functions before they can be called. */
VT_UNCHECKED static bool same(const char *a, const char *b) {
    while (*a && *a == *b)
        a++, b++;
    return *a == *b;
}

/* Programs look up thousands of names, and the first two letters rule out nearly all of them. */
VT_UNCHECKED static bool may_be_hooked(const char *name) {
    for (const char *start = "cu_ZggTF"; *start; start += 2)
        if (name[0] == start[0] && name[1] == start[1])
            return true;
    return false;
}

VT_UNCHECKED static int find_hook(const char *name) {
    for (int id = may_be_hooked(name) ? 0 : VT_HOOK_COUNT; id < VT_HOOK_COUNT; id++)
        if (same(name, vt_hooks[id].symbol))
            return id;
    return -1;
}

VT_UNCHECKED static const struct vt_lookup *find_lookup(const char *name) {
    extern const struct vt_lookup first[] __asm__("__start_vt_lookups") VT_HIDDEN;
    extern const struct vt_lookup end[] __asm__("__stop_vt_lookups") VT_HIDDEN;
    for (const struct vt_lookup *lookup = first; lookup < end; lookup++)
        if (same(name, lookup->name))
            return lookup;
    return NULL;
}

/* NULL if the allocator leaves this look-up as it is. */
static void *ask_allocator(const struct vt_lookup *lookup, void *handle) {
    if (handle == RTLD_NEXT || handle == RTLD_DEFAULT || !vt_tracking() ||
        vt_option(VT_OPTION_TENSORS) == VT_TENSORS_OFF)
        return NULL;
    int error = errno;
    void *found = vt_symbol(handle, lookup->name), *answer = lookup->answer(handle, found);
    errno = error;
    return answer == found ? NULL : answer;
}

/* Fails as the look-up would have without us, and so sets dlerror. */
static struct vt_dlsym_answer not_found(const char *name) {
    return (struct vt_dlsym_answer){.result = vt_next_dlsym()(RTLD_NEXT, name)};
}

VT_UNCHECKED struct vt_dlsym_answer vt_dlsym(void *handle, const char *name, const void *caller) {
    struct vt_dlsym_answer pass = {.jump = vt_next_dlsym()};
    if (!name)
        return pass;
    const struct vt_lookup *lookup = find_lookup(name);
    void *answer = lookup ? ask_allocator(lookup, handle) : NULL;
    if (answer)
        return (struct vt_dlsym_answer){.result = answer};
    int id = find_hook(name);
    if (id < 0)
        return pass;

    if ((answer = vt_route_for_patcher(id, caller)))
        return (struct vt_dlsym_answer){.result = answer};

    /* A program may look for an entry to learn whether it exists: our exports invent nothing. */
    void *found = vt_symbol(handle == RTLD_NEXT ? RTLD_DEFAULT : handle, name);
    if (handle == RTLD_NEXT || vt_is_ours(found)) {
        bool own_handle = handle != RTLD_NEXT && handle != RTLD_DEFAULT;
        return vt_route_visible(id, own_handle ? NULL : caller) ? pass : not_found(name);
    }
    if (handle == RTLD_DEFAULT || !found)
        return pass;

    /* Another preload's dlsym may answer with a hook of its own. */
    void *result = vt_next_dlsym()(handle, name), *hook = vt_route_hook_for(id, result);
    return (struct vt_dlsym_answer){.result = hook ? hook : result};
}
