/* CuPy's pool calls the memory hooks of the current thread, so one registered hook would miss all
 * other threads. The pool's module gets them through two function pointers that it imports from the
 * module of hooks. We repoint those just before it does, and add our hook to every answer.
 *
 * Everything here runs in a call from Python, on a thread that may use its C API. */
#include "base/image.h"
#include "base/loader.h"
#include "call/tensors.h"
#include "ledger/segments.h"
#include "route/lookups.h"

static struct vt_allocator cupy VT_ALLOCATOR = {.name = "cupy", .api = "MemoryPool.malloc"};

typedef struct python_object object;

struct method {
    const char *name;
    object *(*function)(object *self, object *const *values, ssize_t positional, object *names);
    int flags;
    const char *documentation;
};

enum { FAST_CALL_WITH_KEYWORDS = 0x82 };

// clang-format off
#define PYTHON_FUNCTIONS(X) \
    X(PyCapsule_GetPointer, void *, (object *, const char *)) \
    X(PyCapsule_SetPointer, int, (object *, void *)) \
    X(PyDict_GetItemString, object *, (object *, const char *)) \
    X(PyDict_New, object *, (void)) \
    X(PyDict_SetItemString, int, (object *, const char *, object *)) \
    X(PyDict_Update, int, (object *, object *)) \
    X(PyErr_Clear, void, (void)) \
    X(PyErr_GetExcInfo, void, (object **, object **, object **)) \
    X(PyErr_GivenExceptionMatches, int, (object *, object *)) \
    X(PyImport_ImportModule, object *, (const char *)) \
    X(PyLong_AsLongLong, long long, (object *)) \
    X(PyModule_AddFunctions, int, (object *, struct method *)) \
    X(PyModule_New, object *, (const char *)) \
    X(PyObject_GetAttrString, object *, (object *, const char *)) \
    X(PyTuple_GetItem, object *, (object *, ssize_t)) \
    X(PyTuple_Size, ssize_t, (object *)) \
    X(PyUnicode_AsUTF8, const char *, (object *)) \
    X(Py_DecRef, void, (object *)) \
    X(Py_IncRef, void, (object *))
// clang-format on

#define MEMBER(name, result, parameters) result(*name) parameters;
static struct {
    PYTHON_FUNCTIONS(MEMBER)
    object *none, **memory_error;
} python;

static bool find_python(void) {
    bool whole = (python.none = vt_symbol(RTLD_DEFAULT, "_Py_NoneStruct")) &&
                 (python.memory_error = vt_symbol(RTLD_DEFAULT, "PyExc_MemoryError"));
#define FIND(name, ...) whole &= (python.name = vt_symbol(RTLD_DEFAULT, #name)) != NULL;
    PYTHON_FUNCTIONS(FIND)
    return whole;
}

static object *new_reference(object *to) {
    python.Py_IncRef(to);
    return to;
}

/* A hook's keyword argument; -1 if it is absent or no number. */
static int64_t argument(object *const *values, object *names, const char *name) {
    for (ssize_t i = 0, count = names ? python.PyTuple_Size(names) : 0; i < count; i++)
        if (!strcmp(python.PyUnicode_AsUTF8(python.PyTuple_GetItem(names, i)), name)) {
            int64_t value = python.PyLong_AsLongLong(values[i]);
            if (value == -1)
                python.PyErr_Clear();
            return value;
        }
    return -1;
}

/* The pool calls its hooks from a `finally` clause, whatever the exception was. Its own exception
 * knows the pool's cap. */
static void book_failure(const struct vt_tensor *request) {
    object *type, *error, *traceback;
    python.PyErr_GetExcInfo(&type, &error, &traceback);
    if (python.PyErr_GivenExceptionMatches(type, *python.memory_error)) {
        object *cap = error ? python.PyObject_GetAttrString(error, "_limit") : NULL;
        int64_t limit = cap ? python.PyLong_AsLongLong(cap) : 0;
        python.PyErr_Clear();
        python.Py_DecRef(cap);
        if (vt_tensors_followed(request->ordinal))
            vt_pool_refusing(&cupy, request->ordinal, VT_MAX(limit, 0),
                             (struct vt_segment_owner){0});
        vt_tensor_failed(request);
    }
    python.Py_DecRef(type);
    python.Py_DecRef(error);
    python.Py_DecRef(traceback);
}

#define HOOK(name)                                                                                 \
    static object *name(                                                                           \
        object *self __attribute__((unused)), object *const *values __attribute__((unused)),       \
        ssize_t positional __attribute__((unused)), object *names __attribute__((unused)))

