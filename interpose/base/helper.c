/* A process that has called exec always signals its parent when it ends, and the program's wait()
 * could reap it. So the command is the child of a go-between that never calls exec: a clone with no
 * exit signal, which shares our memory while the calling thread sleeps. */
#include "base/helper.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/base.h"
#include "base/say.h"
#include "base/settings.h"

enum { STACK = 64 << 10, SECONDS = 120, NOT_RUN = 126 };

/* No preload, and no debuginfod server. It needs the last two to keep them out of what it prints.
 */
static const char *const passed_on[] = {"LD_LIBRARY_PATH=", "HOME=", "USER="};

struct job {
    const char **arguments;
    char *environment[VT_COUNT(passed_on) + 1];
    char *output;
    size_t size;
    bool has_stderr;
    int pipe[2];
    char path[VT_BESIDE_SIZE];
    _Alignas(16) char stacks[2][STACK];
};

static bool find_command(char path[VT_BESIDE_SIZE]) {
    return vt_beside_library("../bin/vramtrack", path) ||
           (vt_beside_library("vramtrack", path) && !access(path, X_OK));
}

static void reset_signal(int number) {
    sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
}

/* The command unblocks signals itself: before exec, the program's handlers must not run here. */
static int start_command(void *argument) {
    struct job *job = argument;
    dup2(job->pipe[1], STDOUT_FILENO);
    if (!job->has_stderr)
        dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
    reset_signal(SIGALRM);
    alarm(SECONDS);
    syscall(SYS_execve, job->path, job->arguments, job->environment);
    return NOT_RUN;
}

static int go_between(void *argument) {
    struct job *job = argument;
    reset_signal(SIGCHLD);
    /* This process has its own descriptors. The program may have used them all up, so it closes
     * some; filling 0 to 2 keeps the pipe off those. */
    for (int fd = STDERR_FILENO + 1; fd < 64; fd++)
        close(fd);
    for (int fd = 0; fd >= 0 && fd <= STDERR_FILENO;)
        fd = open("/dev/null", O_RDWR);
    if (pipe2(job->pipe, O_CLOEXEC))
        return NOT_RUN;
    int child = clone(start_command, job->stacks[1] + STACK, CLONE_VM | CLONE_VFORK | SIGCHLD, job);
    close(job->pipe[1]);
    if (child < 0)
        return NOT_RUN;
    char rest[256];
    size_t used = 0;
    for (ssize_t got = 1; got > 0;) {
        bool room = used + 1 < job->size;
        got = read(job->pipe[0], room ? job->output + used : rest,
                   room ? job->size - 1 - used : sizeof rest);
        used += room && got > 0 ? (size_t)got : 0;
    }
    if (job->size)
        job->output[used] = 0;
    int status;
    return waitpid(child, &status, 0) == child && WIFEXITED(status) ? WEXITSTATUS(status) : NOT_RUN;
}

int vt_helper(const char **arguments, char *output, size_t size) {
    struct job *job = calloc(1, sizeof *job);
    if (!job)
        return -1;
    int status = -1;
    if (find_command(job->path)) {
        arguments[0] = job->path;
        job->arguments = arguments;
        job->output = output;
        job->size = size;
        job->has_stderr = vt_stderr_usable();
        for (size_t i = 0, count = 0; i < VT_COUNT(passed_on); i++) {
            char **entry = environ;
            while (entry && *entry && strncmp(*entry, passed_on[i], strlen(passed_on[i])) != 0)
                entry++;
            if (entry && *entry)
                job->environment[count++] = *entry;
        }

        sigset_t all, before;
        int cancel;
        sigfillset(&all);
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel);
        pthread_sigmask(SIG_SETMASK, &all, &before);
        int child = clone(go_between, job->stacks[0] + STACK, CLONE_VM | CLONE_VFORK, job);
        int end;
        if (child > 0 && waitpid(child, &end, __WALL) == child && WIFEXITED(end) &&
            WEXITSTATUS(end) < NOT_RUN)
            status = WEXITSTATUS(end);
        pthread_sigmask(SIG_SETMASK, &before, NULL);
        pthread_setcancelstate(cancel, NULL);
    }
    free(job);
    return status;
}
