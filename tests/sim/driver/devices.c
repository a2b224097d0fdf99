/* Start-up, and facts about devices. */
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "sim.h"

int sim_gpu(CUdevice ordinal) {
    return ordinal >= 0 && ordinal < sim.visible ? sim.order[ordinal] : -1;
}

/* A locality domain names its GPU in the first byte of its id, and itself in the second. */
int sim_gpu_at(const CUmemLocation *location) {
    if (location->type == CU_MEM_LOCATION_TYPE_DEVICE_LOCALITY_DOMAIN)
        return sim_gpu((unsigned char)location->id);
    return location->type == CU_MEM_LOCATION_TYPE_DEVICE ? sim_gpu(location->id) : HOST;
}

int sim_ordinal(int gpu) {
    int ordinal = 0;
    while (sim.order[ordinal] != gpu)
        ordinal++;
    return ordinal;
}

void sim_uuid(int gpu, char bytes[16]) {
    for (int i = 0; i < 16; i++)
        bytes[i] = (char)(0xa0 + gpu + i * 17);
}

static void find_visible(void) {
    bool reversed =
        sim_setting("SIM_MIXED", 0) && !sim_setting_is("CUDA_DEVICE_ORDER", "PCI_BUS_ID");
    int numbered[MAX_GPUS], count = 0;
    for (int i = 0; i < sim.count; i++) {
        numbered[count] = reversed ? sim.count - 1 - i : i;
        count += numbered[count] != sim_setting("SIM_LOST", -1);
    }
    const char *list = getenv("CUDA_VISIBLE_DEVICES");
    for (int i = 0; !list && i < count; i++)
        sim.order[sim.visible++] = numbered[i];
    for (; list && *list; list += strcspn(list, ","), list += *list == ',') {
        long number = strtol(list, NULL, 10);
        long gpu = number >= 0 && number < count ? numbered[number] : -1;
        if (!strncmp(list, "GPU-", 4))
            gpu = strtol((char[]){list[4], list[5], 0}, NULL, 16) - 0xa0;
        if (gpu < 0 || gpu >= sim.count)
            break;
        sim.order[sim.visible++] = (int)gpu;
    }
}

/* The real driver shuts down in an exit handler, before the program's older static destructors. */
static void shut_down(void) {
    sim.deinitialized = true;
}

CUresult cuInit(unsigned flags) {
    ENTER(ANY_TIME);
    NEED(!flags, INVALID_VALUE);
    NEED(sim.opener >= 0, NOT_INITIALIZED);
    if (sim.initialized)
        return 0;
    find_visible();
    NEED(sim.visible, NO_DEVICE);
    sim.initialized = true;
    sim.opener = (int)syscall(SYS_gettid);
    atexit(shut_down);
    return 0;
}

CUresult cuDriverGetVersion(int *version) {
    *version = (int)sim_setting("SIM_VERSION", 13000);
    return 0;
}

static const struct error {
    CUresult code;
    const char *name, *text;
} errors[] = {
    {0, "CUDA_SUCCESS", "no error"},
    {INVALID_VALUE, "CUDA_ERROR_INVALID_VALUE", "invalid argument"},
    {OUT_OF_MEMORY, "CUDA_ERROR_OUT_OF_MEMORY", "out of memory"},
    {NOT_INITIALIZED, "CUDA_ERROR_NOT_INITIALIZED", "initialization error"},
    {DEINITIALIZED, "CUDA_ERROR_DEINITIALIZED", "driver shutting down"},
    {INVALID_DEVICE, "CUDA_ERROR_INVALID_DEVICE", "invalid device ordinal"},
    {INVALID_CONTEXT, "CUDA_ERROR_INVALID_CONTEXT", "invalid device context"},
    {INVALID_HANDLE, "CUDA_ERROR_INVALID_HANDLE", "invalid resource handle"},
    {NOT_FOUND, "CUDA_ERROR_NOT_FOUND", "named symbol not found"},
    {NOT_READY, "CUDA_ERROR_NOT_READY", "device not ready"},
    {CUDA_ERROR_NOT_SUPPORTED, "CUDA_ERROR_NOT_SUPPORTED", "operation not supported"},
    {CAPTURE_UNSUPPORTED, "CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED", "not allowed in a capture"},
    {CAPTURE_INVALIDATED, "CUDA_ERROR_STREAM_CAPTURE_INVALIDATED", "the capture is invalid"},
};

