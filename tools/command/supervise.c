#include "command/supervise.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/proc.h"
#include "command/relay.h"

/* How long processes get to end after the program has. Helpers that use no GPU get longer, because
 * PyTorch's torch_shm_manager stays for two seconds. */
enum { GRACE_MS = 1000, HELPERS_GRACE_MS = 3000, LOOK_MS = 100 };

struct supervisor {
    struct vt_outcome *outcome;
    struct vt_roster *roster;
    struct vt_relay relay;
    int signals;       /* readable while a signal is pending */
    json_t *inherited; /* the pids of children that we had before, such as a shell's >(tee log) */
    bool ended;
};

/* Runs in the forked child. It waits until the witness of relay.c is there, and sends back the
 * error if the program cannot be started. */
static _Noreturn void become_program(char *const *command, int socket, const sigset_t *mask) {
    char go;
    prctl(PR_SET_PDEATHSIG, SIGKILL); /* the one way to pass SIGKILL on */
    if (read(socket, &go, 1) != 1)
        _exit(126);
    sigprocmask(SIG_SETMASK, mask, NULL);
    execvp(command[0], command);
    int error = errno;
    _exit(write(socket, &error, sizeof error) > 0 && error == ENOENT ? 127 : 126);
}

static bool is_file(int fd, const char *path) {
    struct stat opened, named;
    return path && !fstat(fd, &opened) && !stat(path, &named) && opened.st_dev == named.st_dev &&
           opened.st_ino == named.st_ino;
}

/* The other end of a pipe must see it close when the program closes it. Our own descriptors are
 * told from inherited ones by their flag close-on-exec. */
static void let_go_of_inherited(const char *kept) {
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    DIR *all = opendir("/proc/self/fd");
    for (const struct dirent *entry; all && (entry = readdir(all));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (*entry->d_name != '.' && fd != STDERR_FILENO && !fcntl(fd, F_GETFD) &&
            !is_file(fd, kept))
            dup2(null, fd);
    }
    if (all)
        closedir(all);
    close(null);
}

static bool start(struct supervisor *self, char *const *command, const char *kept) {
    struct vt_outcome *outcome = self->outcome;
    sigset_t all, before;
    int ends[2];
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    sighandler_t on_child = signal(SIGCHLD, SIG_DFL);
    if ((self->signals = signalfd(-1, &all, SFD_CLOEXEC)) < 0 ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) || (outcome->pid = fork()) < 0)
        return vt_error("cannot run %s: %s", command[0], strerror(errno));
    if (!outcome->pid) {
        close(ends[0]);
        signal(SIGCHLD, on_child);
        become_program(command, ends[1], &before);
    }
    close(ends[1]);
    let_go_of_inherited(kept);
    self->relay = vt_relay_start(outcome->pid, command);
    int error;
    outcome->started = write(ends[0], "", 1) != 1 || read(ends[0], &error, sizeof error) <= 0;
    close(ends[0]);
    if (!outcome->started)
        vt_error("cannot run %s: %s", command[0], strerror(error));
    return true;
}

/* Returns false if we have no child left. */
static bool reap(struct supervisor *self) {
    int status;
    pid_t pid;
    while ((pid = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0) {
        bool is_program = pid == self->outcome->pid && !self->ended;
        if (WIFSTOPPED(status)) {
            if (is_program)
                vt_relay_stop(&self->relay, WSTOPSIG(status));
            continue;
        }
        vt_roster_ended(self->roster, pid, status);
        if (pid == self->relay.witness)
            self->relay.witness = 0;
        if (is_program) {
            self->outcome->status = status;
            self->ended = true;
        }
    }
    return !pid;
}

/* Waits for a notice or a signal, and returns true if it has taken a signal. */
static bool next_signal(struct supervisor *self, int milliseconds, siginfo_t *signal) {
    struct pollfd sources[] = {{.fd = self->signals, .events = POLLIN},
                               {.fd = self->roster->socket, .events = POLLIN}};
    sigset_t all;
    sigfillset(&all);
    (void)poll(sources, VT_COUNT(sources), milliseconds);
    vt_roster_read(self->roster);
    return sigtimedwait(&all, signal, &(struct timespec){0}) > 0;
}

static bool asks_to_stop(const siginfo_t *signal) {
    return signal->si_signo == SIGTERM || signal->si_signo == SIGINT;
}

static void wait_for_program(struct supervisor *self) {
    for (siginfo_t signal; reap(self) && !self->ended;) {
        if (!next_signal(self, -1, &signal))
            continue;
        if (asks_to_stop(&signal))
            self->outcome->stop_signal = signal.si_signo;
        vt_relay_signal(&self->relay, &signal);
    }
    /* The program may have answered a signal to the group before we came to ours. */
    sigset_t pending;
    sigpending(&pending);
    if (sigismember(&pending, SIGINT))
        self->outcome->stop_signal = SIGINT;
    if (sigismember(&pending, SIGTERM))
        self->outcome->stop_signal = SIGTERM;
}

static void add_inherited(void *context, struct vt_proc child) {
    json_array_append_new(context, json_integer(child.pid));
}

static void add_survivor(void *context, struct vt_proc child) {
    const struct supervisor *self = context;
    for (size_t i = 0; i < json_array_size(self->inherited); i++)
        if (json_integer_value(json_array_get(self->inherited, i)) == child.pid)
            return;
    child.name[strcspn(child.name, " ")] = 0; /* a process may put its arguments into its name */
    json_array_append_new(
        self->outcome->survivors,
        json_pack("{si so}", KEY_pid, child.pid, KEY_program, vt_json_text(child.name)));
}

/* We adopt every orphan, so a process of the job runs exactly as long as we have a child of it. */
static bool find_survivors(struct supervisor *self) {
    json_t *survivors = self->outcome->survivors;
    json_array_clear(survivors);
    if (!reap(self))
        return false;
    vt_each_child(add_survivor, self);
    if (!json_array_size(survivors) && !json_array_size(self->inherited))
        add_survivor(self, (struct vt_proc){.name = "?"}); /* /proc may hide other users */
    return json_array_size(survivors);
}

static int64_t now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void wait_for_survivors(struct supervisor *self) {
    int64_t since = now_ms();
    siginfo_t signal;
    while (find_survivors(self) && self->roster->entries &&
           now_ms() - since < (vt_roster_has_living(self->roster) ? GRACE_MS : HELPERS_GRACE_MS))
        (void)next_signal(self, LOOK_MS, &signal);
    vt_roster_read(self->roster);
}

bool vt_supervise(char *const *command, const char *kept, struct vt_roster *roster,
                  struct vt_outcome *outcome) {
    struct supervisor self = {.outcome = outcome, .roster = roster, .inherited = json_array()};
    outcome->survivors = json_array();
    if (!waitid(P_ALL, 0, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT))
        vt_each_child(add_inherited, self.inherited);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    bool tried = start(&self, command, kept);
    if (tried) {
        wait_for_program(&self);
        vt_relay_end(&self.relay);
        wait_for_survivors(&self);
        close(self.signals);
    }
    json_decref(self.inherited);
    return tried;
}
