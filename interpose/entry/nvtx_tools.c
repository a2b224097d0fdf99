/* Where its variable is unset, NVTX looks for a tool that is linked in, and then for a file
 * that tells it to ask the driver. */
#include "entry/nvtx_tools.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/loader.h"

static const char linked_tool[] = "InitializeInjectionNvtx2_fnptr";

static bool within(const ElfW(Shdr) * section, size_t size) {
    return section->sh_offset <= size && section->sh_size <= size - section->sh_offset;
}

/* Where the module keeps its pointer to such a tool; 0 if the file does not say. */
static uintptr_t find_pointer(const char *file, size_t size) {
    const ElfW(Ehdr) *header = (const void *)file;
    if (size < sizeof *header || header->e_shoff > size ||
        header->e_shnum > (size - header->e_shoff) / sizeof(ElfW(Shdr)))
        return 0;
    const ElfW(Shdr) *sections = (const void *)(file + header->e_shoff);
    for (const ElfW(Shdr) *table = sections; table < sections + header->e_shnum; table++) {
        if (table->sh_type != SHT_SYMTAB || table->sh_link >= header->e_shnum)
            continue;
        const ElfW(Shdr) *names = &sections[table->sh_link];
        if (!within(table, size) || !within(names, size))
            return 0;
        const ElfW(Sym) *symbols = (const void *)(file + table->sh_offset);
        for (size_t i = 0; i < table->sh_size / sizeof *symbols; i++)
            if (ELF64_ST_TYPE(symbols[i].st_info) == STT_OBJECT &&
                symbols[i].st_size == sizeof(void *) &&
                symbols[i].st_name + sizeof linked_tool <= names->sh_size &&
                !memcmp(file + names->sh_offset + symbols[i].st_name, linked_tool,
                        sizeof linked_tool))
                return symbols[i].st_value;
    }
    return 0;
}

static const struct link_map *module_at(const void *address) {
    Dl_info info;
    void *module = NULL;
    return dladdr1(address, &info, &module, RTLD_DL_LINKMAP) ? module : NULL;
}

/* The symbol is hidden, so the loader cannot be asked, and a stripped module cannot tell. */
static bool links_tool(const struct link_map *module) {
    int fd = open(*module->l_name ? module->l_name : "/proc/self/exe", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    struct stat status;
    size_t size = fstat(fd, &status) ? 0 : (size_t)status.st_size;
    void *file = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    close(fd);
    if (file == MAP_FAILED)
        return false;
    uintptr_t offset = find_pointer(file, size);
    munmap(file, size);
    void *const *pointer = (void *const *)(module->l_addr + offset);
    return offset && module_at(pointer) == module && *pointer;
}

static bool driver_has_tool(void) {
    static const char file[] = "/nvidia/nvtx/nvtx-cuda.yaml";
    if (!access("/run/nvidia/nvtx/nvtx-cuda.yaml", F_OK))
        return true;
    if (!geteuid())
        return !access("/run/nvidia/nvtx/user.0/nvtx-cuda.yaml", F_OK);
    const char *folder = getenv("XDG_RUNTIME_DIR");
    char path[PATH_MAX];
    return folder && snprintf(path, sizeof path, "%s%s", folder, file) < (int)sizeof path &&
           !access(path, F_OK);
}

bool vt_nvtx_has_tool(const void *caller) {
    const struct link_map *module = module_at(caller);
    return (module && links_tool(module)) || driver_has_tool();
}

void *vt_nvtx_hidden_tool(const void *caller) {
    const struct link_map *module = module_at(caller);
    if (!module || !*module->l_name)
        return NULL;
    void *entry = vt_symbol_in(module->l_name, "InitializeInjectionNvtx2");
    /* A tool that is merely loaded, as CUPTI is with PyTorch, has not asked to be started. */
    return entry && !vt_is_ours(entry) && links_tool(module) ? entry : NULL;
}