static struct error error_of(CUresult code) {
    for (size_t i = 0; i < sizeof errors / sizeof *errors; i++)
        if (errors[i].code == code)
            return errors[i];
    return (struct error){0};
}

CUresult cuGetErrorString(CUresult error, const char **text) {
    *text = error_of(error).text;
    return *text ? 0 : INVALID_VALUE;
}

CUresult cuGetErrorName(CUresult error, const char **name) {
    *name = error_of(error).name;
    return *name ? 0 : INVALID_VALUE;
}

CUresult cuDeviceGetCount(int *count) {
    ENTER(QUERY);
    *count = sim.visible;
    return 0;
}

#define ON_DEVICE                                                                                  \
    ENTER(QUERY);                                                                                  \
    NEED(sim_gpu(device) >= 0, INVALID_DEVICE)

CUresult cuDeviceGet(CUdevice *out, int device) {
    ON_DEVICE;
    *out = device;
    return 0;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device) {
    ON_DEVICE;
    snprintf(name, (size_t)size, "Simulated GPU");
    return 0;
}

CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice device) {
    ON_DEVICE;
    sim_uuid(sim_gpu(device), uuid->bytes);
    if (sim_setting_is("SIM_NVML", "mig"))
        uuid->bytes[15] = 0; /* the instance's, not the card's */
    return 0;
}

CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device) {
    ON_DEVICE;
    sim_uuid(sim_gpu(device), uuid->bytes);
    return 0;
}

CUresult cuDeviceTotalMem_v2(size_t *bytes, CUdevice device) {
    ON_DEVICE;
    *bytes = (size_t)sim_setting("SIM_CARD", 80LL << 30);
    return 0;
}

/* A small GPU of compute capability 8.0. The numbers are those of CUdevice_attribute. */
// clang-format off
static const int attributes[] = {
    [1] = 1024, 1024, 1024, 64,          /* threads in a block, and its three dimensions */
    [5] = INT32_MAX, 65535, 65535,       /* a grid's dimensions */
    [8] = 48 << 10, 64 << 10, 32,        /* shared and constant memory, and the warp */
    [11] = INT32_MAX, 65536, 1410000,    /* the largest pitch, registers, and the clock */
    [CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT] = PROCESSORS,
    [19] = 1,                            /* It maps host memory. */
    [36] = 1215000, 5120, 40 << 20,      /* the memory's clock and bus, and the L2 cache */
    [CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR] = THREADS_EACH,
    [40] = 2, 1,                         /* copy engines, and unified addressing */
    [75] = 8,                            /* the compute capability */
    [81] = 164 << 10, 65536, 1,          /* a processor's shared memory and registers; managed */
    [95] = 1,                            /* cooperative launches */
    [97] = 163 << 10,                    /* the shared memory that a block may ask for */
    [102] = 1, 1,                        /* virtual memory, and its export as descriptors */
    [106] = 32,                          /* blocks on a processor */
    [115] = 1,                           /* pools */
};
// clang-format on

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
    enum { PCI_BUS = 33 };
    ON_DEVICE;
    *value = attribute < sizeof attributes / sizeof *attributes ? attributes[attribute] : 0;
    if (attribute == PCI_BUS)
        *value = sim_gpu(device) + 1;
    return 0;
}

CUresult cuDeviceGetPCIBusId(char *text, int size, CUdevice device) {
    ON_DEVICE;
    snprintf(text, (size_t)size, "0000:%02x:00.0", sim_gpu(device) + 1);
    return 0;
}

CUresult cuDeviceCanAccessPeer(int *can, CUdevice device, CUdevice peer) {
    ON_DEVICE;
    *can = peer != device;
    return 0;
}

CUresult cuCtxGetStreamPriorityRange(int *least, int *greatest) {
    if (least)
        *least = 0;
    if (greatest)
        *greatest = -3;
    return 0;
}

CUresult cuMemGetInfo_v2(size_t *free_bytes, size_t *total) {
    ENTER(QUERY);
    IN_CONTEXT;
    TRY(sim_unsafe());
    *free_bytes = (size_t)sim_free_bytes(context->gpu);
    *total = (size_t)sim_setting("SIM_CARD", 80LL << 30);
    return 0;
}
