/* Modules, libraries and launches. Code is in a context as a T_LOADED thing, whose parent is the
 * image and whose `size` is the kernel's address, or 0 for the image's own part. */
#include <stdio.h>

#include "sim.h"

static bool eager(void) {
    return sim_setting_is("CUDA_MODULE_LOADING", "EAGER") ||
           sim_setting("SIM_VERSION", 13000) < 11070;
}

CUresult cuModuleGetLoadingMode(CUmoduleLoadingMode *mode) {
    NEED(sim_setting("SIM_VERSION", 13000) >= 11070, CUDA_ERROR_NOT_SUPPORTED);
    *mode = eager() ? 1 : CU_MODULE_LAZY_LOADING;
    return 0;
}

static int64_t number(const char *image, const char *name, int64_t otherwise) {
    const char *at = strstr(image, name);
    return at ? strtoll(at + strlen(name), NULL, 10) : otherwise;
}

static void load(struct thing *context, struct thing *code, const struct thing *kernel) {
    uint64_t key = context->ctx.id << 48 ^ (kernel ? (uintptr_t)kernel : (uintptr_t)code);
    if (FIND(T_LOADED, key))
        return;
    int64_t bytes = kernel ? code->image.kernel : code->image.code;
    if (eager())
        bytes = kernel ? 0 : code->image.eager;
    sim_make(T_LOADED, key, context, context->gpu, CODE, bytes)->parent = code;
    if (kernel)
        load(context, code, NULL);
}

void sim_load_libraries(struct thing *context) {
    if (eager())
        EACH(code, T_CODE) if (code->image.library) load(context, code, NULL);
}

static struct thing *make_code(struct thing *context, const char *image) {
    struct thing *code = sim_make(T_CODE, 0, context, HOST, CODE, 0);
    code->image.code = number(image, "code=", sim_setting("SIM_CODE", 8 << 20));
    code->image.kernel = number(image, "kernel=", 0);
    code->image.eager = number(image, "eager=", code->image.code);
    code->image.local = number(image, "local=", 0);
    code->image.library = !context;
    return code;
}

CUresult cuModuleLoadData(CUmodule *out, const void *image) {
    ENTER(ACTION);
    IN_CONTEXT;
    *out = make_code(context, image);
    load(context, *out, NULL);
    return 0;
}

/* A path is taken for the image's text. */
TWIN(cuModuleLoadData, cuModuleLoad, (CUmodule * out, const char *path), (out, path))
TWIN(cuModuleLoadData, cuModuleLoadFatBinary, (CUmodule * out, const void *image), (out, image))

CUresult cuModuleLoadDataEx(CUmodule *out, const void *image, unsigned count, CUjit_option *options,
                            void **values) {
    return count && (!options || !values) ? INVALID_VALUE : cuModuleLoadData(out, image);
}

CUresult cuLibraryLoadData(CUlibrary *out, const void *image, VT_LIBRARY_OPTIONS) {
    (void)jit, (void)jit_values, (void)jit_count, (void)options, (void)values, (void)count;
    ENTER(ACTION);
    *out = make_code(NULL, image);
    if (eager())
        EACH(context, T_CONTEXT) if (!context->ended) load(context, *out, NULL);
    return 0;
}

TWIN(cuLibraryLoadData, cuLibraryLoadFromFile,
     (CUlibrary * out, const char *path, VT_LIBRARY_OPTIONS),
     (out, path, jit, jit_values, jit_count, options, values, count))

CUresult cuModuleUnload(CUmodule module) {
    ENTER(ACTION);
    NEED(FIND(T_CODE, module), INVALID_HANDLE);
    EACH(loaded, T_LOADED) if (loaded->parent == module) sim_destroy(loaded);
    EACH(kernel, T_KERNEL) if (kernel->parent == module) sim_destroy(kernel);
    sim_destroy(module);
    return 0;
}

TWIN(cuModuleUnload, cuLibraryUnload, (CUlibrary library), (library))

static CUresult find_kernel(void **out, struct thing *code, const char *name) {
    NEED(code, INVALID_HANDLE);
    NEED(strncmp(name, "missing", 7), NOT_FOUND);
    EACH(kernel, T_KERNEL) {
        *out = kernel;
        if (kernel->parent == code && !strcmp(kernel->name, name))
            return 0;
    }
    struct thing *kernel = *out = sim_make(T_KERNEL, 0, code->context, HOST, CODE, 0);
    kernel->parent = code;
    kernel->name = strdup(name);
    return 0;
}

static CUresult prepare(struct thing *kernel, bool surely) {
    IN_CONTEXT;
    NEED(kernel, INVALID_HANDLE);
    if (surely || !sim_setting_is("SIM_LAZY_AT", "launch"))
        load(context, kernel->parent, kernel);
    return 0;
}

