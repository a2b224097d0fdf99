#include "base/image.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/base.h"

struct image {
    const struct link_map *module;
    const ElfW(Ehdr) * header; /* in memory */
    const ElfW(Phdr) * segments, *segments_end;
};

static bool image_at(const void *address, struct image *image) {
    Dl_info info;
    void *module = NULL;
    if (!dladdr1(address, &info, &module, RTLD_DL_LINKMAP) || !module ||
        memcmp(info.dli_fbase, ELFMAG, SELFMAG) != 0)
        return false;
    const ElfW(Ehdr) *header = info.dli_fbase;
    /* Only the first page is sure to be mapped as it lies in the file. */
    if (header->e_phoff + header->e_phnum * sizeof(ElfW(Phdr)) > (size_t)getpagesize())
        return false;
    const ElfW(Phdr) *segments = (const void *)((const char *)header + header->e_phoff);
    *image = (struct image){module, header, segments, segments + header->e_phnum};
    return true;
}

const char *vt_image_path(const void *address) {
    Dl_info info;
    struct link_map *module = NULL;
    return dladdr1(address, &info, (void **)&module, RTLD_DL_LINKMAP) && module ? module->l_name
                                                                                : "";
}

struct file {
    const char *bytes;
    size_t size;
};

static bool within(const ElfW(Shdr) * section, struct file file) {
    return section->sh_offset <= file.size && section->sh_size <= file.size - section->sh_offset;
}

static void search_table(struct file file, const ElfW(Shdr) * table, const ElfW(Shdr) * names,
                         uintptr_t bias, struct vt_hidden_symbol *wanted, size_t count) {
    const char *text = file.bytes + names->sh_offset;
    if (!names->sh_size || text[names->sh_size - 1])
        return;
    const ElfW(Sym) *symbols = (const void *)(file.bytes + table->sh_offset);
    for (const ElfW(Sym) *s = symbols; s < symbols + table->sh_size / sizeof *s; s++)
        for (size_t i = 0; s->st_shndx != SHN_UNDEF && s->st_name < names->sh_size && i < count;
             i++)
            if (!strcmp(text + s->st_name, wanted[i].name)) {
                wanted[i].address = (void *)(bias + s->st_value);
                wanted[i].size = s->st_size;
            }
}

/* The start of a file has its program headers and, as a rule, its build id. */
static bool is_loaded_file(struct file file, const struct image *image) {
    enum { START = 1024 };
    return file.size >= START && !memcmp(file.bytes, image->header, START);
}

static bool search_file(struct file file, const struct image *image,
                        struct vt_hidden_symbol *wanted, size_t count) {
    const ElfW(Ehdr) *header = image->header;
    if (!is_loaded_file(file, image) || header->e_shoff > file.size ||
        header->e_shnum > (file.size - header->e_shoff) / sizeof(ElfW(Shdr)))
        return false;
    const ElfW(Shdr) *sections = (const void *)(file.bytes + header->e_shoff);
    for (const ElfW(Shdr) *table = sections; table < sections + header->e_shnum; table++)
        if (table->sh_type == SHT_SYMTAB && table->sh_link < header->e_shnum &&
            within(table, file) && within(&sections[table->sh_link], file)) {
            search_table(file, table, &sections[table->sh_link], image->module->l_addr, wanted,
                         count);
            return true;
        }
    return false;
}

bool vt_image_symbols(const void *address, struct vt_hidden_symbol *symbols, size_t count) {
    struct image image;
    if (!image_at(address, &image))
        return false;
    const char *path = image.module->l_name;
    int fd = open(*path ? path : "/proc/self/exe", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    struct stat status;
    size_t size = fstat(fd, &status) ? 0 : (size_t)status.st_size;
    void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    close(fd);
    if (bytes == MAP_FAILED)
        return false;
    bool searched = search_file((struct file){bytes, size}, &image, symbols, count);
    munmap(bytes, size);
    return searched;
}

bool vt_image_contains(const void *address, const char *text) {
    struct image image;
    if (!image_at(address, &image))
        return false;
    for (const ElfW(Phdr) *p = image.segments; p < image.segments_end; p++)
        if (p->p_type == PT_LOAD && (p->p_flags & (PF_R | PF_W)) == PF_R &&
            memmem((void *)(image.module->l_addr + p->p_vaddr), p->p_filesz, text, strlen(text)))
            return true;
    return false;
}

bool vt_image_repoint(void **slot, void *value) {
    struct image image;
    if (!image_at(slot, &image))
        return false;
    uintptr_t page_size = (uintptr_t)getpagesize(), page = (uintptr_t)slot & -page_size;
    bool writable = false, sealed = false;
    for (const ElfW(Phdr) *p = image.segments; p < image.segments_end; p++) {
        uintptr_t start = image.module->l_addr + p->p_vaddr, end = start + p->p_memsz;
        writable |= p->p_type == PT_LOAD && p->p_flags & PF_W && (uintptr_t)slot >= start &&
                    (uintptr_t)slot < end;
        /* The loader rounds both ends of this range down to a page. */
        sealed |=
            p->p_type == PT_GNU_RELRO && page >= (start & -page_size) && page < (end & -page_size);
    }
    if (!writable || (sealed && mprotect((void *)page, page_size, PROT_READ | PROT_WRITE)))
        return false;
    VT_STORE(*slot, value);
    if (sealed)
        (void)mprotect((void *)page, page_size, PROT_READ);
    return true;
}
