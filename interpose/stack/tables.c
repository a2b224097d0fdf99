#include "stack/tables.h"

#include <link.h>
#include <signal.h>
#include <stddef.h>
#include <sys/auxv.h>

#include "base/base.h"
#include "base/loader.h"
#include "stack/cfi.h"

/* The module's readable segment that holds an address and has these flags. Empty if none. */
static struct vt_span segment_at(const struct dl_phdr_info *module, uint64_t address,
                                 unsigned flags) {
    flags |= PF_R;
    for (const ElfW(Phdr) *p = module->dlpi_phdr; p < module->dlpi_phdr + module->dlpi_phnum; p++) {
        uint64_t start = module->dlpi_addr + p->p_vaddr;
        if (p->p_type == PT_LOAD && (p->p_flags & flags) == flags && address - start < p->p_memsz)
            return (struct vt_span){(uint8_t *)start, (uint8_t *)(start + p->p_memsz)};
    }
    return (struct vt_span){0};
}

/* .eh_frame_hdr in the one form that linkers write. Offsets count from its start. */
struct index {
    uint8_t form[4];
    int32_t tables;
    uint32_t count;
    struct {
        int32_t function, entry;
    } rows[];
};

static const struct index *index_of(const struct dl_phdr_info *module) {
    for (const ElfW(Phdr) *p = module->dlpi_phdr; p < module->dlpi_phdr + module->dlpi_phnum; p++) {
        const struct index *index = (const void *)(module->dlpi_addr + p->p_vaddr);
        if (p->p_type != PT_GNU_EH_FRAME)
            continue;
        const uint8_t *end = segment_at(module, (uintptr_t)index, 0).end;
        size_t size = end ? (size_t)(end - (const uint8_t *)index) : 0;
        if (size >= sizeof *index && !memcmp(index->form, "\x01\x1b\x03\x3b", 4) && index->count &&
            index->count <= (size - sizeof *index) / sizeof index->rows[0])
            return index;
    }
    return NULL;
}

static bool from_index(const struct dl_phdr_info *module, uint64_t address, struct vt_step *step) {
    const struct index *index = index_of(module);
    if (!index)
        return false;
    size_t low = 0;
    for (size_t high = index->count; high - low > 1;) {
        size_t middle = (low + high) / 2;
        if (index->rows[middle].function <= (int64_t)(address - (uintptr_t)index))
            low = middle;
        else
            high = middle;
    }
    const uint8_t *entry = (const uint8_t *)index + index->rows[low].entry;
    return vt_cfi_step(segment_at(module, (uintptr_t)entry, 0), entry, address, step);
}

/* Greenlets take turns on the thread's own stack. Beyond a greenlet's first frame lies whatever
 * ran there last, which may look like a sound stack and is not this one's. */
static bool shares_stacks(const char *path) {
    const char *name = strrchr(path, '/');
    return name && (!strncmp(name, "/_greenlet.", 11) || !strncmp(name, "/greenlet.", 10));
}

/* Code with no table in which a stack begins: the program's entry, and the loader's, which runs
 * constructors. makecontext plants the start of a function as if it were a return address. */
static bool begins_stack(const struct dl_phdr_info *module, uint64_t return_address) {
    enum { ENTRY_SIZE = 64 };
    struct vt_step unused;
    return vt_is_loader(module->dlpi_addr) || return_address - getauxval(AT_ENTRY) <= ENTRY_SIZE ||
           from_index(module, return_address, &unused);
}

/* On aarch64 the kernel's way back from a signal handler has no table. Its two instructions ask
 * for rt_sigreturn, and the stack then holds a siginfo_t and the interrupted context. */
static bool returns_from_signal(struct vt_span code, uint64_t address, struct vt_step *step) {
#if defined(__aarch64__)
#define SAVED(name) (sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.name))
    static const uint32_t instructions[] = {0xd2801168, 0xd4000001};
    if (address + sizeof instructions > (uintptr_t)code.end ||
        memcmp((void *)address, instructions, sizeof instructions) != 0)
        return false;
    *step = (struct vt_step){VT_STEP_SIGNAL,
                             true,
                             {VT_SP, VT_SP, VT_SP, VT_SP},
                             {SAVED(sp), SAVED(regs[29]), SAVED(regs[30]), SAVED(pc)}};
    return true;
#else
    (void)code, (void)address, (void)step;
    return false;
#endif
}

struct search {
    uint64_t return_address;
    struct vt_step step;
};

/* The tables are read in the loader's callback, where no module can be unloaded. */
static int search_module(struct dl_phdr_info *module, size_t size, void *argument) {
    (void)size;
    struct search *search = argument;
    /* A return address may be the first of the next function: the call is the byte before. */
    uint64_t call = search->return_address - 1;
    struct vt_span code = segment_at(module, call, PF_X);
    if (!code.start)
        return 0;
    if (shares_stacks(module->dlpi_name))
        search->step.type = VT_STEP_BLOCKED;
    else if (!returns_from_signal(code, call + 1, &search->step) &&
             !from_index(module, call, &search->step))
        search->step.type = begins_stack(module, call + 1) ? VT_STEP_OUTERMOST : VT_STEP_NO_TABLE;
    return 1;
}

/* A JIT compiler gives its tables to libgcc, and keeps them for as long as the code. */
static void search_generated_code(struct search *search) {
    static const uint8_t *(*known)(uint64_t address, void *bases[3]);
    if (!VT_LOAD(known))
        VT_STORE(known,
                 vt_symbol(vt_open("libgcc_s.so.1", RTLD_NOLOAD) ?: RTLD_NEXT, "_Unwind_Find_FDE"));
    __typeof__(known) find = VT_LOAD(known);
    void *bases[3];
    vt_walk_enter();
    const uint8_t *entry = find ? find(search->return_address - 1, bases) : NULL;
    vt_walk_leave();
    if (entry)
        (void)vt_cfi_step((struct vt_span){NULL, (uint8_t *)INTPTR_MAX}, entry,
                          search->return_address - 1, &search->step);
}

struct vt_step vt_find_step(uint64_t return_address) {
    struct search search = {return_address, {.type = VT_STEP_NO_MODULE}};
    vt_walk_enter();
    bool in_module = dl_iterate_phdr(search_module, &search);
    vt_walk_leave();
    if (!in_module)
        search_generated_code(&search);
    return search.step;
}
