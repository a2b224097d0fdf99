/* cuGetProcAddress gives the newest variant that is not above the version asked for. */
#include <dlfcn.h>
#include <stdio.h>

#include "sim.h"

enum { PER_THREAD_FLAG = 2, SYMBOL_NOT_FOUND = 1 };

static const struct {
    const char *name;
    int since;
    const char *suffix;
} variants[] = {
    {"cuCtxSynchronize", 13000, "_v2"},
    {"cuGraphAddNode", 13040, "_v3"},
    {"cuGraphAddNode", 12030, "_v2"},
    {"cuGraphAddKernelNode", 12000, "_v2"},
    {"cuGraphExecUpdate", 12000, "_v2"},
    {"cuStreamGetCaptureInfo", 12030, "_v3"},
    {"cuEventDestroy", 4000, "_v2"},
    {"cuCtxCreate", 12050, "_v4"},
    {"cuCtxCreate", 11040, "_v3"},
    {"cuCtxCreate", 3020, "_v2"},
    {"cuGetProcAddress", 12000, "_v2"},
    {"cuDeviceGetUuid", 11040, "_v2"},
    {"cuDevicePrimaryCtxRelease", 11000, "_v2"},
    {"cuDevicePrimaryCtxReset", 11000, "_v2"},
    {"cuIpcOpenMemHandle", 11000, "_v2"},
    {"cuGraphInstantiate", 11000, "_v2"},
    {"cuStreamBeginCapture", 10010, "_v2"},
    {"cuMemHostRegister", 6050, "_v2"},
    {"cuCtxDestroy", 4000, "_v2"},
    {"cuStreamDestroy", 4000, "_v2"},
    {"cuCtxPushCurrent", 4000, "_v2"},
    {"cuCtxPopCurrent", 4000, "_v2"},
    {"cuMemAlloc", 3020, "_v2"},
    {"cuMemAllocPitch", 3020, "_v2"},
    {"cuMemFree", 3020, "_v2"},
    {"cuMemAllocHost", 3020, "_v2"},
    {"cuMemGetInfo", 3020, "_v2"},
    {"cuArrayCreate", 3020, "_v2"},
    {"cuArray3DCreate", 3020, "_v2"},
    {"cuDeviceTotalMem", 3020, "_v2"},
    {"cuMemcpyHtoD", 3020, "_v2"},
    {"cuMemGetAddressRange", 3020, "_v2"},
    {"cuModuleGetGlobal", 3020, "_v2"},
};

/* One of our own exports, by the C library's dlsym: the real driver asks nobody. */
void *sim_export(const char *name) {
    static const char *const versions[] = {"GLIBC_2.2.5", "GLIBC_2.17"};
    void *(*find)(void *, const char *) = NULL;
    for (int i = 0; i < 2 && !find; i++)
        find = dlvsym(RTLD_DEFAULT, "dlsym", versions[i]);
    Dl_info self;
    dladdr((void *)sim_export, &self);
    void *library = dlopen(self.dli_fname, RTLD_LAZY | RTLD_NOLOAD),
         *address = find ? find(library, name) : NULL;
    dlclose(library);
    return address;
}

/* An entry of a driver that is newer than the list of hooks. */
static CUresult unknown_variant(CUdeviceptr *out, size_t bytes) {
    return cuMemAlloc_v2(out, bytes);
}

/* Nothing promises that a look-up gives an export. With SIM_LOOKUP=thunks it gives one of these. */
#define THUNK(symbol, base, version, parameters, arguments, ...)                                   \
    static CUresult thunk_##symbol parameters {                                                    \
        return symbol arguments;                                                                   \
    }
#define THUNK_ROW(symbol, ...) {symbol, thunk_##symbol},
#define WITH_THUNKS(X) VT_CONTEXT_HOOKS(X) VT_MEMORY_HOOKS(X) VT_POOL_HOOKS(X)
WITH_THUNKS(THUNK)

static void *thunk_for(void *export) {
    static void *const thunks[][2] = {WITH_THUNKS(THUNK_ROW)};
    for (size_t i = 0; i < sizeof thunks / sizeof *thunks; i++)
        if (thunks[i][0] == export)
            return thunks[i][1];
    return export;
}

static void *variant(const char *name, const char *suffix, const char *ending) {
    char symbol[128];
    snprintf(symbol, sizeof symbol, "%s%s%s", name, suffix, ending);
    return strncmp(name, "cu", 2) ? NULL : sim_export(symbol);
}

CUresult cuGetProcAddress_v2(const char *name, void **out, int version, cuuint64_t flags,
                             CUdriverProcAddressQueryResult *status) {
    const char *suffix = "";
    bool listed = false;
    for (size_t i = sizeof variants / sizeof *variants; i--;) {
        listed |= !strcmp(name, variants[i].name);
        if (!strcmp(name, variants[i].name) && version >= variants[i].since)
            suffix = variants[i].suffix;
    }
    *out = flags & PER_THREAD_FLAG ? variant(name, suffix, "_ptsz") : NULL;
    if (!*out)
        *out = variant(name, suffix, "");
    if (!*out && !listed) /* Of many entries, only the second version is simulated. */
        *out = variant(name, "_v2", "");
    if (sim_setting_is("SIM_LOOKUP", "thunks"))
        *out = thunk_for(*out);
    if (version == 99000 && !strcmp(name, "cuMemAlloc"))
        *out = unknown_variant;
    if (status)
        *status = *out ? 0 : SYMBOL_NOT_FOUND;
    return 0;
}

CUresult cuGetProcAddress(const char *name, void **out, int version, cuuint64_t flags) {
    (void)cuGetProcAddress_v2(name, out, version, flags, NULL);
    return *out ? 0 : NOT_FOUND;
}

/* The runtime's private way in, which no preload sees. */
void *sim_private_lookup(const char *name) {
    void *address;
    (void)cuGetProcAddress_v2(name, &address, 12000, 0, NULL);
    return address;
}
