/* The simulated NVML. A handle is an index plus one, and plus MAX_GPUS for a MIG instance. */
#include <stdio.h>
#include <unistd.h>

#include "driver/sim.h"
#include "vramtrack/nvml_abi.h"

enum {
    UNINITIALIZED = 1,
    NOT_SUPPORTED = 3,
    NO_PERMISSION = 4,
    NVML_NOT_FOUND = 6,
    DRIVER_NOT_LOADED = 9,
    GPU_IS_LOST = 15,
    VERSION_MISMATCH = 25
};

#define MODE(name) sim_setting_is("SIM_NVML", name)

static int started_in, references;
static int64_t readings; /* of the list of processes */

/* Slow readings under way. NVML is thread-safe and says nothing of fork, so the worst is assumed:
 * a child that was forked within a call finds its lock taken. Here that is loud, not a hang. */
static int busy;

int sim_nvml_busy(void) {
    return __atomic_load_n(&busy, __ATOMIC_SEQ_CST);
}

static void take_time(int64_t more_microseconds) {
    unsigned microseconds = (unsigned)(sim_setting("SIM_NVML_US", 0) + more_microseconds);
    if (!microseconds)
        return;
    __atomic_add_fetch(&busy, 1, __ATOMIC_SEQ_CST);
    usleep(microseconds);
    __atomic_sub_fetch(&busy, 1, __ATOMIC_SEQ_CST);
}

static int gpu_of(nvmlDevice_t device) {
    return (int)((uintptr_t)device - 1) % MAX_GPUS;
}

static bool is_instance(nvmlDevice_t device) {
    return (uintptr_t)device > MAX_GPUS;
}

nvmlReturn_t nvmlInit_v2(void) {
    ENTER(ANY_TIME);
    NEED(!MODE("absent"), DRIVER_NOT_LOADED);
    if (started_in && started_in != getpid() && sim_nvml_busy())
        abort();
    references = started_in == getpid() ? references + 1 : 1;
    started_in = getpid();
    return 0;
}

nvmlReturn_t nvmlInit(void) {
    return nvmlInit_v2();
}

nvmlReturn_t nvmlShutdown(void) {
    ENTER(ANY_TIME);
    NEED(started_in == getpid(), UNINITIALIZED);
    if (!--references)
        started_in = 0;
    return 0;
}

const char *nvmlErrorString(nvmlReturn_t error) {
    return error == DRIVER_NOT_LOADED ? "Driver Not Loaded" : "Unknown Error";
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned *count) {
    *count = (unsigned)sim.count;
    return 0;
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t *device) {
    NEED(index != sim_setting("SIM_LOST", -1), GPU_IS_LOST);
    *device = (nvmlDevice_t)(uintptr_t)(index + 1);
    return 0;
}

nvmlReturn_t nvmlDeviceGetHandleByPciBusId_v2(const char *id, nvmlDevice_t *device) {
    NEED(strchr(id, ':'), NVML_NOT_FOUND);
    return nvmlDeviceGetHandleByIndex_v2(strtoul(strchr(id, ':') + 1, NULL, 16) - 1, device);
}

nvmlReturn_t nvmlSystemGetCudaDriverVersion_v2(int *version) {
    return cuDriverGetVersion(version);
}

/* XLA needs a version that is three numbers. */
nvmlReturn_t nvmlSystemGetDriverVersion(char *text, unsigned size) {
    snprintf(text, size, "%s", getenv("SIM_DRIVER") ?: "0.0-simulated");
    return 0;
}

nvmlReturn_t nvmlDeviceGetMigMode(nvmlDevice_t device, unsigned *current, unsigned *pending) {
    *current = *pending = MODE("mig") || (MODE("mig_no_instance") && !gpu_of(device));
    return 0;
}

nvmlReturn_t nvmlDeviceGetMaxMigDeviceCount(nvmlDevice_t device, unsigned *count) {
    *count = MODE("mig") && !is_instance(device) ? 7 : 0;
    return 0;
}

