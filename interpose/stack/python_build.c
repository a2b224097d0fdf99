#include "stack/python_build.h"

#include <limits.h>
#include <link.h>
#include <stdio.h>

#include "base/base.h"

// clang-format off
static const struct vt_python_layout layouts[] = {
    /*   top     prev code instr owner entry scale locals file name bytecode first table traceable args str */
    { 9, 24, -1, 24,  32,  104,  -1,   -1,   1,    360,   104, 112, -1,      40,   120,  -1,       16,  48, 72},
    {10, 24, -1, 24,  32,  96,   -1,   -1,   2,    352,   104, 112, -1,      40,   120,  -1,       16,  48, 72},
    {11, 56,  8, 48,  32,  56,   69,   68,   0,    72,    112, 120, 184,     72,   136,  168,      56,  48, 72},
    {12, 56,  0,  8,   0,  56,   70,   -1,   0,    72,    112, 120, 192,     68,   136,  176,      52,  40, 56},
    {13, 72, -1,  8,   0,  56,   70,   -1,   0,    72,    112, 120, 200,     68,   136,  184,      52,  40, 56},
    {14, 72, -1,  8,   0,  56,   74,   -1,   0,    80,    112, 120, 208,     68,   136,  192,      52,  40, 56},
    {15, 72, -1,  8,   0,  56,   74,   -1,   0,    80,    112, 120, 208,     68,   136,  192,      52,  40, 56},
};
// clang-format on

static int find_libpython(struct dl_phdr_info *module, size_t size, void *path) {
    (void)size;
    const char *slash = strrchr(module->dlpi_name, '/');
    if (!slash || strncmp(slash, "/libpython3.", 12) != 0)
        return 0;
    snprintf(path, PATH_MAX, "%s", module->dlpi_name);
    return 1;
}

/* The interpreter is in the global scope, unless a program embeds it by a local dlopen. A library
 * found that way stays open, for we keep pointers into it. */
static bool find_scope(void **scope) {
    *scope = RTLD_DEFAULT;
    if (vt_symbol(RTLD_DEFAULT, "PyGILState_GetThisThreadState"))
        return true;
    char *path = vt_new(PATH_MAX);
    if (!path)
        return false;
    vt_walk_enter();
    bool found = dl_iterate_phdr(find_libpython, path);
    vt_walk_leave();
    *scope = found ? vt_open(path, RTLD_NOLOAD) : NULL;
    free(path);
    return *scope != NULL;
}

static int find_code(struct dl_phdr_info *module, size_t size, void *argument) {
    (void)size;
    struct vt_python *python = argument;
    for (const ElfW(Phdr) *s = module->dlpi_phdr; s < module->dlpi_phdr + module->dlpi_phnum; s++) {
        uintptr_t start = module->dlpi_addr + s->p_vaddr;
        if (s->p_type != PT_LOAD || (uintptr_t)python->thread_state - start >= s->p_memsz)
            continue;
        python->code_start = (const char *)start;
        python->code_end = python->code_start + s->p_memsz;
        return 1;
    }
    return 0;
}

static void *either(void *scope, const char *name, const char *older_name) {
    void *address = vt_symbol(scope, name);
    return address ? address : vt_symbol(scope, older_name);
}

/* From 3.13 the runtime starts with a table of offsets, for debuggers. */
static void *const *find_finalizer(const char *runtime, long minor) {
    if (!runtime)
        return NULL;
    uint64_t offset = minor < 11 ? 16 : minor < 13 ? 24 : ((const uint64_t *)runtime)[4];
    return (void *const *)(runtime + offset);
}

static void identify(struct vt_python *python, void *scope) {
    /* Py_GetVersion rewrites a static buffer, so it serves only before Py_Version (3.11). */
    const unsigned long *packed = vt_symbol(scope, "Py_Version");
    const char *(*describe)(void) = vt_symbol(scope, "Py_GetVersion");
    long major = 0, minor = 0;
    bool released = true; /* layouts move until the release candidate */
    if (packed) {
        major = (long)(*packed >> 24 & 0xff);
        minor = (long)(*packed >> 16 & 0xff);
        released = (*packed >> 4 & 0xf) >= 0xc;
    } else if (describe) {
        char *end;
        major = strtol(describe(), &end, 10);
        minor = *end == '.' ? strtol(end + 1, NULL, 10) : 0;
    }
    bool free_threaded = vt_symbol(scope, "_Py_DecRefShared") != NULL;
    snprintf(python->version, sizeof python->version, "%d.%d%s%s", (int)major, (int)minor,
             released ? "" : " (pre-release)", free_threaded ? " (free-threaded)" : "");
    if (major != 3 || !released || free_threaded || !python->thread_state || !python->finalizing ||
        !python->running_state || !python->code_type)
        return;
    for (size_t i = 0; i < VT_COUNT(layouts); i++)
        if (layouts[i].minor == minor)
            python->layout = &layouts[i];
    if (python->layout)
        python->finalizer = find_finalizer(vt_symbol(scope, "_PyRuntime"), minor);
}

const struct vt_python *vt_python(struct vt_loads loads) {
    static const struct vt_python *found;
    static uint64_t searched_at;
    if (VT_LOAD(found) || VT_LOAD(searched_at) == loads.loads)
        return VT_LOAD(found);
    void *scope;
    struct vt_python *python = find_scope(&scope) ? vt_new(sizeof *python) : NULL;
    if (python) {
        python->thread_state = vt_symbol(scope, "PyGILState_GetThisThreadState");
        python->running_state =
            either(scope, "PyThreadState_GetUnchecked", "_PyThreadState_UncheckedGet");
        python->finalizing = either(scope, "Py_IsFinalizing", "_Py_IsFinalizing");
        python->code_type = vt_symbol(scope, "PyCode_Type");
        python->cell_type = vt_symbol(scope, "PyCell_Type");
        vt_walk_enter();
        dl_iterate_phdr(find_code, python);
        vt_walk_leave();
        identify(python, scope);
        VT_STORE(found, python);
    }
    VT_STORE(searched_at, loads.loads);
    return python;
}
