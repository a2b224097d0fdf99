/* Questions about devices, versions and errors. None of them makes a context. */
#include "runtime.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

enum { CUDA_12, CUDA_13, UUID_AT = 256, MEMORY_AT = 288 };

/* Where cudaDeviceProp holds an attribute, in CUDA 12 and in 13. Wider fields keep their zeros. */
static const struct {
    CUdevice_attribute attribute;
    unsigned offsets[2];
} fields[] = {
    {8, {296, 296}},   /* sharedMemPerBlock */
    {12, {304, 304}},  /* regsPerBlock */
    {10, {308, 308}},  /* warpSize */
    {1, {320, 320}},   /* maxThreadsPerBlock */
    {2, {324, 324}},   /* maxThreadsDim[0] */
    {3, {328, 328}},   /* maxThreadsDim[1] */
    {4, {332, 332}},   /* maxThreadsDim[2] */
    {5, {336, 336}},   /* maxGridSize[0] */
    {6, {340, 340}},   /* maxGridSize[1] */
    {7, {344, 344}},   /* maxGridSize[2] */
    {75, {360, 360}},  /* major */
    {76, {364, 364}},  /* minor */
    {16, {388, 384}},  /* multiProcessorCount */
    {19, {400, 392}},  /* canMapHostMemory */
    {33, {584, 568}},  /* pciBusID */
    {41, {604, 588}},  /* unifiedAddressing */
    {37, {612, 592}},  /* memoryBusWidth */
    {38, {616, 596}},  /* l2CacheSize */
    {39, {624, 604}},  /* maxThreadsPerMultiProcessor */
    {81, {640, 624}},  /* sharedMemPerMultiprocessor */
    {82, {648, 632}},  /* regsPerMultiprocessor */
    {97, {696, 672}},  /* sharedMemPerBlockOptin */
    {106, {712, 688}}, /* maxBlocksPerMultiProcessor */
    {115, {744, 720}}, /* memoryPoolsSupported */
};

static CUresult describe(char *out, int device, int layout) {
    memset(out, 0, layout == CUDA_12 ? 1032 : 1008);
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++)
        DRIVER(cuDeviceGetAttribute)(out + fields[i].offsets[layout], fields[i].attribute, device);
    DRIVER(cuDeviceGetUuid)(out + UUID_AT, device);
    DRIVER(cuDeviceTotalMem)(out + MEMORY_AT, device);
    return DRIVER(cuDeviceGetName)(out, UUID_AT, device);
}

static CUresult look_up(const char *name, void **out, int version, cuuint64_t flags, int *status) {
    *out = rt_entry(name, version, flags);
    if (status)
        *status = !*out;
    return 0;
}

// clang-format off
WITHOUT_CONTEXT(cudaGetDeviceProperties, (void *out, int device), describe(out, device, CUDA_13))
WITHOUT_CONTEXT(cudaGetDeviceProperties_v2, (void *out, int device), describe(out, device, CUDA_12))
WITHOUT_CONTEXT(cudaGetDeviceCount, (int *out), DRIVER(cuDeviceGetCount)(out))
WITHOUT_CONTEXT(cudaDeviceGetAttribute, (int *out, int attribute, int device), DRIVER(cuDeviceGetAttribute)(out, attribute, device))
WITHOUT_CONTEXT(cudaDeviceGetPCIBusId, (char *out, int size, int device), DRIVER(cuDeviceGetPCIBusId)(out, size, device))
WITHOUT_CONTEXT(cudaDeviceCanAccessPeer, (int *out, int device, int peer), DRIVER(cuDeviceCanAccessPeer)(out, device, peer))
WITHOUT_CONTEXT(cudaDriverGetVersion, (int *out), DRIVER(cuDriverGetVersion)(out))
WITHOUT_CONTEXT(cudaRuntimeGetVersion, (int *out), (*out = SIM_RUNTIME_VERSION, 0))
WITHOUT_CONTEXT(cudaSetDeviceFlags, (unsigned flags), 0)
WITHOUT_CONTEXT(cudaDeviceEnablePeerAccess, (int peer), 0)
WITHOUT_CONTEXT(cudaDeviceDisablePeerAccess, (int peer), 0)
WITHOUT_CONTEXT(cudaGetDriverEntryPoint, (const char *name, void **out, cuuint64_t flags, int *status), look_up(name, out, SIM_RUNTIME_VERSION, flags, status))
WITHOUT_CONTEXT(cudaGetDriverEntryPointByVersion, (const char *name, void **out, int version, cuuint64_t flags, int *status), look_up(name, out, version, flags, status))
// clang-format on

/* The errors that the simulator gives have the same numbers in the driver and in the runtime. */
static const char *text_from(CUresult (*entry)(CUresult, const char **), cudaError_t error) {
    const char *text = NULL;
    return entry && !entry(error, &text) ? text : "unrecognized error code";
}

const char *cudaGetErrorString(cudaError_t error) {
    return text_from(DRIVER(cuGetErrorString), error);
}

const char *cudaGetErrorName(cudaError_t error) {
    return text_from(DRIVER(cuGetErrorName), error);
}
