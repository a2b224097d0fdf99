#include "command/child.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/files.h"
#include "vramtrack/options.h"

#define LIBRARY "libvramtrack.so"

const char *vt_find_library(void) {
    static const char *const places[] = {"../lib/", ""};
    char *self = realpath("/proc/self/exe", vt_keep(PATH_MAX));
    const char *folder = self ? dirname(self) : ".";
    for (size_t i = 0; i < VT_COUNT(places); i++) {
        const char *path =
            realpath(vt_format("%s/%s" LIBRARY, folder, places[i]), vt_keep(PATH_MAX));
        if (path)
            return path;
    }
    vt_error("cannot find " LIBRARY " in ../lib from the command, or beside it");
    return NULL;
}

const char *vt_new_run_id(void) {
    unsigned long long random = (unsigned long long)getpid();
    (void)!getrandom(&random, sizeof random, 0);
    return vt_format("%016llx", random);
}

bool vt_fits_preload(const char *path) {
    return !strpbrk(path, " :");
}

/* The output folder is the last choice, because the program might list it. */
static const char *make_folder(void) {
    const char *places[] = {getenv("TMPDIR"), "/tmp",
                            getenv(vt_option_row(VT_OPTION_DIR)->variable), "."};
    for (size_t i = 0; i < VT_COUNT(places); i++) {
        const char *made =
            places[i] && *places[i] ? mkdtemp(vt_format("%s/vramtrack.XXXXXX", places[i])) : NULL;
        if (made)
            return vt_or(realpath(made, vt_keep(PATH_MAX)), made);
    }
    vt_error("cannot make a folder for the ledgers: %s", strerror(errno));
    return NULL;
}

static bool set_environment(const struct vt_child *child, const char *library) {
    if (!vt_fits_preload(library)) {
        const char *alias = vt_format("%s/" LIBRARY, child->folder);
        if (!vt_fits_preload(alias) || symlink(library, alias))
            return vt_error("LD_PRELOAD cannot hold a path with a space or a colon: %s", library);
        library = alias;
    }
    const char *others = vt_or(getenv("LD_PRELOAD"), "");
    if (!strstr(others, LIBRARY))
        setenv("LD_PRELOAD", *others ? vt_format("%s:%s", library, others) : library, 1);
    setenv(VT_COLLECTOR_VARIABLE, child->folder, 1);
    return true;
}

/* A descriptor of ours must not take the place of a standard stream that is closed. The program
 * still finds it closed. */
static void fill_standard_streams(void) {
    int fd;
    do
        fd = open("/dev/null", O_RDWR | O_CLOEXEC);
    while (fd >= 0 && fd <= STDERR_FILENO);
    close(fd);
}

bool vt_child_run(struct vt_child *child, char *const *argv) {
    const char *library = vt_find_library(), *outer = getenv(VT_COLLECTOR_VARIABLE);
    fill_standard_streams();
    child->name = vt_basename(argv[0]);
    child->roster.outer = outer && *outer ? vt_format("%s", outer) : NULL;
    if (!library || !(child->folder = make_folder()) || !set_environment(child, library) ||
        !vt_roster_open(&child->roster, child->folder))
        return false;
    bool tried = vt_supervise(argv, child->kept_file, &child->roster, &child->outcome);
    vt_roster_close(&child->roster);
    return tried;
}

void vt_child_clean(const struct vt_child *child) {
    json_decref(child->outcome.survivors);
    if (!vt_is_folder(vt_or(child->folder, "")))
        return;
    if (child->keep) {
        vt_error("the ledgers are kept in %s", child->folder);
        return;
    }
    for (const char **path = vt_list_folder(child->folder, ""); path && *path; path++)
        unlink(*path);
    rmdir(child->folder);
}
