#include "gpu/nvml.h"

#include <dlfcn.h>

#include "vramtrack/nvml_abi.h"

static void *library;

#define NVML(name, parameters, ...)                                                                \
    ({                                                                                             \
        nvmlReturn_t(*function_) parameters = dlsym(library, name);                                \
        function_ ? function_(__VA_ARGS__) : NVML_ERROR_FUNCTION_NOT_FOUND;                        \
    })

static const char *start(void) {
    if (library)
        return NULL;
    if (!(library = dlopen(VT_NVML_LIBRARY, RTLD_LAZY)))
        return "NVML (" VT_NVML_LIBRARY ") was not found; it comes with NVIDIA's driver";
    nvmlReturn_t result = NVML("nvmlInit_v2", (void));
    if (!result)
        return NULL;
    const char *(*explain)(nvmlReturn_t) = dlsym(library, "nvmlErrorString");
    library = NULL;
    return vt_format("NVML did not start: %s (error %u)",
                     explain ? explain(result) : "no cause given", result);
}

static void add_processes(json_t *processes, nvmlDevice_t device, const char *list) {
    unsigned count = 0;
    nvmlProcessInfo_v2_t *entries = NULL;
    nvmlReturn_t result = NVML_ERROR_INSUFFICIENT_SIZE;
    for (int tries = 0; tries < 4 && result == NVML_ERROR_INSUFFICIENT_SIZE; tries++) {
        entries = vt_keep((count += 32) * sizeof *entries);
        result =
            NVML(list, (nvmlDevice_t, unsigned *, nvmlProcessInfo_v2_t *), device, &count, entries);
    }
    for (unsigned i = 0; !result && i < count; i++) {
        bool listed = false;
        for (size_t j = 0; j < json_array_size(processes); j++)
            listed |= vt_int(json_array_get(processes, j), KEY_pid) == entries[i].pid;
        /* In a container some drivers give 0 for a size that they could not find. */
        unsigned long long used = entries[i].usedGpuMemory;
        if (!listed)
            json_array_append_new(
                processes,
                json_pack("{sI so}", KEY_pid, (json_int_t)entries[i].pid, KEY_used,
                          vt_json_known(used && used != VT_NVML_NOT_AVAILABLE, (int64_t)used)));
    }
}

static bool read_memory(nvmlDevice_t device, nvmlMemory_t *memory) {
    nvmlMemory_v2_t parts = {.version = nvmlMemory_v2};
    if (NVML("nvmlDeviceGetMemoryInfo_v2", (nvmlDevice_t, nvmlMemory_v2_t *), device, &parts))
        return !NVML("nvmlDeviceGetMemoryInfo", (nvmlDevice_t, nvmlMemory_t *), device, memory);
    *memory = (nvmlMemory_t){.total = parts.total, .free = parts.free, .used = parts.used};
    return true;
}

static json_t *describe(nvmlDevice_t device, unsigned index, bool mig) {
    static const char *const lists[] = {VT_NVML_LISTS};
    char uuid[128] = "", name[128] = "";
    nvmlMemory_t memory = {0};
    (void)NVML("nvmlDeviceGetUUID", (nvmlDevice_t, char *, unsigned), device, uuid,
               sizeof uuid - 1);
    (void)NVML("nvmlDeviceGetName", (nvmlDevice_t, char *, unsigned), device, name,
               sizeof name - 1);
    /* Some Jetson drivers answer with success and nonsense. */
    bool known = read_memory(device, &memory) && memory.total && memory.used <= memory.total &&
                 memory.free <= memory.total;
    json_t *processes = json_array();
    for (size_t i = 0; i < VT_COUNT(lists); i++)
        add_processes(processes, device, lists[i]);
    return json_pack("{si so so sb so so so so}", KEY_index, index, KEY_uuid,
                     vt_json_text(*uuid ? uuid : NULL), KEY_name, vt_json_text(*name ? name : NULL),
                     KEY_mig, mig, KEY_total, vt_json_known(known, (int64_t)memory.total), KEY_used,
                     vt_json_known(known, (int64_t)memory.used), KEY_free,
                     vt_json_known(known, (int64_t)memory.free), KEY_processes, processes);
}

json_t *vt_nvml_gpus(const char **cause) {
    unsigned count = 0;
    if ((*cause = start()))
        return NULL;
    nvmlReturn_t result = NVML("nvmlDeviceGetCount_v2", (unsigned *), &count);
    if (result) {
        *cause = vt_format("NVML could not count the GPUs (error %u)", result);
        return NULL;
    }
    json_t *gpus = json_array();
    for (unsigned index = 0; index < count; index++) {
        nvmlDevice_t device, instance;
        unsigned instances = 0;
        if (NVML("nvmlDeviceGetHandleByIndex_v2", (unsigned, nvmlDevice_t *), index, &device))
            continue;
        json_array_append_new(gpus, describe(device, index, false));
        (void)NVML("nvmlDeviceGetMaxMigDeviceCount", (nvmlDevice_t, unsigned *), device,
                   &instances);
        for (unsigned i = 0; i < instances; i++)
            if (!NVML("nvmlDeviceGetMigDeviceHandleByIndex",
                      (nvmlDevice_t, unsigned, nvmlDevice_t *), device, i, &instance))
                json_array_append_new(gpus, describe(instance, index, true));
    }
    return gpus;
}

bool vt_nvml_in_mig_mode(unsigned index) {
    nvmlDevice_t device;
    unsigned current = 0, pending;
    return !start() &&
           !NVML("nvmlDeviceGetHandleByIndex_v2", (unsigned, nvmlDevice_t *), index, &device) &&
           !NVML("nvmlDeviceGetMigMode", (nvmlDevice_t, unsigned *, unsigned *), device, &current,
                 &pending) &&
           current;
}

const char *vt_nvml_driver_version(void) {
    char text[96] = "";
    return start() || NVML("nvmlSystemGetDriverVersion", (char *, unsigned), text, sizeof text - 1)
               ? NULL
               : vt_format("%s", text);
}
