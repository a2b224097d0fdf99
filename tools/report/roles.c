#include "report/roles.h"

#include <fnmatch.h>
#include <utlist.h>

#include "report/names.h"

static struct pattern {
    const char *glob;
    bool mine;
    struct pattern *next;
} * patterns;

static void add_pattern(const char *glob, bool mine) {
    struct pattern *pattern = vt_checked(malloc(sizeof *pattern));
    *pattern = (struct pattern){.glob = glob, .mine = mine};
    LL_APPEND(patterns, pattern);
}

void vt_place_skip(const char *pattern) {
    add_pattern(pattern, false);
}

void vt_place_mine(const char *pattern) {
    add_pattern(pattern, true);
}

/* "pkg.sub.model" for pkg/sub/model.py. */
static const char *dotted(const char *file) {
    char *name = vt_format("%.*s", (int)(strlen(file) - (vt_ends(file, ".py") ? 3 : 0)), file);
    for (char *slash = name; (slash = strchr(slash, '/'));)
        *slash = '.';
    return name;
}

/* A glob that matches a folder, a package, a namespace or a class matches all that is in it. */
static bool matches(const char *glob, const json_t *frame) {
    struct vt_kept mark = vt_keep_mark();
    const char *file = vt_or(vt_string(frame, KEY_file), ""), *name = vt_readable_frame(frame);
    const char *texts[] = {name,
                           vt_unqualified(name),
                           vt_string(frame, KEY_function),
                           file,
                           vt_basename(file),
                           vt_flag(frame, KEY_python) ? dotted(file) : NULL,
                           vt_string(frame, KEY_module),
                           vt_string(frame, KEY_library)};
    const char *inside = vt_format("%s[./:]*", glob);
    bool found = false;
    for (size_t i = 0; i < VT_COUNT(texts) && !found; i++)
        found = texts[i] && *texts[i] &&
                (!strcmp(glob, texts[i]) || !fnmatch(glob, texts[i], 0) ||
                 !fnmatch(inside, texts[i], 0));
    vt_keep_release(mark);
    return found;
}

static bool is_named(const json_t *frame, bool mine) {
    const struct pattern *pattern;
    LL_FOREACH(patterns, pattern)
        if (pattern->mine == mine && matches(pattern->glob, frame))
            return true;
    return false;
}

bool vt_frame_is_skipped(const json_t *frame) {
    return is_named(frame, false);
}

bool vt_frame_is_mine(const json_t *frame) {
    return is_named(frame, true);
}

static bool matches_in(const char *glob, const json_t *report) {
    VT_EACH(process, report, KEY_processes)
        VT_EACH(frame, process, KEY_frames)
            if (matches(glob, frame))
                return true;
    return false;
}

const char *vt_unmatched_pattern(const json_t *report, const json_t *other_report) {
    const struct pattern *pattern;
    LL_FOREACH(patterns, pattern)
        if (!matches_in(pattern->glob, report) && !matches_in(pattern->glob, other_report))
            return pattern->glob;
    return NULL;
}

const char *vt_frame_compiler(const json_t *frame) {
    static const struct {
        const char *path, *title;
    } compilers[] = {
        {"torch/_dynamo/eval_frame.py", "torch.compile"},
        {"torch/_inductor/", "torch.compile"},
        {"torch/_functorch/_aot_autograd/", "torch.compile"},
        {"<eval_with_key>", "torch.fx"},
        {"jax/_src/pjit.py", "jit"},
        {"tensorflow/python/eager/polymorphic_function/", "tf.function"},
    };
    const char *file = vt_or(vt_string(frame, KEY_file), ""), *name = vt_basename(file);
    /* PyTorch also enters eval_frame.py to keep its compiler out, as optimizers do. */
    if (!vt_flag(frame, KEY_python) || vt_is(frame, KEY_function, "_fn"))
        return NULL;
    for (size_t i = 0; i < VT_COUNT(compilers); i++)
        if (vt_starts(file, compilers[i].path))
            return compilers[i].title;
    /* Inductor names a file after a digest of 52 letters and digits, in a folder of any name. */
    size_t digest = strspn(name, "abcdefghijklmnopqrstuvwxyz234567");
    return digest == 52 && vt_equal(name + digest, ".py") ? compilers[0].title : NULL;
}

const char *vt_frame_binding(const json_t *frame) {
    const char *file = vt_string(frame, KEY_file);
    if (vt_is(frame, KEY_library, "cuda.core") || vt_starts(file, "cuda/core/"))
        return "cuda.core";
    return vt_is(frame, KEY_library, "PyCUDA") || vt_starts(file, "pycuda/") ? "PyCUDA" : NULL;
}

/* The libraries that frames/origin.c knows have a title, such as "PyTorch" or "cuBLAS". Any other
 * is called after its folder or its file. */
static bool is_framework(const json_t *frame) {
    const char *library = vt_string(frame, KEY_library);
    if (vt_flag(frame, KEY_python))
        return !vt_starts(vt_string(frame, KEY_file), library) || vt_equal(library, "keras");
    return strpbrk(library, "ABCDEFGHIJKLMNOPQRSTUVWXYZ.") && !vt_starts(library, "lib");
}

/* The standard libraries of Rust and Go are linked into the program, and so is the code that cgo
 * writes. */
static bool is_language_runtime(const json_t *frame) {
    static const char *const prefixes[] = {"core::", "alloc::", "std::", "runtime.", "__rust_"};
    const char *name = vt_string(frame, KEY_name);
    for (size_t i = 0; name && i < VT_COUNT(prefixes); i++)
        if (vt_starts(name + (*name == '<'), prefixes[i]))
            return true;
    return vt_contains(vt_frame_name(frame), "_Cfunc_");
}

enum vt_frame_role vt_frame_role(const json_t *frame) {
    if (vt_frame_is_mine(frame))
        return VT_ROLE_OWN;
    if (vt_frame_compiler(frame) || vt_is(frame, KEY_library, "system") ||
        is_language_runtime(frame))
        return VT_ROLE_HIDDEN;
    if (!vt_known(frame, KEY_library))
        return VT_ROLE_OWN;
    if (is_framework(frame))
        return vt_flag(frame, KEY_python) ? VT_ROLE_FRAMEWORK : VT_ROLE_HIDDEN;
    return vt_known(frame, KEY_function) ? VT_ROLE_PACKAGE : VT_ROLE_HIDDEN;
}

bool vt_frame_is_decoration(const json_t *frame) {
    const char *function = vt_or(vt_string(frame, KEY_function), "");
    const char *file = vt_or(vt_string(frame, KEY_file), "<");
    if (!vt_flag(frame, KEY_python))
        return false;
    return *file == '<' || vt_contains(file, "/traceback_util") ||
           vt_ends(file, "/nn/modules/container.py") || vt_contains(function, "wrap") ||
           vt_starts(function, "decorate") || vt_equal(function, "inner") ||
           vt_equal(function, "__call__") || (*function == '<' && !vt_equal(function, "<module>"));
}
