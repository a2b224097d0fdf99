#include "meter/nvml.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "base/driver.h"
#include "base/loader.h"
#include "vramtrack/nvml_abi.h"

static VT_PER_PROCESS struct {
    int state;       /* 0: not tried; 1: started; -1: unavailable */
    unsigned listed; /* how many processes the longest list has had */
    nvmlReturn_t (*by_uuid)(const char *, nvmlDevice_t *);
    nvmlReturn_t (*memory)(nvmlDevice_t, nvmlMemory_t *);
    vt_nvml_list *lists[VT_NVML_LIST_COUNT];
} nvml;

/* Racing threads each start it, which NVML counts. Waiting for one another could deadlock: one of
 * them may be in a library's constructor, and so hold the loader's lock. A late one stores the same
 * values again while others use them, so every read is atomic too. */
static bool start(void) {
    if (VT_LOAD(nvml.state))
        return VT_LOAD(nvml.state) > 0;
    static const char *const lists[] = {VT_NVML_LISTS};
    void *library = vt_open(VT_NVML_LIBRARY, 0);
    nvmlReturn_t (*init)(void) = library ? vt_symbol(library, "nvmlInit_v2") : NULL;
    bool started = false;
    if (init) {
        VT_STORE(nvml.by_uuid, vt_symbol(library, "nvmlDeviceGetHandleByUUID"));
        VT_STORE(nvml.memory, vt_symbol(library, "nvmlDeviceGetMemoryInfo"));
        for (int i = 0; i < VT_NVML_LIST_COUNT; i++)
            VT_STORE(nvml.lists[i], vt_symbol(library, lists[i]));
        void *saved = vt_dlerror_save();
        started = VT_LOAD(nvml.by_uuid) && init() == NVML_SUCCESS;
        vt_dlerror_restore(saved);
    }
    VT_STORE(nvml.state, started ? 1 : -1);
    return started;
}

bool vt_nvml_find(struct vt_device *device) {
    if (vt_exiting())
        return false;
    if (!VT_LOAD(device->nvml_asked)) {
        static const char *const prefixes[] = {"GPU", "MIG"};
        for (size_t i = 0; i < VT_COUNT(prefixes) && start(); i++) {
            char uuid[VT_UUID_TEXT];
            nvmlDevice_t handle;
            vt_nvml_uuid(uuid, prefixes[i], device->uuid.bytes);
            if (VT_LOAD(nvml.by_uuid)(uuid, &handle) != NVML_SUCCESS)
                continue;
            VT_STORE(device->nvml, handle);
            break;
        }
        VT_STORE(device->nvml_asked, true);
    }
    return VT_LOAD(device->nvml) != NULL;
}

/* Some drivers list a process in a container under the thread that opened the device. */
static bool is_our_thread(unsigned id) {
    return id && !syscall(SYS_tgkill, getpid(), id, 0);
}

/* The program may call nvmlShutdown once more than it called nvmlInit, and so end our session. */
static bool started_again(struct vt_device *device, nvmlReturn_t result) {
    if (result != NVML_ERROR_UNINITIALIZED)
        return false;
    VT_STORE(nvml.state, 0);
    for (int ordinal = 0; ordinal < VT_MAX_DEVICES; ordinal++)
        if (vt_device_if_known(ordinal))
            VT_STORE(vt_device_if_known(ordinal)->nvml_asked, false);
    return vt_nvml_find(device);
}

/* A process may be listed twice. If two entries that may be ours differ, as when ids come from
 * several namespaces, they cannot be told apart. */
static void search(const nvmlProcessInfo_v2_t *entries, unsigned count, unsigned known_id,
                   struct vt_usage *usage) {
    usage->process = 0;
    for (unsigned i = 0; i < count; i++) {
        unsigned id = entries[i].pid;
        if (known_id ? id != known_id : !is_our_thread(id))
            continue;
        unsigned long long used = entries[i].usedGpuMemory;
        int64_t bytes = used == VT_NVML_NOT_AVAILABLE ? -1 : (int64_t)used;
        if (usage->id && !bytes)
            continue;
        usage->process = usage->process && usage->process != bytes ? -1 : bytes;
        usage->id = id;
    }
}

static void read_list(struct vt_device *device, int list, unsigned known_id,
                      struct vt_usage *usage) {
    enum { TRIES = 4, NEWCOMERS = 16 };
    usage->list = list;
    for (int tries = 0; tries < TRIES; tries++) {
        unsigned count = VT_LOAD(nvml.listed) + NEWCOMERS;
        nvmlProcessInfo_v2_t *entries = vt_new(count * sizeof *entries);
        if (!entries)
            return;
        nvmlReturn_t result = VT_LOAD(nvml.lists[list])(VT_LOAD(device->nvml), &count, entries);
        if (result == NVML_SUCCESS)
            search(entries, count, known_id, usage);
        free(entries);
        if (result == NVML_ERROR_INSUFFICIENT_SIZE)
            VT_STORE(nvml.listed, count);
        else if (!started_again(device, result))
            return;
    }
}

void vt_nvml_process(struct vt_device *device, const struct vt_usage *known,
                     struct vt_usage *usage) {
    if (!vt_nvml_find(device))
        return;
    if (known)
        read_list(device, known->list, known->id, usage);
    for (int list = 0; !known && !usage->id && list < VT_NVML_LIST_COUNT; list++)
        if (VT_LOAD(nvml.lists[list]))
            read_list(device, list, 0, usage);
}

bool vt_nvml_memory(struct vt_device *device, int64_t *used, int64_t *free_bytes) {
    nvmlMemory_t memory;
    if (!vt_nvml_find(device) || !VT_LOAD(nvml.memory))
        return false;
    nvmlReturn_t result = VT_LOAD(nvml.memory)(VT_LOAD(device->nvml), &memory);
    if (started_again(device, result))
        result = VT_LOAD(nvml.memory)(VT_LOAD(device->nvml), &memory);
    if (result || !memory.total || memory.used > memory.total || memory.free > memory.total)
        return false;
    *used = (int64_t)memory.used;
    *free_bytes = (int64_t)memory.free;
    return true;
}