HOOK(do_nothing) {
    return new_reference(python.none);
}

HOOK(before_segment) {
    vt_at_work = (struct vt_at_work){.allocator = &cupy};
    return new_reference(python.none);
}

HOOK(after_segment) {
    vt_at_work = (struct vt_at_work){0};
    return new_reference(python.none);
}

HOOK(after_block) {
    vt_at_work = (struct vt_at_work){0}; /* A hook of the user's may have raised before ours. */
    int64_t address = argument(values + positional, names, "mem_ptr");
    int64_t ordinal = argument(values + positional, names, "device_id");
    struct vt_tensor block = {.allocator = &cupy,
                              .ordinal = (int)ordinal,
                              .address = (const void *)address,
                              .bytes = argument(values + positional, names, "mem_size")};
    if (address < 0 || ordinal < 0 || block.bytes < 0)
        vt_tensors_closed(&cupy, "this release gives its memory hooks other arguments");
    else if (address)
        (void)vt_tensor_add(&block);
    else if (block.bytes)
        book_failure(&block);
    return new_reference(python.none);
}

HOOK(before_free) {
    (void)vt_tensor_remove(&cupy, (const void *)argument(values + positional, names, "mem_ptr"));
    return new_reference(python.none);
}

static struct method methods[] = {
    {"alloc_preprocess", before_segment, FAST_CALL_WITH_KEYWORDS, NULL},
    {"alloc_postprocess", after_segment, FAST_CALL_WITH_KEYWORDS, NULL},
    {"malloc_preprocess", do_nothing, FAST_CALL_WITH_KEYWORDS, NULL},
    {"malloc_postprocess", after_block, FAST_CALL_WITH_KEYWORDS, NULL},
    {"free_preprocess", before_free, FAST_CALL_WITH_KEYWORDS, NULL},
    {"free_postprocess", do_nothing, FAST_CALL_WITH_KEYWORDS, NULL},
    {0}};

static int (*real_has_hooks)(int skip_dispatch);
static object *(*real_get_hooks)(int skip_dispatch);
static object *our_hooks; /* a dictionary of one */

static int has_hooks(int skip_dispatch) {
    (void)skip_dispatch;
    return 1;
}

/* The user's own dictionary is never changed. */
static object *get_hooks(int skip_dispatch) {
    int has_own = real_has_hooks(skip_dispatch);
    if (has_own <= 0)
        return has_own ? NULL : new_reference(our_hooks);
    object *own = real_get_hooks(skip_dispatch), *both = own ? python.PyDict_New() : NULL;
    bool joined =
        both && !python.PyDict_Update(both, own) && !python.PyDict_Update(both, our_hooks);
    python.Py_DecRef(own);
    if (!joined)
        python.Py_DecRef(both);
    return joined ? both : NULL;
}

/* A capsule's name is its function's C signature, so a release with another one is refused. What
 * this makes and imports is kept for good. */
static bool follow(void) {
    object *module = python.PyImport_ImportModule("cupy.cuda.memory_hook");
    object *capsules = module ? python.PyObject_GetAttrString(module, "__pyx_capi__") : NULL;
    object *has = capsules ? python.PyDict_GetItemString(capsules, "_has_memory_hooks") : NULL;
    object *get = has ? python.PyDict_GetItemString(capsules, "get_memory_hooks") : NULL, *hook;
    return get &&
           (real_has_hooks = python.PyCapsule_GetPointer(has, "int (int __pyx_skip_dispatch)")) &&
           (real_get_hooks =
                python.PyCapsule_GetPointer(get, "PyObject *(int __pyx_skip_dispatch)")) &&
           (hook = python.PyModule_New("vramtrack_hook")) &&
           !python.PyModule_AddFunctions(hook, methods) && (our_hooks = python.PyDict_New()) &&
           !python.PyDict_SetItemString(our_hooks, "vramtrack", hook) &&
           !python.PyCapsule_SetPointer(get, get_hooks) &&
           !python.PyCapsule_SetPointer(has, has_hooks);
}

static object *(*real_start)(void);

static object *start(void) {
    if (!follow()) {
        python.PyErr_Clear();
        vt_tensors_closed(&cupy, "this release has other memory hooks");
    }
    return real_start();
}

/* Python looks up this function to load any compiled module that is called "memory". */
static void *answer(void *handle, void *found) {
    (void)handle;
    if (!found || real_start || !strstr(vt_image_path(found), "/cupy/cuda/memory.") ||
        !find_python())
        return found;
    real_start = found;
    return start;
}

static const struct vt_lookup entry VT_LOOKUP = {"PyInit_memory", answer};