nvmlReturn_t nvmlDeviceGetMigDeviceHandleByIndex(nvmlDevice_t device, unsigned index,
                                                 nvmlDevice_t *instance) {
    *instance = (char *)device + MAX_GPUS;
    return index ? NVML_NOT_FOUND : 0;
}

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char *text, unsigned size) {
    unsigned char b[16];
    sim_uuid(gpu_of(device), (char *)b);
    snprintf(text, size, "%s-%02x%02x%02x%02x-%02x%02x-%02x%02x-%02x%02x-%02x%02x%02x%02x%02x%02x",
             is_instance(device) ? "MIG" : "GPU", b[0], b[1], b[2], b[3], b[4], b[5], b[6], b[7],
             b[8], b[9], b[10], b[11], b[12], b[13], b[14], is_instance(device) ? 0 : b[15]);
    return 0;
}

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t device, char *name, unsigned size) {
    snprintf(name, size, "Simulated GPU%s",
             sim_setting("SIM_MIXED", 0) && gpu_of(device) ? " Plus" : "");
    return 0;
}

nvmlReturn_t nvmlDeviceGetHandleByUUID(const char *uuid, nvmlDevice_t *device) {
    NEED(started_in == getpid(), UNINITIALIZED);
    for (uintptr_t handle = 1; handle <= (uintptr_t)2 * MAX_GPUS; handle++) {
        char text[64];
        *device = (nvmlDevice_t)handle;
        nvmlDeviceGetUUID(*device, text, sizeof text);
        if (gpu_of(*device) < sim.count && !strcmp(text, uuid))
            return 0;
    }
    return NVML_NOT_FOUND;
}

#define READING(more_microseconds)                                                                 \
    take_time(more_microseconds);                                                                  \
    ENTER(ANY_TIME);                                                                               \
    NEED(started_in == getpid(), UNINITIALIZED);                                                   \
    NEED(is_instance(device) || !MODE("mig"), NO_PERMISSION)

static unsigned long long reserved(void) {
    return (unsigned long long)sim_setting("SIM_RESERVED", 0);
}

nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t device, nvmlMemory_t *memory) {
    READING(0);
    NEED(!MODE("no_device_figure"), NOT_SUPPORTED);
    memory->total = (unsigned long long)sim_setting("SIM_CARD", 80LL << 30) + reserved();
    memory->free = (unsigned long long)sim_free_bytes(gpu_of(device));
    memory->used = memory->total - memory->free;
    return 0;
}

nvmlReturn_t nvmlDeviceGetMemoryInfo_v2(nvmlDevice_t device, nvmlMemory_v2_t *memory) {
    NEED(sim_setting("SIM_VERSION", 13000) >= 11060, NVML_ERROR_FUNCTION_NOT_FOUND);
    NEED(memory->version == nvmlMemory_v2, VERSION_MISMATCH);
    nvmlMemory_t old;
    TRY(nvmlDeviceGetMemoryInfo(device, &old));
    *memory =
        (nvmlMemory_v2_t){nvmlMemory_v2, old.total, reserved(), old.free, old.used - reserved()};
    return 0;
}

