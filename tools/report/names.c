#include "report/names.h"

#include <ctype.h>
#include <uthash.h>

#define HAVE_DECL_BASENAME 1
#include <demangle.h>

/* The length of the bracketed text that starts here, or of all the rest if it is never closed. */
static size_t bracketed(const char *text) {
    size_t length = 0;
    for (int depth = 0; text[length] && (!length || depth > 0); length++) {
        bool arrow = length && text[length] == '>' && text[length - 1] == '-';
        depth += (strchr("<([", text[length]) != NULL) - (strchr(">)]", text[length]) && !arrow);
    }
    return length;
}

static const char *without_brackets(const char *name) {
    char *plain = vt_keep(strlen(name) + 1), *end = plain;
    while (*name) {
        size_t kept = 1;
        if (vt_starts(name, "operator()") || vt_starts(name, "operator[]")) {
            kept = strlen("operator()");
        } else if (vt_starts(name, "operator")) {
            kept = strlen("operator") + strspn(name + strlen("operator"), "<>=-");
        } else if (strchr("<([", *name)) {
            name += bracketed(name);
            name += vt_starts(name, " const") ? strlen(" const") : 0;
            continue;
        }
        end = mempcpy(end, name, kept);
        name += kept;
    }
    while (end > plain && end[-1] == ' ')
        *--end = 0;
    return plain;
}

/* Namespaces that carry a version or hide a library's insides, and the hash that ends a Rust
 * symbol. */
static bool is_noise(const char *scope) {
    return !*scope || vt_equal(scope, "__cxx11") || vt_equal(scope, "__1") ||
           vt_equal(scope, "detail") || vt_starts(scope, "_RMM_") ||
           (vt_ends(scope, "_NS") && strpbrk(scope, "0123456789")) ||
           (*scope == 'h' && strlen(scope) == 17 && strspn(scope + 1, "0123456789abcdef") == 16);
}

static const char *without_noise(const char *name) {
    char *plain = vt_keep(strlen(name) + 1), *end = plain;
    bool in_lambda = false;
    for (char *scope = vt_format("%s", name), *next; scope; scope = next) {
        if ((next = strstr(scope, "::"))) {
            *next = 0;
            next += 2;
        }
        if (!is_noise(scope) && !(in_lambda && vt_equal(scope, "operator()")))
            end = stpcpy(end > plain ? stpcpy(end, "::") : end, scope);
        in_lambda = vt_starts(scope, "{lambda");
    }
    return plain;
}

/* Rust's "<Buffer<T> as Drop>::drop" is called after its type. */
static const char *without_trait(const char *name) {
    size_t length = bracketed(name);
    if (*name != '<' || length < 2)
        return name;
    const char *trait = memmem(name, length, " as ", strlen(" as "));
    return vt_format("%.*s%s", (int)(trait ? trait - name - 1 : (long)length - 2), name + 1,
                     name + length);
}

/* A procedure of a Fortran module, as gfortran, Intel's compilers and flang write it. */
static const char *fortran_name(const char *name) {
    static const struct {
        const char *before, *between, *after;
    } forms[] = {{"__", "_MOD_", ""}, {"", "_mp_", "_"}, {"_QM", "P", ""}};
    for (size_t i = 0; i < VT_COUNT(forms); i++) {
        if (!vt_starts(name, forms[i].before) || !vt_ends(name, forms[i].after))
            continue;
        const char *module = name + strlen(forms[i].before),
                   *end = strstr(module, forms[i].between);
        const char *procedure = end ? end + strlen(forms[i].between) : "";
        if (*procedure)
            return vt_format("%.*s::%.*s", (int)(end - module), module,
                             (int)(strlen(procedure) - strlen(forms[i].after)), procedure);
    }
    return vt_equal(name, "MAIN__") ? "MAIN" : NULL;
}

static const char *shortened(const char *function) {
    if (vt_ends(function, ".abi0")) /* Go's mark for its older way to pass arguments */
        function = vt_format("%.*s", (int)(strlen(function) - strlen(".abi0")), function);
    if (strstr(function, "_Cfunc_"))
        return vt_format("C.%s", strstr(function, "_Cfunc_") + strlen("_Cfunc_"));
    if (!strpbrk(function, ":<[")) /* Go puts a package's whole address before its name */
        return vt_or(fortran_name(function), vt_basename(function));
    if (*function == '<' && !vt_starts(function + bracketed(function), "::"))
        return function; /* no compiler wrote this */
    const char *name = without_noise(without_brackets(without_trait(function)));
    return *name ? name : function;
}

/* Stacks share most of their frames, and shortening them all was half of a large diff's time. */
const char *vt_readable(const char *function) {
    static struct known {
        char *function, *name;
        UT_hash_handle hh;
    } * table;
    struct known *known;
    HASH_FIND_STR(table, function, known);
    if (!known) {
        known = vt_checked(malloc(sizeof *known));
        known->function = vt_checked(strdup(function));
        known->name = vt_checked(strdup(shortened(function)));
        HASH_ADD_KEYPTR(hh, table, known->function, strlen(function), known);
    }
    return known->name;
}

const char *vt_readable_frame(const json_t *frame) {
    const char *name = vt_frame_name(frame);
    if (!vt_known(frame, KEY_function))
        return name;
    if (!vt_flag(frame, KEY_python))
        return vt_readable(name);
    /* torch.compile runs the rest of a function that it broke off as a function of its own. */
    while (vt_starts(name, "torch_dynamo_resume_in_") && strstr(name, "_at_")) {
        const char *end = strstr(name += strlen("torch_dynamo_resume_in_") - 1, "_at_");
        name = vt_format("%.*s", (int)VT_MAX(end ? end - name - 1 : 0, 0), name + 1);
    }
    return name;
}

const char *vt_unqualified(const char *readable) {
    for (const char *scope; (scope = strstr(readable, "::"));)
        readable = scope + 2;
    return readable;
}

bool vt_is_constructor(const char *readable) {
    const char *method = vt_unqualified(readable);
    return method != readable &&
           vt_equal(vt_unqualified(vt_format("%.*s", (int)(method - readable - 2), readable)),
                    method);
}

/* Each scope has its length before it, and the function has a serial number. */
const char *vt_cython_name(const char *function) {
    if (!vt_starts(function, "__pyx_pw_"))
        return NULL;
    const char *scope = NULL;
    char *name = (char *)function + strlen("__pyx_pw_");
    for (size_t length; (length = strtoul(name, &name, 10)) < strlen(name) && name[length] == '_' &&
                        isdigit((unsigned char)name[length + 1]);
         name += length + 1)
        scope = vt_format("%.*s", (int)length, name);
    bool of_class =
        vt_equal(name, "__call__") || vt_equal(name, "__new__") || vt_ends(name, "init__");
    return of_class ? scope : *name ? name : NULL;
}

const char *vt_stub_kernel(const char *function) {
    const char *name = function ? strstr(function, "__device_stub_") : NULL;
    if (!name)
        return NULL;
    name += strlen("__device_stub_");
    char *demangled = cplus_demangle_v3(name, DMGL_NO_OPTS);
    name = vt_readable(vt_format("%s", vt_or(demangled, name + (*name == '_'))));
    free(demangled);
    return name;
}
