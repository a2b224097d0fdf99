#include "frames/symbols.h"

#include <elfutils/libdwfl.h>
#include <uthash.h>

#include "frames/lines.h"
#include "vramtrack/build_stamp.h"

struct function {
    uint64_t start, size;
    const char *name;
    bool global;
};

struct vt_symbols {
    Dwfl *session;
    Dwfl_Module *module;        /* NULL: unusable */
    struct function *functions; /* sorted; libdw would search them one by one for each address */
    size_t count;
    struct vt_lines *lines;
    Dwarf_Addr dwarf_bias;
    bool of_go;
    UT_hash_handle hh;
};

static bool is_same_build(Dwfl_Module *found, const struct stat *file,
                          const struct vt_module_record *module) {
    GElf_Addr unused;
    GElf_Ehdr header;
    if (!gelf_getehdr(dwfl_module_getelf(found, &unused), &header) ||
        header.e_shoff + (uint64_t)header.e_shnum * header.e_shentsize > (uint64_t)file->st_size)
        return false;
    struct vt_module_record now = {0};
    const unsigned char *id = NULL;
    int size = dwfl_module_build_id(found, &id, &unused);
    if (size > 0)
        memcpy(now.build_id, id, now.build_id_size = VT_MIN((size_t)size, sizeof now.build_id));
    else
        vt_build_stamp(&now, file);
    return now.build_id_size == module->build_id_size &&
           !memcmp(now.build_id, module->build_id, now.build_id_size);
}

static void load(struct vt_symbols *symbols, const char *path,
                 const struct vt_module_record *module) {
    static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_build_id_find_elf,
                                             .find_debuginfo = dwfl_standard_find_debuginfo,
                                             .section_address = dwfl_offline_section_address};
    unsetenv("DEBUGINFOD_URLS"); /* a report must not wait for a server, or tell it anything */
    struct stat file;
    if (stat(path, &file) || !S_ISREG(file.st_mode) || !(symbols->session = dwfl_begin(&callbacks)))
        return;
    Dwfl_Module *found = dwfl_report_elf(symbols->session, path, path, -1, 0, true);
    dwfl_report_end(symbols->session, NULL, NULL);
    if (found && is_same_build(found, &file, module))
        symbols->module = found;
}

struct vt_symbols *vt_symbols(const char *path, const struct vt_module_record *module) {
    static struct vt_symbols *table;
    size_t size = sizeof module->build_id + strlen(path);
    char *key = vt_checked(malloc(size));
    memcpy(mempcpy(key, module->build_id, sizeof module->build_id), path,
           size - sizeof module->build_id);
    struct vt_symbols *symbols;
    HASH_FIND(hh, table, key, size, symbols);
    if (!symbols) {
        symbols = vt_keep(sizeof *symbols + size);
        HASH_ADD_KEYPTR(hh, table, memcpy(symbols + 1, key, size), size, symbols);
        load(symbols, path, module);
    }
    free(key);
    return symbols->module ? symbols : NULL;
}

/* Of several names for one address, the last is the one found: the shortest that is exported, such
 * as the weak ncclAllReduce beside pncclAllReduce. */
static int by_start(const void *left, const void *right) {
    const struct function *a = left, *b = right;
    if (a->start != b->start)
        return a->start > b->start ? 1 : -1;
    return a->global != b->global ? a->global - b->global
                                  : (int)(strlen(b->name) - strlen(a->name));
}

static void index_functions(struct vt_symbols *symbols) {
    int count = VT_MAX(dwfl_module_getsymtab(symbols->module), 0);
    symbols->functions = vt_keep(((size_t)count + 1) * sizeof *symbols->functions);
    for (int i = 0; i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr address;
        const char *name =
            dwfl_module_getsym_info(symbols->module, i, &symbol, &address, NULL, NULL, NULL);
        if (name && *name && symbol.st_size && GELF_ST_TYPE(symbol.st_info) == STT_FUNC)
            symbols->functions[symbols->count++] = (struct function){
                address, symbol.st_size, name, GELF_ST_BIND(symbol.st_info) != STB_LOCAL};
    }
    qsort(symbols->functions, symbols->count, sizeof *symbols->functions, by_start);
}

/* Only a symbol that covers the address: the nearest one in a stripped library would be a lie. */
static const char *symbol_at(struct vt_symbols *symbols, uint64_t address) {
    size_t low = 0, high = symbols->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (symbols->functions[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    const struct function *function = low ? &symbols->functions[low - 1] : NULL;
    return function && address - function->start < function->size ? function->name : NULL;
}

static bool has_section(const struct vt_symbols *symbols, const char *name) {
    GElf_Addr bias;
    Elf *elf = symbols ? dwfl_module_getelf(symbols->module, &bias) : NULL;
    size_t names;
    if (!elf || elf_getshdrstrndx(elf, &names))
        return false;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) &&
            vt_equal(elf_strptr(elf, names, header.sh_name), name))
            return true;
    }
    return false;
}

size_t vt_symbols_find(struct vt_symbols *symbols, uint64_t address,
                       struct vt_place places[VT_INLINE_DEPTH]) {
    places[0] = (struct vt_place){0};
    if (!symbols)
        return 1;
    if (!symbols->functions) {
        index_functions(symbols);
        symbols->lines = vt_lines(dwfl_module_getdwarf(symbols->module, &symbols->dwarf_bias));
        symbols->of_go = has_section(symbols, ".go.buildinfo");
    }
    size_t count = vt_lines_find(symbols->lines, address - symbols->dwarf_bias, places);
    const char *symbol = symbol_at(symbols, address);
    places[count].function = vt_demangle(symbol);
    places[count].name = symbols->of_go && vt_contains(symbol, ".") ? symbol : vt_rust_name(symbol);
    return count + 1;
}

bool vt_symbols_have_gpu_code(const struct vt_symbols *symbols) {
    return has_section(symbols, ".nv_fatbin");
}
