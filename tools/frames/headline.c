#include "frames/headline.h"

#include "frames/origin.h"

static const char *function_of(struct vt_stack stack, size_t i) {
    return stack.frames[i]->place.function;
}

/* A library that is linked into the program shows only by its entry point: every frame inside that
 * one is the library's. And nvcc wraps each launch in a host function with the kernel's name. */
static void find_linked_libraries(struct vt_stack stack, struct vt_origin *origins) {
    size_t done = 0;
    for (size_t i = 0; i < stack.count; i++) {
        const struct vt_frame *frame = stack.frames[i];
        if (origins[i].role != VT_USER)
            continue;
        bool kernel = i && vt_contains(function_of(stack, i - 1), "__device_stub_");
        if (frame->place.file && !kernel)
            break;
        struct vt_origin entry = kernel ? (struct vt_origin){VT_PLUMBING, NULL}
                                        : vt_origin_of_entry(frame->place.function);
        for (; entry.role != VT_USER && done <= i; done++)
            if (origins[done].role == VT_USER)
                origins[done] = entry;
    }
}

enum worth { NOTHING, FRAMEWORK_LINE, USER_FUNCTION, PACKAGE_LINE, USER_STRING, USER_LINE };

/* The few lines that pip puts in bin/ to start a package's command. */
static bool is_launcher(struct vt_stack stack, const struct vt_origin *origins, size_t i) {
    const char *file = stack.frames[i]->place.file, *name = vt_basename(file);
    return i && origins[i - 1].role != VT_USER && vt_equal(function_of(stack, i), "<module>") &&
           vt_ends(file, vt_format("/bin/%s", name)) && !vt_ends(name, ".py") &&
           stack.frames[i]->place.line < 16;
}

/* A line in a file says the most; code made from a string, such as "<string>", may be anyone's. */
static enum worth worth(struct vt_stack stack, const struct vt_origin *origins, size_t i) {
    const struct vt_frame *frame = stack.frames[i];
    if (origins[i].role != VT_USER)
        return !frame->python                  ? NOTHING
               : origins[i].role == VT_PACKAGE ? PACKAGE_LINE
                                               : FRAMEWORK_LINE;
    if (!frame->place.file)
        return USER_FUNCTION;
    if (frame->python && is_launcher(stack, origins, i))
        return FRAMEWORK_LINE;
    return *frame->place.file == '<' ? USER_STRING : USER_LINE;
}

static const char *identifier(const char *text) {
    return vt_format("%.*s", (int)strcspn(text, "<>(:, "), text);
}

/* "torch" for torch/__init__.py, and "torch.nn.init" for torch/nn/init.py. */
static const char *module_of(const char *file) {
    char *name = vt_format("%s", vt_or(vt_python_relative(file), vt_basename(file)));
    char *end = strstr(name, "/__init__.py");
    if (end || (end = strstr(name, ".py")))
        *end = 0;
    for (char *slash = name; (slash = strchr(slash, '/'));)
        *slash = '.';
    return name;
}

static bool is_decoration(const char *function) {
    return *function == '_' || *function == '<' || vt_contains(function, "wrap") ||
           vt_starts(function, "decorate") || vt_equal(function, "inner");
}

/* Methods that every class has say little without their module: "conv.forward", "adam.step". */
static bool needs_module(const char *function) {
    return vt_equal(function, "__init__") || vt_equal(function, "forward") ||
           vt_equal(function, "step");
}

static const char *last_part(const char *module) {
    return module + (strrchr(module, '.') ? strrchr(module, '.') + 1 - module : 0);
}

/* What a Python line called: the first public Python function, or else PyTorch's operator. */
static const char *python_entry(struct vt_stack stack, size_t caller) {
    for (size_t i = caller; i--;) {
        const struct vt_frame *frame = stack.frames[i];
        const char *function = vt_or(frame->place.function, "_");
        const char *file = vt_or(frame->place.file, "<");
        if (frame->python && (*file == '<' || vt_ends(file, "/nn/modules/container.py")))
            continue;
        if (frame->python && vt_equal(function, "<module>"))
            return vt_format("import %s", module_of(file));
        if (frame->python && needs_module(function))
            return vt_format("%s.%s", last_part(module_of(file)), function);
        if (frame->python && !is_decoration(function))
            return function;
        static const char *const marks[] = {"THPVariable_", "at::_ops::"};
        for (size_t m = 0; m < VT_COUNT(marks); m++)
            if (strstr(function, marks[m]))
                return identifier(strstr(function, marks[m]) + strlen(marks[m]));
        if (!frame->python && vt_origin_of_entry(function).role != VT_USER)
            return identifier(function);
    }
    return NULL;
}

static const char *native_entry(struct vt_stack stack, size_t caller) {
    const char *function = caller ? function_of(stack, caller - 1) : NULL;
    if (!function || vt_starts(vt_basename(stack.frames[caller - 1]->module), "libcuda."))
        return NULL;
    const char *bare = vt_format("%.*s", (int)strcspn(function, "<"), function);
    return vt_ends(bare, "_v2") ? vt_format("%.*s", (int)strlen(bare) - 3, bare) : bare;
}

static void find_backward(struct vt_stack stack, struct vt_headline *headline) {
    for (size_t i = 0; i < stack.count; i++) {
        const char *function = function_of(stack, i);
        headline->backward |= vt_starts(function, "torch::autograd::Engine::thread_");
        if (!vt_starts(function, "torch::autograd::") || !vt_ends(function, "::apply"))
            continue;
        const char *node = function + strlen("torch::autograd::");
        headline->entry =
            identifier(node + (vt_starts(node, "generated::") ? strlen("generated::") : 0));
    }
}

struct vt_headline vt_headline(struct vt_stack stack) {
    struct vt_headline headline = {0};
    struct vt_origin *origins = vt_checked(calloc(stack.count + 1, sizeof *origins));
    for (size_t i = 0; i < stack.count; i++)
        origins[i] = vt_origin_of(stack.frames[i]);
    find_linked_libraries(stack, origins);

    size_t actor = 0, best = 0;
    while (actor < stack.count && origins[actor].role == VT_PLUMBING)
        actor++;
    headline.owner = origins[actor].name;
    enum worth most = NOTHING;
    for (size_t i = 0; i < stack.count && most < USER_LINE; i++) {
        enum worth next = worth(stack, origins, i);
        if (next > most) {
            most = next;
            best = i;
        }
    }
    if (stack.flags & VT_STACK_NO_PYTHON_THREAD)
        find_backward(stack, &headline);
    if (most && !(headline.backward && most < USER_LINE)) {
        headline.frame = stack.frames[best];
        headline.entry =
            headline.frame->python ? python_entry(stack, best) : native_entry(stack, best);
    }
    free(origins);
    return headline;
}
