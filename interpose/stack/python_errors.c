/* A failure comes without the GIL, so the watch is set up in two steps: a pending call, which the
 * interpreter runs with the GIL when it next can, registers a function with `atexit`. That one
 * reads `sys.last_value`. Nothing here runs in a program that has not run out of memory. */
#include "stack/python_errors.h"

#include <string.h>

#include "base/base.h"
#include "ledger/pool_state.h"
#include "stack/python_build.h"

enum { OBJECT_TYPE = 8, TYPE_NAME = 24, METH_NOARGS = 4, MOST_LINKS = 16 };

/* Python 3.13 and 3.14 do not export the function that finds the exception. There, this is where a
 * thread's state has its stack of them, which has one more item for each running generator. */
enum { EXCEPTION_STACK = 120, PREVIOUS_ITEM = 8 };

#define PYTHON_API(X)                                                                              \
    X(int, Py_AddPendingCall, (int (*)(void *), void *))                                           \
    X(void *, PyImport_ImportModule, (const char *))                                               \
    X(void *, PyCFunction_NewEx, (void *, void *, void *))                                         \
    X(void *, PyObject_CallMethod, (void *, const char *, const char *, ...))                      \
    X(void *, PySys_GetObject, (const char *))                                                     \
    X(void *, PyException_GetCause, (void *))                                                      \
    X(void *, PyException_GetContext, (void *))                                                    \
    X(int, PyErr_GivenExceptionMatches, (void *, void *))                                          \
    X(void *, PyObject_Str, (void *))                                                              \
    X(const char *, PyUnicode_AsUTF8, (void *))                                                    \
    X(void *, Py_BuildValue, (const char *, ...))                                                  \
    X(void, PyErr_Clear, (void))                                                                   \
    X(void, Py_DecRef, (void *))

#define MEMBER(result, name, parameters) result(*name) parameters;
static struct { PYTHON_API(MEMBER) } api;
static void *const *base_exception;

bool vt_python_is_handling(void) {
    const struct vt_python *python = vt_python(vt_count_loads());
    const char *state =
        python && python->layout && !python->finalizing() ? python->thread_state() : NULL;
    const void *none = state ? vt_symbol(RTLD_DEFAULT, "_Py_NoneStruct") : NULL;
    if (!none)
        return false;
    const char *(*topmost)(const void *) = vt_symbol(RTLD_DEFAULT, "_PyErr_GetTopmostException");
    int minor = python->layout->minor;
    const char *item = topmost                      ? topmost(state)
                       : minor == 13 || minor == 14 ? VT_FIELD(char *, state, EXCEPTION_STACK)
                                                    : NULL;
    for (; item; item = topmost ? NULL : VT_FIELD(char *, item, PREVIOUS_ITEM))
        if (VT_FIELD(void *, item, 0) && VT_FIELD(void *, item, 0) != none)
            return true;
    return false;
}

static bool speaks_of_memory(const char *text) {
    static const char *const words[] = {"OutOfMemory",        "out of memory",     "OUT_OF_MEMORY",
                                        "RESOURCE_EXHAUSTED", "ResourceExhausted", "ALLOC_FAILED",
                                        "MemoryAllocation",   "MemoryError",       "bad_alloc",
                                        "failed to allocate"};
    for (size_t i = 0; text && i < VT_COUNT(words); i++)
        if (strcasestr(text, words[i]))
            return true;
    return false;
}

/* An error that was raised while a lack of memory was being handled follows from it. */
static bool is_lack_of_memory(void *error, int links) {
    if (!error || links == MOST_LINKS || !api.PyErr_GivenExceptionMatches(error, *base_exception))
        return false;
    void *text = api.PyObject_Str(error);
    bool found =
        (text && speaks_of_memory(api.PyUnicode_AsUTF8(text))) ||
        speaks_of_memory(VT_FIELD(char *, VT_FIELD(char *, error, OBJECT_TYPE), TYPE_NAME));
    api.Py_DecRef(text);
    api.PyErr_Clear();
    void *earlier = api.PyException_GetCause(error) ?: api.PyException_GetContext(error);
    found = found || is_lack_of_memory(earlier, links + 1);
    api.Py_DecRef(earlier);
    return found;
}

static void *at_end(void *self, void *unused) {
    (void)self, (void)unused;
    void *error = api.PySys_GetObject("last_value");
    uint32_t flag = is_lack_of_memory(error, 0) ? VT_OOM_UNCAUGHT : VT_OOM_OTHER_UNCAUGHT;
    if (error && vt_lock()) {
        vt_pool_state_flag(flag);
        vt_unlock();
    }
    return api.Py_BuildValue("");
}

static int register_at_end(void *unused) {
    (void)unused;
    static struct { /* PyMethodDef */
        const char *name;
        void *(*function)(void *, void *);
        int flags;
        const char *doc;
    } method = {"vramtrack", at_end, METH_NOARGS, NULL};
    void *module = api.PyImport_ImportModule("atexit");
    void *function = module ? api.PyCFunction_NewEx(&method, NULL, NULL) : NULL;
    if (function)
        api.Py_DecRef(api.PyObject_CallMethod(module, "register", "O", function));
    api.Py_DecRef(function);
    api.Py_DecRef(module);
    api.PyErr_Clear();
    return 0;
}

void vt_python_watch_ending(void) {
    static bool asked; /* a forked child inherits the function */
    const struct vt_python *python = vt_python(vt_count_loads());
    if (!python || !python->layout || python->finalizing() || !python->thread_state() ||
        __atomic_exchange_n(&asked, true, __ATOMIC_ACQ_REL))
        return;
    bool whole = (base_exception = vt_symbol(RTLD_DEFAULT, "PyExc_BaseException")) != NULL;
#define FIND(result, name, parameters) whole &= (api.name = vt_symbol(RTLD_DEFAULT, #name)) != NULL;
    PYTHON_API(FIND)
    if (whole)
        (void)api.Py_AddPendingCall(register_at_end, NULL);
}
