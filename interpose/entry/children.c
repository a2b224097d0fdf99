/* Tells `run` how the program's children end.
 *
 * Only a parent learns the status of a process that runs no exit handler. That is how Go programs
 * and the workers of Python's multiprocessing end when all is well, and how any process ends that
 * is killed. Each function here returns just what the next definition returned. */
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/base.h"
#include "base/loader.h"
#include "process/notice.h"

#define FUNCTIONS(X) X(wait) X(waitpid) X(wait3) X(wait4) X(waitid) X(kill)

#define DECLARE(name) static __typeof__(name) *next_##name;
FUNCTIONS(DECLARE)

/* Programs call these in signal handlers, where the loader must not be entered. So they are looked
 * up at the start, or by a call from the constructor of a library that runs before this one. */
__attribute__((constructor)) static void find_next(void) {
    vt_dlsym_function *look_up = vt_libc_dlsym();
#define FIND(name) VT_STORE(next_##name, (__typeof__(name) *)look_up(RTLD_NEXT, #name));
    FUNCTIONS(FIND)
}

#define NEXT(name) (VT_LOAD(next_##name) ?: (find_next(), next_##name))

/* Finishes a call that put the status into `own`, because the caller may have wanted none. */
static pid_t waited(pid_t child, const int *own, int *status) {
    if (child <= 0)
        return child;
    if (WIFEXITED(*own) || WIFSIGNALED(*own))
        vt_notify((struct vt_notice){.type = VT_NOTICE_ENDED, .pid = child, .status = *own});
    if (status)
        *status = *own;
    return child;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved
VT_EXPORT pid_t wait(int *status) {
    int own = 0;
    return waited(NEXT(wait)(&own), &own, status);
}

VT_EXPORT pid_t waitpid(pid_t pid, int *status, int options) {
    int own = 0;
    return waited(NEXT(waitpid)(pid, &own, options), &own, status);
}

VT_EXPORT pid_t wait3(int *status, int options, struct rusage *usage) {
    int own = 0;
    return waited(NEXT(wait3)(&own, options, usage), &own, status);
}

VT_EXPORT pid_t wait4(pid_t pid, int *status, int options, struct rusage *usage) {
    int own = 0;
    return waited(NEXT(wait4)(pid, &own, options, usage), &own, status);
}

VT_EXPORT int waitid(idtype_t type, id_t id, siginfo_t *info, int options) {
    siginfo_t own = {0};
    siginfo_t *child = info ? info : &own;
    int result = NEXT(waitid)(type, id, child, options);
    if (result || !child->si_pid)
        return result;
    if (child->si_code == CLD_EXITED)
        (void)waited(child->si_pid, &(int){W_EXITCODE(child->si_status, 0)}, NULL);
    else if (child->si_code == CLD_KILLED || child->si_code == CLD_DUMPED)
        (void)waited(child->si_pid, &(int){W_EXITCODE(0, child->si_status)}, NULL);
    return result;
}

/* A pool of workers is closed by SIGTERM. Only the sender tells that from a kill by a stranger. */
VT_EXPORT int kill(pid_t pid, int number) {
    if (pid > 0 && number == SIGTERM)
        vt_notify((struct vt_notice){.type = VT_NOTICE_TERMINATED, .pid = pid});
    return NEXT(kill)(pid, number);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
