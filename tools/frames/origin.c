#include "frames/origin.h"

#include <ctype.h>

struct known {
    const char *prefix;
    const char *name; /* NULL: plumbing */
};

// clang-format off
static const struct known modules[] = {
    {"libcuda.", NULL}, {"libcudart", NULL}, {"libnvidia-", NULL}, {"libcupti", NULL},
    {"libc.", NULL}, {"libc-", NULL}, {"libpthread", NULL}, {"libdl", NULL}, {"ld-linux", NULL},
    {"libstdc++", NULL}, {"libc++", NULL}, {"libgcc", NULL}, {"libgomp", NULL}, {"libomp", NULL},
    {"libiomp", NULL}, {"libasan", NULL}, {"libffi", NULL}, {"_cffi_backend", NULL},
    {"libpython", NULL},
    {"libcublas", "cuBLAS"}, {"libcudnn", "cuDNN"}, {"libcufft", "cuFFT"},
    {"libcusolver", "cuSOLVER"}, {"libcusparse", "cuSPARSE"}, {"libcurand", "cuRAND"},
    {"libcutensor", "cuTENSOR"}, {"libnccl", "NCCL"}, {"libnvshmem", "NVSHMEM"},
    {"libnvinfer", "TensorRT"}, {"libnpp", "NPP"}, {"librmm", "RMM"},
    {"libtorch", "PyTorch"}, {"libc10", "PyTorch"}, {"libcaffe2", "PyTorch"},
    {"libtensorflow", "TensorFlow"}, {"_pywrap_tensorflow", "TensorFlow"},
    {"xla_cuda_plugin", "XLA"}, {"xla_extension", "XLA"}, {"libjax", "XLA"}, {"pjrt_", "XLA"},
    {"libonnxruntime", "ONNX Runtime"}, {"libmpi", "MPI"}, {"libuct", "UCX"}, {"libucp", "UCX"},
};

static const struct known packages[] = {
    {"cuda/", NULL}, {"cffi/", NULL}, {"pycuda/", NULL}, {"nvtx/", NULL},
    {"torch/", "PyTorch"}, {"numba/", "Numba"}, {"numba_cuda/", "Numba"}, {"cupy/", "CuPy"},
    {"cupy_backends/", "CuPy"}, {"triton/", "Triton"}, {"jax/", "XLA"}, {"jaxlib/", "XLA"},
    {"jax_plugins/", "XLA"}, {"tensorflow/", "TensorFlow"}, {"rmm/", "RMM"},
};

/* Parts of the paths of code that is not in site-packages, and still not the user's. */
static const struct known generated[] = {
    {"<eval_with_key>", "PyTorch"}, {"/.triton/", "Triton"},
    {"/vramtrack/_process.py", NULL},
};

/* Followed by a capital letter. */
static const struct known entries[] = {
    {"cuda", NULL}, {"__cuda", NULL}, {"cublas", "cuBLAS"}, {"cudnn", "cuDNN"}, {"cufft", "cuFFT"},
    {"cusolver", "cuSOLVER"}, {"cusparse", "cuSPARSE"}, {"curand", "cuRAND"}, {"nccl", "NCCL"},
};

/* Source that a compiler or a toolkit puts into the user's own binary. */
static const char *const foreign_sources[] = {
    "/usr/include/", "/include/c++/", "/cuda_runtime", "/include/crt/", "/include/cuda/",
    "/include/cccl/", "/include/thrust/", "/include/cub/", "/site-packages/", ".stub.c",
    "/include/vramtrack.h",
};

static const char *const foreign_functions[] = {
    "libcudart_static_", "cudart::", "__device_stub__", "__wrapper__device_stub_", "std::", "thrust::",
    "cub::",
};

static const char *const system_folders[] = {"/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/", "/usr/local/cuda"};
// clang-format on

static const struct known *look_up(const struct known *table, size_t count, const char *text) {
    for (size_t i = 0; i < count; i++)
        if (vt_starts(text, table[i].prefix))
            return &table[i];
    return NULL;
}

