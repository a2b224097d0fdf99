#include "command/child.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "load/load.h"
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

bool vt_fits_preload(const char *path) {
    return !strpbrk(path, " :");
}

/* Not in the output folder: the program might list it. */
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

static sigset_t signals_to_pass(void) {
    static const int numbers[] = {SIGHUP,  SIGINT,  SIGQUIT,  SIGTERM, SIGUSR1,
                                  SIGUSR2, SIGALRM, SIGWINCH, SIGCHLD};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < VT_COUNT(numbers); i++)
        sigaddset(&set, numbers[i]);
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
        sigaddset(&set, number);
    return set;
}

/* The terminal signals the whole group, so the program has had those already. */
static void wait_passing_signals(struct vt_child *child, const sigset_t *set) {
    while (!waitpid(child->pid, &child->status, WNOHANG)) {
        siginfo_t info;
        int number = sigwaitinfo(set, &info);
        bool from_terminal =
            number > 0 && info.si_code == SI_KERNEL && !(number == SIGHUP && getsid(0) == getpid());
        if (number > 0 && number != SIGCHLD && !from_terminal && info.si_pid != child->pid)
            kill(child->pid, number);
    }
}

bool vt_child_run(struct vt_child *child, char *const *argv) {
    const char *library = vt_find_library();
    if (!library || !(child->folder = make_folder()))
        return false;
    int failure[2];
    if (!set_environment(child, library) || pipe2(failure, O_CLOEXEC))
        return false;

    /* They stay blocked afterwards: a second Ctrl-C must not cost the report. */
    sigset_t set = signals_to_pass(), before;
    sigprocmask(SIG_BLOCK, &set, &before);
    sighandler_t on_child = signal(SIGCHLD, SIG_DFL);
    if (!(child->pid = fork())) {
        signal(SIGCHLD, on_child);
        sigprocmask(SIG_SETMASK, &before, NULL);
        execvp(argv[0], argv);
        int error = errno;
        _exit(write(failure[1], &error, sizeof error) > 0 && error == ENOENT ? 127 : 126);
    }
    int error = errno;
    close(failure[1]);
    child->started = child->pid > 0 && read(failure[0], &error, sizeof error) <= 0;
    close(failure[0]);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    if (!child->started)
        vt_error("cannot run %s: %s", argv[0], strerror(error));
    if (child->pid > 0)
        wait_passing_signals(child, &set);
    return child->pid > 0;
}

json_t *vt_child_report(struct vt_child *child) {
    json_t *report = vt_report_new();
    for (const char **path = vt_list_folder(child->folder, ".ledger"); path && *path; path++)
        child->keep |= !vt_load(report, *path);
    return report;
}

void vt_child_clean(const struct vt_child *child) {
    if (!child->folder)
        return;
    if (child->keep) {
        vt_error("the ledgers are kept in %s", child->folder);
        return;
    }
    for (const char **path = vt_list_folder(child->folder, ""); path && *path; path++)
        unlink(*path);
    rmdir(child->folder);
}