static nvmlReturn_t list(int gpu, bool with_us, unsigned *count, nvmlProcessInfo_v2_t *out) {
    enum { CROWD = 40, HOST_PID = 4000000 };
    nvmlProcessInfo_v2_t entries[CROWD + 2] = {0};
    unsigned found = 0, pid = (unsigned)getpid();
    /* The neighbour is many processes when its size allows, so that a short list does not do. */
    int64_t neighbour = sim.gpus[gpu].neighbour,
            parts = neighbour % CROWD || MODE("same_pid") ? 1 : CROWD;
    for (; neighbour && found < parts; found++)
        entries[found] =
            (nvmlProcessInfo_v2_t){.pid = MODE("same_pid") ? pid : HOST_PID + 1 + found,
                                   .usedGpuMemory = (uint64_t)(neighbour / parts)};
    if (with_us && sim_footprint(gpu)) {
        nvmlProcessInfo_v2_t *us = &entries[found++];
        us->pid = MODE("host_pids") || MODE("same_pid") ? HOST_PID
                  : MODE("thread_ids")                  ? (unsigned)sim.opener
                                                        : pid;
        us->usedGpuMemory = MODE("zero")  ? 0
                            : MODE("wsl") ? VT_NVML_NOT_AVAILABLE
                                          : (uint64_t)sim_footprint(gpu);
        if (MODE("twice"))
            entries[found++] = *us;
    }
    bool fits = found <= *count;
    if (fits && found)
        memcpy(out, entries, found * sizeof *out);
    *count = found;
    return fits ? 0 : NVML_ERROR_INSUFFICIENT_SIZE;
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v2(nvmlDevice_t device, unsigned *count,
                                                     nvmlProcessInfo_v2_t *out) {
    int64_t number = __atomic_add_fetch(&readings, 1, __ATOMIC_SEQ_CST);
    int64_t silent = sim_setting("SIM_NVML_SILENT", INT64_MAX);
    bool stalls = number == sim_setting("SIM_NVML_STALL", 0);
    READING(stalls ? 1000 * sim_setting("SIM_NVML_STALL_MS", 300) : 0);
    NEED(number < silent || number - silent >= sim_setting("SIM_NVML_SILENT_FOR", INT64_MAX),
         GPU_IS_LOST);
    return list(gpu_of(device), !MODE("mps"), count, out);
}

nvmlReturn_t nvmlDeviceGetMPSComputeRunningProcesses_v2(nvmlDevice_t device, unsigned *count,
                                                        nvmlProcessInfo_v2_t *out) {
    READING(0);
    NEED(MODE("mps"), NOT_SUPPORTED);
    return list(gpu_of(device), true, count, out);
}

/* PyTorch and XLA want these to exist. The simulated GPUs have no links between them. */
#define UNSUPPORTED(name)                                                                          \
    nvmlReturn_t name(void) {                                                                      \
        return NOT_SUPPORTED;                                                                      \
    }
UNSUPPORTED(nvmlDeviceGetGpuFabricInfoV)
UNSUPPORTED(nvmlDeviceGetNvLinkRemoteDeviceType)
UNSUPPORTED(nvmlDeviceGetNvLinkRemotePciInfo_v2)
UNSUPPORTED(nvmlDeviceGetNvLinkState)

/* XLA counts the links with this. Every field is an unsigned 0. */
struct field {
    unsigned id, scope;
    long long time, latency;
    unsigned type, result;
    unsigned long long value;
};

nvmlReturn_t nvmlDeviceGetFieldValues(nvmlDevice_t device, int count, struct field *fields) {
    for (int i = 0; i < count; i++)
        fields[i] = (struct field){.id = fields[i].id, .scope = fields[i].scope, .type = 1};
    return device ? 0 : NOT_SUPPORTED;
}

/* XLA wants to know how fast the bus is. */
nvmlReturn_t nvmlDeviceGetCurrPcieLinkGeneration(nvmlDevice_t device, unsigned *generation) {
    *generation = 4;
    return device ? 0 : NOT_SUPPORTED;
}

nvmlReturn_t nvmlDeviceGetCurrPcieLinkWidth(nvmlDevice_t device, unsigned *lanes) {
    *lanes = 16;
    return device ? 0 : NOT_SUPPORTED;
}

/* The first version, with shorter records. PyTorch lists other processes with it. */
nvmlReturn_t nvmlDeviceGetComputeRunningProcesses(nvmlDevice_t device, unsigned *count,
                                                  unsigned long long (*out)[2]) {
    nvmlProcessInfo_v2_t *entries = calloc(*count + 1, sizeof *entries);
    nvmlReturn_t result = nvmlDeviceGetComputeRunningProcesses_v2(device, count, entries);
    for (unsigned i = 0; !result && i < *count; i++) {
        out[i][0] = entries[i].pid;
        out[i][1] = entries[i].usedGpuMemory;
    }
    free(entries);
    return result;
}
