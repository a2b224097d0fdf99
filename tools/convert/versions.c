/* Versions come from the names of files: asking a library for its own could start it up. */
#include "convert/versions.h"

#include <glob.h>
#include <limits.h>

#include "base/text.h"
#include "frames/origin.h"
#include "report/model.h"

/* "13.0.0.19" for a link to libcublas.so.13.0.0.19, if that is still the file that was loaded. */
static const char *file_version(const char *path, bool unchanged) {
    const char *real = unchanged ? realpath(path, vt_keep(PATH_MAX)) : NULL;
    const char *version = strstr(vt_basename(vt_or(real, path)), ".so.");
    return version && !version[strspn(version, ".so0123456789")] ? version + strlen(".so.") : NULL;
}

/* Wheels have no such links, but a folder NAME-VERSION.dist-info beside the package. */
static bool add_package(json_t *libraries, const char *path) {
    const char *inside = vt_python_relative(path), *stem = vt_module_name(path);
    if (!inside)
        return false;
    const char *name = vt_format("%.*s", (int)strcspn(inside, "/"), inside);
    if (vt_equal(name, "nvidia") && vt_starts(stem, "lib"))
        name = vt_format("nvidia_%s*", vt_equal(stem, "libcudart") ? "cuda_runtime" : stem + 3);
    glob_t found;
    if (glob(vt_format("%.*s%s-*.dist-info", (int)(inside - path), path, name), 0, NULL, &found))
        return false;
    bool only = found.gl_pathc == 1;
    char *package = vt_format("%s", vt_basename(found.gl_pathv[0])),
         *version = strchr(package, '-');
    globfree(&found);
    *strrchr(package, '.') = 0;
    *version++ = 0;
    if (only)
        vt_set(libraries, vt_utf8(package), vt_json_text(version));
    return only;
}

static bool is_of_interest(const char *path) {
    const char *stem = vt_module_name(path);
    /* Parts such as libcudnn_ops have their library's version. */
    bool part = vt_starts(stem, "libcu") && (strchr(stem, '_') || vt_ends(stem, "Lt"));
    return !part && (vt_equal(stem, "libcudart") || !vt_equal(vt_library_name(path), stem));
}

void vt_convert_versions(struct vt_conversion *conversion) {
    json_t *libraries = json_object();
    const char *driver = NULL;
    VT_EACH_RECORD(conversion->ledger, module, VT_RECORD_MODULE, module) {
        const char *path = vt_ledger_text(conversion->ledger, module->path);
        bool is_driver = vt_starts(vt_basename(path), "libcuda.so");
        if (!is_driver && !is_of_interest(path))
            continue;
        bool unchanged = vt_symbols(path, module) != NULL;
        const char *version = file_version(path, unchanged);
        if (is_driver)
            driver = version && strcspn(version, ".") >= 3 ? version : driver; /* not ".so.1" */
        else if (!(unchanged && add_package(libraries, path)) && version)
            vt_set(libraries, vt_utf8(vt_module_name(path)), vt_json_text(version));
    }
    vt_set(conversion->process, KEY_driver, vt_json_text(driver));
    vt_set(conversion->process, KEY_libraries, libraries);
}
