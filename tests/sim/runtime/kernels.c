/* Images, kernels and launches, including what the code that nvcc writes calls (see the toolkit's
 * crt/host_runtime.h). Kernels do nothing. */
#include <pthread.h>
#include <uthash.h>

#include "runtime.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

enum { INVALID_DEVICE_FUNCTION = 98, DEVICES = 16, IMAGES = 1 << 14 };

struct dim3 {
    unsigned x, y, z;
};

struct configuration {
    struct dim3 grid, block;
    size_t shared;
    cudaStream_t stream;
};

static struct image {
    const char *text;
    CUlibrary library;
} images[IMAGES];
static int registered, loaded;

/* A kernel is known by its stub in the host's code, which also serves as its cudaKernel_t. */
static struct kernel {
    const void *stub;
    struct image *image;
    const char *name;
    CUfunction functions[DEVICES];
    UT_hash_handle hh;
} * kernels;
static pthread_mutex_t kernels_lock = PTHREAD_MUTEX_INITIALIZER;

static __thread struct configuration configured;

static struct image *add_image(const char *text) {
    if (registered == IMAGES)
        abort();
    images[registered].text = text;
    return &images[__atomic_fetch_add(&registered, 1, __ATOMIC_RELEASE)];
}

void cudaSimRegister(const char *text) {
    add_image(text);
}

void rt_load_images(void) {
    for (; loaded < __atomic_load_n(&registered, __ATOMIC_ACQUIRE); loaded++) {
        struct image *image = &images[loaded];
        if (driver.cuLibraryLoadData(&image->library, image->text, NULL, NULL, 0, NULL, NULL, 0))
            return;
    }
}

static CUresult find_function(CUfunction *out, const struct image *image, const char *name) {
    CUkernel kernel;
    return driver.cuLibraryGetKernel(&kernel, image->library, name)
               ?: driver.cuKernelGetFunction(out, kernel);
}

static CUresult start(CUfunction function, CUstream stream) {
    return driver.cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, NULL, NULL);
}

static CUresult launch_by_name(const char *text, const char *name, CUstream stream) {
    const struct image *image = images;
    while (image->text != text)
        image++;
    CUfunction function;
    return find_function(&function, image, name) ?: start(function, stream);
}

FORWARD(cudaSimLaunch, (const char *image, const char *kernel), launch_by_name(image, kernel, NULL))
FORWARD(cudaSimLaunchOn, (const char *image, const char *kernel, cudaStream_t stream),
        launch_by_name(image, kernel, stream))

static struct kernel *kernel_of(const void *stub) {
    struct kernel *kernel;
    pthread_mutex_lock(&kernels_lock);
    HASH_FIND_PTR(kernels, &stub, kernel);
    pthread_mutex_unlock(&kernels_lock);
    return kernel;
}

/* What is no registered stub is taken for a kernel of the driver's. */
static CUresult function_of(CUfunction *out, const void *stub) {
    struct kernel *kernel = kernel_of(stub);
    *out = (CUfunction)stub;
    if (!kernel)
        return stub ? 0 : INVALID_DEVICE_FUNCTION;
    CUfunction *function = &kernel->functions[rt_device()];
    CUresult result = *function ? 0 : find_function(function, kernel->image, kernel->name);
    *out = *function;
    return result;
}

/* The start of cudaFuncAttributes, in the order of CUfunction_attribute but for the first four. */
struct attributes {
    size_t sizes[3];
    int max_threads, from_registers_on[6];
};

static CUresult describe(struct attributes *out, CUfunction function, const void *stub) {
    enum { WHOLE_SIZE = 144, MAX_THREADS = 0, REGISTERS = 4, PTX_VERSION };
    memset(out, 0, WHOLE_SIZE);
    for (int i = 0; i < 6; i++)
        DRIVER(cuFuncGetAttribute)(&out->from_registers_on[i], REGISTERS + i, function);
    const struct kernel *kernel = kernel_of(stub);
    int *version = &out->from_registers_on[PTX_VERSION - REGISTERS];
    if (kernel)
        *version = rt_architecture(kernel->image->text, *version);
    return DRIVER(cuFuncGetAttribute)(&out->max_threads, MAX_THREADS, function);
}