static bool any(const char *const *list, size_t count, bool (*test)(const char *, const char *),
                const char *text) {
    while (count && !test(text, list[count - 1]))
        count--;
    return count > 0;
}

static struct vt_origin origin_of(const struct known *known) {
    return (struct vt_origin){known->name ? VT_LIBRARY : VT_PLUMBING, known->name};
}

const char *vt_module_name(const char *path) {
    const char *name = vt_basename(path), *end = strstr(name, ".cpython-");
    if (!end)
        end = strstr(name, ".so");
    return end && end > name ? vt_format("%.*s", (int)(end - name), name) : name;
}

const char *vt_library_name(const char *path) {
    const struct known *known = look_up(modules, VT_COUNT(modules), vt_basename(path));
    return known && known->name ? known->name : vt_module_name(path);
}

static const char *in_packages(const char *path) {
    const char *at = strstr(path, "/site-packages/");
    if (!at)
        at = strstr(path, "/dist-packages/");
    return at ? at + strlen("/site-packages/") : NULL;
}

const char *vt_python_relative(const char *path) {
    if (in_packages(path))
        return in_packages(path);
    const char *at = strstr(path, "/lib/python3.");
    if (!at)
        at = strstr(path, "/lib64/python3.");
    at = at ? strchr(strstr(at, "python3."), '/') : NULL;
    return at ? at + 1 : NULL;
}

/* For a path that lies in Python's own folders. */
static struct vt_origin origin_in_python(const char *path) {
    const char *package = in_packages(path);
    if (!package)
        return (struct vt_origin){VT_PLUMBING, NULL};
    const struct known *known = look_up(packages, VT_COUNT(packages), package);
    if (known)
        return origin_of(known);
    return (struct vt_origin){VT_PACKAGE, vt_format("%.*s", (int)strcspn(package, "/."), package)};
}

struct vt_origin vt_origin_of_entry(const char *function) {
    const struct known *known = look_up(entries, VT_COUNT(entries), function);
    if (known && isupper((unsigned char)function[strlen(known->prefix)]))
        return origin_of(known);
    return (struct vt_origin){VT_USER, NULL};
}

struct vt_origin vt_origin_of(const struct vt_frame *frame) {
    const struct vt_origin plumbing = {VT_PLUMBING, NULL};
    if (frame->origin)
        return *frame->origin;
    const char *path = frame->python ? frame->place.file : frame->module;
    if (!path || (frame->module_flags & VT_MODULE_INTERPRETER) || vt_starts(path, "<frozen "))
        return plumbing;
    bool program = frame->module_flags & VT_MODULE_PROGRAM;
    const struct known *known = look_up(modules, VT_COUNT(modules), vt_basename(path));
    if (known && !frame->python && !program)
        return origin_of(known);
    if (vt_contains(path, "/torchinductor_") && strlen(vt_basename(path)) > 50) /* a hash */
        return (struct vt_origin){VT_LIBRARY, "PyTorch"};
    for (size_t i = 0; i < VT_COUNT(generated) && !program; i++)
        if (vt_contains(path, generated[i].prefix))
            return origin_of(&generated[i]);
    if (vt_python_relative(path) && !program)
        return origin_in_python(path);
    if (frame->python)
        return (struct vt_origin){VT_USER, NULL};
    if (!program &&
        (frame->beside_python || any(system_folders, VT_COUNT(system_folders), vt_starts, path)))
        return (struct vt_origin){VT_LIBRARY, vt_module_name(path)};
    if (any(foreign_sources, VT_COUNT(foreign_sources), vt_contains, frame->place.file) ||
        any(foreign_functions, VT_COUNT(foreign_functions), vt_starts, frame->place.function) ||
        vt_equal(frame->place.function, "_start"))
        return plumbing;
    return (struct vt_origin){VT_USER, program ? NULL : vt_module_name(path)};
}
