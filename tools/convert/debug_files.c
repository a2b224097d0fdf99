#include "convert/debug_files.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <unistd.h>

#include "base/files.h"
#include "convert/frame_json.h"

/* A stripped copy has the same build id as its debug file, so the one that tells more is taken. */
static int worth_of(Elf *elf) {
    int worth = 0;
    size_t names;
    for (Elf_Scn *section = NULL;
         !elf_getshdrstrndx(elf, &names) && (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS)
            continue;
        const char *name = vt_or(elf_strptr(elf, names, header.sh_name), "");
        worth += vt_ends(name, "debug_info") ? 2 : header.sh_type == SHT_SYMTAB;
    }
    return worth;
}

/* A file with no build id is kept under its path, so that it can be refused by name. */
static void add_file(json_t *files, const char *path) {
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    Elf *elf = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ, NULL);
    if (elf && elf_kind(elf) == ELF_K_ELF) {
        const void *id = NULL;
        ssize_t size = VT_MIN(dwelf_elf_gnu_build_id(elf, &id),
                              (ssize_t)sizeof((struct vt_module_record *)0)->build_id);
        const char *text = size > 0 ? vt_build_id_text(id, (size_t)size) : NULL;
        const json_t *known = json_object_get(files, text);
        int worth = worth_of(elf);
        if (!known || worth > vt_int(known, KEY_worth))
            json_object_set_new_nocheck(files, vt_or(text, path),
                                        json_pack("{so ss? si}", KEY_path,
                                                  json_string_nocheck(path), KEY_build_id, text,
                                                  KEY_worth, worth));
    }
    elf_end(elf);
    if (fd >= 0)
        close(fd);
}

bool vt_find_debug_files(json_t *files, const char *folder) {
    if (!vt_is_folder(folder))
        return vt_error("--symbols takes a folder, and %s is none", folder);
    elf_version(EV_CURRENT);
    FTS *tree = fts_open((char *[]){(char *)folder, NULL}, FTS_LOGICAL | FTS_NOCHDIR, NULL);
    bool fine = tree || vt_error("cannot read %s: %s", folder, strerror(errno));
    for (const FTSENT *entry; fine && (entry = fts_read(tree));) {
        if (entry->fts_info == FTS_F)
            add_file(files, entry->fts_path);
        if (entry->fts_info == FTS_DNR && !entry->fts_level)
            fine = vt_error("cannot read %s: %s", folder, strerror(entry->fts_errno));
    }
    if (tree)
        fts_close(tree);
    return fine;
}

struct vt_symbols *vt_debug_symbols(json_t *files, const json_t *module) {
    const json_t *file = json_object_get(files, vt_string(module, KEY_build_id));
    const char *id = vt_string(file, KEY_build_id);
    if (!id)
        return NULL;
    struct vt_module_record record = {.build_id_size = (uint16_t)(strlen(id) / 2)};
    for (size_t i = 0; i < record.build_id_size; i++)
        record.build_id[i] = (uint8_t)strtoul((char[]){id[2 * i], id[2 * i + 1], 0}, NULL, 16);
    return vt_symbols(vt_string(file, KEY_path), &record);
}

/* "app", "app.debug" or "libapp.so.1.2". */
static bool is_named_after(const char *path, const char *module) {
    const char *name = vt_basename(path);
    return vt_equal(name, module) || vt_starts(name, vt_format("%s.", module));
}

bool vt_refuse_other_build(json_t *files, const json_t *module) {
    const char *name = vt_or(vt_string(module, KEY_name), "?"),
               *id = vt_string(module, KEY_build_id);
    if (json_object_get(files, id))
        return false;
    for (void *at = json_object_iter(files); at; at = json_object_iter_next(files, at)) {
        const json_t *file = json_object_iter_value(at);
        if (!is_named_after(vt_string(file, KEY_path), name))
            continue;
        if (!id)
            return !vt_error("the %s that ran had no build id, so %s may be another build; link "
                             "with -Wl,--build-id",
                             name, vt_string(file, KEY_path));
        return !vt_error("%s is another build of %s: its build id is %s, and the report's is %s",
                         vt_string(file, KEY_path), name,
                         vt_or(vt_string(file, KEY_build_id), "missing"), id);
    }
    return false;
}