CUresult cuModuleGetFunction(CUfunction *out, CUmodule module, const char *name) {
    ENTER(ACTION);
    TRY(find_kernel(out, FIND(T_CODE, module), name));
    return prepare(*out, false);
}

CUresult cuLibraryGetKernel(CUkernel *out, CUlibrary library, const char *name) {
    ENTER(ACTION);
    return find_kernel(out, FIND(T_CODE, library), name);
}

CUresult cuKernelGetFunction(CUfunction *out, CUkernel kernel) {
    ENTER(ACTION);
    *out = kernel;
    return prepare(FIND(T_KERNEL, kernel), false);
}

CUresult sim_load_kernel(CUfunction function) {
    return prepare(FIND(T_KERNEL, function), true);
}

CUresult cuFuncLoad(CUfunction function) {
    ENTER(ACTION);
    return sim_load_kernel(function);
}

CUresult cuLibraryGetModule(CUmodule *out, CUlibrary library) {
    ENTER(ACTION);
    IN_CONTEXT;
    NEED(FIND(T_CODE, library), INVALID_HANDLE);
    load(context, *out = library, NULL);
    return 0;
}

/* All variables share one scratch area, because programs write to them and no kernel reads them. */
CUresult cuLibraryGetGlobal(CUdeviceptr *out, size_t *bytes, CUlibrary library, const char *name) {
    static char variables[MIB];
    NEED(name, INVALID_VALUE);
    if (out)
        *out = (uintptr_t)variables;
    if (bytes)
        *bytes = 4;
    return cuLibraryGetModule(&library, library);
}

#define OF_VARIABLE (CUdeviceptr * out, size_t * bytes, CUmodule module, const char *name)
TWIN(cuLibraryGetGlobal, cuModuleGetGlobal_v2, OF_VARIABLE, (out, bytes, module, name))
TWIN(cuLibraryGetGlobal, cuLibraryGetManaged, OF_VARIABLE, (out, bytes, module, name))
TWIN(cuLibraryGetGlobal, cuLibraryGetUnifiedFunction,
     (void **out, CUlibrary library, const char *name), ((CUdeviceptr *)out, NULL, library, name))

CUresult cuFuncGetName(const char **name, CUfunction function) {
    ENTER(QUERY);
    NEED(FIND(T_KERNEL, function), INVALID_HANDLE);
    *name = ((struct thing *)function)->name;
    return 0;
}

TWIN(cuFuncGetName, cuKernelGetName, (const char **name, CUkernel kernel), (name, kernel))

static CUresult launch(CUfunction function, CUstream stream) {
    IN_CONTEXT;
    struct thing *kernel = FIND(T_KERNEL, function), *graph = sim_capturing(stream);
    NEED(kernel, INVALID_HANDLE);
    if (graph) {
        sim_add_node(graph);
        return prepare(kernel, true);
    }
    if (strstr(kernel->name, "spin_kernel"))
        sim_keep_busy(stream);
    char setting[128];
    snprintf(setting, sizeof setting, "SIM_LOCAL_%s", kernel->name);
    size_t local = (size_t)sim_setting(setting, kernel->parent->image.local);
    if (local > context->ctx.stack)
        TRY(sim_set_stack(context, local));
    return prepare(kernel, true);
}

CUresult cuLaunchKernel(VT_LAUNCH_PARAMETERS, void **extra) {
    (void)shared, (void)parameters, (void)extra;
    ENTER(ACTION);
    NEED(gx && gy && gz && bx && by && bz, INVALID_VALUE);
    return launch(function, stream);
}

CUresult cuLaunchKernel_ptsz(VT_LAUNCH_PARAMETERS, void **extra) {
    stream = stream ? stream : CU_STREAM_PER_THREAD;
    return cuLaunchKernel(VT_LAUNCH_ARGUMENTS, extra);
}

TWIN(cuLaunchKernel, cuLaunchCooperativeKernel, (VT_LAUNCH_PARAMETERS), (VT_LAUNCH_ARGUMENTS, NULL))
TWIN(cuLaunchKernel_ptsz, cuLaunchCooperativeKernel_ptsz, (VT_LAUNCH_PARAMETERS),
     (VT_LAUNCH_ARGUMENTS, NULL))
#define EX_PARAMETERS                                                                              \
    (const CUlaunchConfig *config, CUfunction function, void **parameters, void **extra)
#define EX_ARGUMENTS                                                                               \
    (function, config->gridDimX, 1, 1, config->blockDimX, 1, 1, 0, config->hStream, parameters,    \
     extra)
TWIN(cuLaunchKernel, cuLaunchKernelEx, EX_PARAMETERS, EX_ARGUMENTS)
TWIN(cuLaunchKernel_ptsz, cuLaunchKernelEx_ptsz, EX_PARAMETERS, EX_ARGUMENTS)