#define ON_KERNEL(name, parameters, call)                                                          \
    FORWARD(name, parameters, ({                                                                   \
                CUfunction function;                                                               \
                function_of(&function, stub) ?: (call);                                            \
            }))
#define LAUNCHES(name)                                                                             \
    ON_KERNEL(name,                                                                                \
              (const void *stub, struct dim3 grid, struct dim3 block, void **arguments,            \
               size_t shared, cudaStream_t stream),                                                \
              start(function, stream))

// NOLINTBEGIN(bugprone-reserved-identifier)
// clang-format off
LAUNCHES(cudaLaunchKernel)
LAUNCHES(cudaLaunchCooperativeKernel)
LAUNCHES(__cudaLaunchKernel)
ON_KERNEL(cudaLaunchKernelExC, (const struct configuration *how, const void *stub), start(function, how->stream))
ON_KERNEL(cudaFuncGetAttributes, (struct attributes *out, const void *stub), describe(out, function, stub))
ON_KERNEL(cudaFuncSetAttribute, (const void *stub, int attribute, int value), DRIVER(cuFuncSetAttribute)(function, attribute, value))
ON_KERNEL(cudaOccupancyMaxActiveBlocksPerMultiprocessor, (int *out, const void *stub, int block, size_t shared), DRIVER(cuOccupancyMaxActiveBlocksPerMultiprocessor)(out, function, block, shared))
ON_KERNEL(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, (int *out, const void *stub, int block, size_t shared), DRIVER(cuOccupancyMaxActiveBlocksPerMultiprocessor)(out, function, block, shared))
ON_KERNEL(cudaGetFuncBySymbol, (CUfunction *out, const void *stub), (*out = function, 0))

/* A device variable lives in its shadow on the host. */
FORWARD(cudaGetSymbolAddress, (const void **out, const void *symbol), (*out = symbol, 0))
FORWARD(cudaMemcpyToSymbol, (void), 0)
FORWARD(cudaMemcpyToSymbolAsync, (void), 0)
FORWARD(cudaMemcpyFromSymbol, (void *to, const char *symbol, size_t bytes, size_t offset), DRIVER(cuMemcpy)(to, symbol + offset, bytes))
// clang-format on

void *__cudaRegisterFatBinary(void *text) {
    return add_image(text);
}

void __cudaRegisterFatBinaryEnd(void) {
}

void __cudaUnregisterFatBinary(void) {
}

void __cudaInitModule(void) {
}

void __cudaRegisterVar(void) {
}

void __cudaRegisterFunction(struct image *image, const void *stub, const char *name) {
    struct kernel *kernel = calloc(1, sizeof *kernel);
    *kernel = (struct kernel){.stub = stub, .image = image, .name = name};
    pthread_mutex_lock(&kernels_lock);
    HASH_ADD_PTR(kernels, stub, kernel);
    pthread_mutex_unlock(&kernels_lock);
}

cudaError_t __cudaGetKernel(const void **out, const void *stub) {
    *out = stub;
    return 0;
}

unsigned __cudaPushCallConfiguration(struct dim3 grid, struct dim3 block, size_t shared,
                                     cudaStream_t stream) {
    configured = (struct configuration){grid, block, shared, stream};
    return 0;
}

cudaError_t __cudaPopCallConfiguration(struct dim3 *grid, struct dim3 *block, size_t *shared,
                                       cudaStream_t *stream) {
    *grid = configured.grid;
    *block = configured.block;
    *shared = configured.shared;
    *stream = configured.stream;
    return 0;
}
// NOLINTEND(bugprone-reserved-identifier)
