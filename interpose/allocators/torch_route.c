/* vt_route_for asks the loader at each call whether a library has gone, and knows each calling
 * instruction apart. PyTorch calls for every tensor, from thousands of places in a few libraries.
 * So a route here is for a whole library, and both of its ends are held open. */
#include "allocators/torch_route.h"

#include <errno.h>
#include <link.h>

#include "base/loader.h"

enum { CALLERS = 8 };

static struct route {
    struct vt_torch_code from;
    void *target; /* stored last; NULL in a spare route */
} routes[VT_HOOK_COUNT - VT_HOOK_vt_torch_report][CALLERS];

struct search {
    uintptr_t address;
    struct vt_torch_code code;
    const char *path;
};

static int search_module(struct dl_phdr_info *module, size_t size, void *argument) {
    (void)size;
    struct search *search = argument;
    for (const ElfW(Phdr) *p = module->dlpi_phdr; p < module->dlpi_phdr + module->dlpi_phnum; p++) {
        uintptr_t start = module->dlpi_addr + p->p_vaddr;
        if (p->p_type != PT_LOAD || search->address - start >= p->p_memsz)
            continue;
        search->code = (struct vt_torch_code){start, p->p_memsz};
        search->path = module->dlpi_name;
        return 1;
    }
    return 0;
}

static struct search module_at(const void *address) {
    struct search search = {.address = (uintptr_t)address};
    vt_walk_enter();
    dl_iterate_phdr(search_module, &search);
    vt_walk_leave();
    return search;
}

struct vt_torch_code vt_torch_code_at(const void *address) {
    return module_at(address).code;
}

void *vt_torch_symbol(const void *address, const char *name) {
    const char *path = module_at(address).path;
    return !path ? NULL : *path ? vt_symbol_in(path, name) : vt_symbol(RTLD_DEFAULT, name);
}

/* The program itself has an empty path, and cannot be closed. */
static bool hold_open(const char *path) {
    return path && (!*path || vt_open(path, RTLD_NOLOAD));
}

VT_RARE static void *add_route(struct route *spare, enum vt_hook_id id, const void *caller) {
    void *target = vt_route_for(id, caller);
    int error = errno;
    struct search from = module_at(caller);
    uintptr_t unclaimed = 0;
    /* This takes no lock, since routes are needed after tracking has ended too. */
    if (target && hold_open(from.path) && hold_open(module_at(target).path) &&
        __atomic_compare_exchange_n(&spare->from.start, &unclaimed, from.code.start, false,
                                    __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)) {
        spare->from.size = from.code.size;
        VT_STORE(spare->target, target);
    }
    errno = error;
    return target;
}

void *vt_torch_route(enum vt_hook_id id, const void *caller) {
    struct route *route = routes[id - VT_HOOK_vt_torch_report];
    for (const struct route *end = route + CALLERS; route < end; route++) {
        void *target = VT_LOAD(route->target);
        if (!target)
            return add_route(route, id, caller);
        if ((uintptr_t)caller - route->from.start < route->from.size)
            return target;
    }
    return vt_route_for(id, caller);
}
