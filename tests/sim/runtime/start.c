/* Finding the driver, each thread's device and context, and the last error. */
#include <dlfcn.h>
#include <pthread.h>

#include "runtime.h"

enum {
    UNLOADING = 4,
    INSUFFICIENT_DRIVER = 35,
    INVALID_DEVICE = 101,
    NOT_READY = 600,
    DEVICES = 16
};

struct entries driver;
static struct entries private_driver;
static __typeof__(&cuGetProcAddress_v2) find;

static CUresult start_result;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static CUcontext primaries[DEVICES];
static __thread struct {
    int device;
    CUcontext seen; /* the driver's current context, as of our last call */
    bool foreign;   /* That context is the program's own, and not a primary one. */
    cudaError_t last_error;
} thread;

static bool is_set(const char *name, const char *value) {
    const char *setting = getenv(name);
    return setting && !strcmp(setting, value);
}

/* By now the driver has shut down, and says so. Later calls are refused without asking it. */
static void at_exit(void) {
    start_result = UNLOADING;
    for (int device = 0; device < DEVICES; device++)
        if (primaries[device])
            driver.cuDevicePrimaryCtxRelease(device);
}

static void start(void) {
    start_result = INSUFFICIENT_DRIVER;
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    find = library ? dlsym(library, "cuGetProcAddress_v2") : NULL;
    void *(*find_privately)(const char *) = library ? dlsym(library, "sim_private_lookup") : NULL;
    if (!find || !find_privately || find("cuGetProcAddress", (void **)&find, 12000, 0, NULL))
        return;
#define RESOLVE(name, suffix)                                                                      \
    find(#name, (void **)&driver.name, *#suffix ? 11000 : 7000, 0, NULL);                          \
    private_driver.name = find_privately(#name);
    ENTRIES(RESOLVE)
    if (is_set("SIM_RUNTIME", "bypass"))
        driver = private_driver;
    if (is_set("SIM_RUNTIME", "private_context")) {
        driver.cuDevicePrimaryCtxRetain = private_driver.cuDevicePrimaryCtxRetain;
        driver.cuDevicePrimaryCtxReset = private_driver.cuDevicePrimaryCtxReset;
    }
    if (is_set("SIM_EAGER_AT", "private"))
        driver.cuLibraryLoadData = private_driver.cuLibraryLoadData;
    atexit(at_exit);
    start_result = driver.cuInit(0);
}

cudaError_t rt_start(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
    return start_result;
}

void *rt_entry(const char *name, int version, cuuint64_t flags) {
    void *entry = NULL;
    if (rt_start() != INSUFFICIENT_DRIVER)
        find(name, &entry, version, flags, NULL);
    return entry;
}

static CUresult retain_primary(void) {
    CUcontext *primary = &primaries[thread.device];
    return *primary ? 0 : driver.cuDevicePrimaryCtxRetain(primary, thread.device);
}

/* The runtime works in whichever context the program has made current through the driver. */
static CUcontext follow_driver(void) {
    CUcontext current = NULL;
    private_driver.cuCtxGetCurrent(&current);
    if (current == thread.seen || is_set("SIM_RUNTIME", "own_device"))
        return current;
    thread.seen = current;
    thread.foreign = current && !private_driver.cuCtxGetDevice(&thread.device);
    unsigned flags;
    int active = 0;
    if (thread.foreign)
        private_driver.cuDevicePrimaryCtxGetState(thread.device, &flags, &active);
    if (active && !retain_primary())
        thread.foreign = current != primaries[thread.device];
    return current;
}

int rt_device(void) {
    pthread_mutex_lock(&lock);
    follow_driver();
    pthread_mutex_unlock(&lock);
    return thread.device;
}

cudaError_t rt_ready(void) {
    if (rt_start())
        return start_result;
    pthread_mutex_lock(&lock);
    if (is_set("SIM_EAGER_AT", "context"))
        rt_load_images();
    CUcontext current = follow_driver();
    CUresult result = thread.foreign ? 0 : retain_primary();
    if (!result && !thread.foreign && current != primaries[thread.device])
        result = driver.cuCtxSetCurrent(thread.seen = primaries[thread.device]);
    if (!result)
        rt_load_images();
    pthread_mutex_unlock(&lock);
    return result;
}

static cudaError_t choose(int device) {
    if (device < 0 || device >= DEVICES)
        return INVALID_DEVICE;
    private_driver.cuCtxGetCurrent(&thread.seen);
    thread.device = device;
    thread.foreign = false;
    return rt_ready();
}

static cudaError_t reset(void) {
    primaries[thread.device] = NULL;
    return driver.cuDevicePrimaryCtxReset(thread.device);
}

WITHOUT_CONTEXT(cudaSetDevice, (int device), choose(device))
WITHOUT_CONTEXT(cudaGetDevice, (int *device), (*device = rt_device(), 0))
FORWARD(cudaDeviceReset, (void), reset())

cudaError_t rt_note(cudaError_t result) {
    if (result != NOT_READY)
        thread.last_error = result;
    return result;
}

cudaError_t cudaPeekAtLastError(void) {
    return thread.last_error;
}

cudaError_t cudaGetLastError(void) {
    return __atomic_exchange_n(&thread.last_error, 0, __ATOMIC_RELAXED);
}
