#include "route/bypass.h"

#include <link.h>
#include <stdio.h>

#include "base/loader.h"
#include "ledger/text.h"
#include "process/activate.h"
#include "route/route.h"

#define DRIVER "libcuda.so"

struct search {
    uintptr_t driver_start, driver_end, dlsym;
    size_t count;
    char names[8][128];
};

static const char *file_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static bool is_named(const char *path, const char *prefix) {
    return !strncmp(file_name(path), prefix, strlen(prefix));
}

static void add(struct search *search, const char *path) {
    if (search->count < VT_COUNT(search->names))
        snprintf(search->names[search->count++], sizeof *search->names, "%s", file_name(path));
}

#define EACH_SEGMENT(module, segment, type)                                                        \
    for (const ElfW(Phdr) *segment = (module)->dlpi_phdr;                                          \
         segment < (module)->dlpi_phdr + (module)->dlpi_phnum; segment++)                          \
        if (segment->p_type == (type))

static int find_driver(struct dl_phdr_info *module, size_t size, void *argument) {
    (void)size;
    struct search *search = argument;
    if (!is_named(module->dlpi_name, DRIVER))
        return 0;
    search->driver_start = module->dlpi_addr;
    EACH_SEGMENT(module, segment, PT_LOAD) {
        search->driver_end = module->dlpi_addr + segment->p_vaddr + segment->p_memsz;
    }
    return 1;
}

/* A runtime that is linked in finds the driver by dlopen and dlsym, and so holds its name. */
static bool names_driver(const struct dl_phdr_info *module) {
    EACH_SEGMENT(module, segment, PT_LOAD) {
        if ((segment->p_flags & (PF_R | PF_W)) == PF_R &&
            memmem((void *)(module->dlpi_addr + segment->p_vaddr), segment->p_filesz, DRIVER,
                   strlen(DRIVER)))
            return true;
    }
    return false;
}

static uintptr_t tagged(const ElfW(Dyn) * dynamic, int64_t tag) {
    while (dynamic->d_tag != DT_NULL && dynamic->d_tag != tag)
        dynamic++;
    return dynamic->d_tag ? dynamic->d_un.d_val : 0;
}

/* The loader relocates these in place, unless they are read-only. */
static const void *table(const ElfW(Dyn) * dynamic, int64_t tag, uintptr_t bias) {
    uintptr_t address = tagged(dynamic, tag);
    return (const void *)(address && address < bias ? address + bias : address);
}

static bool is_hooked(const char *name) {
    for (int id = 0; id < VT_DRIVER_HOOK_COUNT; id++)
        if (!strcmp(name, vt_hooks[id].symbol))
            return true;
    return false;
}

#if defined(__x86_64__)
enum { DATA_SLOT = R_X86_64_GLOB_DAT, CALL_SLOT = R_X86_64_JUMP_SLOT };
#else
enum { DATA_SLOT = R_AARCH64_GLOB_DAT, CALL_SLOT = R_AARCH64_JUMP_SLOT };
#endif

/* Whether the loader has bound one of the module's references past us. */
static bool binds_past_us(const struct search *search, const struct dl_phdr_info *module,
                          const ElfW(Dyn) * dynamic) {
    static const int64_t lists[][2] = {{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}};
    const ElfW(Sym) *symbols = table(dynamic, DT_SYMTAB, module->dlpi_addr);
    const char *names = table(dynamic, DT_STRTAB, module->dlpi_addr);
    for (size_t list = 0; list < VT_COUNT(lists); list++) {
        const ElfW(Rela) *all = table(dynamic, lists[list][0], module->dlpi_addr);
        size_t count = all ? tagged(dynamic, lists[list][1]) / sizeof *all : 0;
        for (size_t i = list ? tagged(dynamic, DT_RELACOUNT) : 0; i < count; i++) {
            if (ELF64_R_TYPE(all[i].r_info) != DATA_SLOT &&
                ELF64_R_TYPE(all[i].r_info) != CALL_SLOT)
                continue;
            uintptr_t target = *(const uintptr_t *)(module->dlpi_addr + all[i].r_offset);
            if (target >= search->driver_start && target < search->driver_end
                    ? is_hooked(names + symbols[ELF64_R_SYM(all[i].r_info)].st_name)
                    : target == search->dlsym && names_driver(module))
                return true;
        }
    }
    return false;
}

static int check_module(struct dl_phdr_info *module, size_t size, void *search) {
    (void)size;
    if (is_named(module->dlpi_name, DRIVER) || is_named(module->dlpi_name, "libnvidia-"))
        return 0;
    EACH_SEGMENT(module, segment, PT_DYNAMIC) {
        if (binds_past_us(search, module, (void *)(module->dlpi_addr + segment->p_vaddr)))
            add(search, module->dlpi_name);
    }
    return 0;
}

/* From glibc 2.35, the debugger's interface links the namespaces. This runs within a walk, under
 * the lock that keeps their lists still. The program comes first, and its DT_DEBUG leads there. */
static int check_namespaces(struct dl_phdr_info *program, size_t size, void *search) {
    (void)size;
    const struct space {
        struct r_debug debug;
        const struct space *next;
    } *space = NULL;
    EACH_SEGMENT(program, segment, PT_DYNAMIC) {
        space = (void *)tagged((void *)(program->dlpi_addr + segment->p_vaddr), DT_DEBUG);
    }
    while (space && space->debug.r_version >= 2 && (space = space->next)) {
        const struct link_map *module = space->debug.r_map;
        while (module && !is_named(module->l_name, DRIVER))
            module = module->l_next;
        if (module)
            add(search, space->debug.r_map->l_name);
    }
    return 1;
}

void vt_note_bypasses(void) {
    struct search search = {0};
    vt_walk_enter();
    dl_iterate_phdr(check_namespaces, &search);
    bool has_driver = dl_iterate_phdr(find_driver, &search);
    vt_walk_leave();
    if (has_driver) {
        search.dlsym = (uintptr_t)vt_libc_dlsym();
        vt_walk_enter();
        dl_iterate_phdr(check_module, &search);
        vt_walk_leave();
    }
    /* If we were not preloaded, everything is bound past us. */
    if (!search.count || !vt_is_permanent(vt_hooks))
        return;
    vt_activate();
    for (size_t i = 0; i < search.count && vt_lock(); i++) {
        vt_note(VT_NOTE_BYPASS, search.names[i]);
        vt_unlock();
    }
}
