/* The program stays in our process group, so that terminals, pipelines and job control work as they
 * do without us. A signal to that group therefore reaches both of us, and must not be passed on,
 * while one to our pid must. The kernel does not say which of the two a signal was.
 *
 * So a third process, the witness, sits in the group with every signal blocked. If it has the same
 * signal pending from the same sender, the program has had it too. */
#include "command/relay.h"

#include <errno.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/base.h"
#include "base/proc.h"

/* A question to the witness is a signal's number or one of the first two of these. */
enum { WE_STOP = -1, WE_GO_ON = 0, NO_SENDER = -1 };

/* A scheduler signals the processes of a job one by one, so the witness waits a little for its own.
 */
enum { STRAGGLER_MS = 20, POLL_MS = 50 };

/* Takes a pending signal, and returns its sender. */
static pid_t take(int number, long milliseconds) {
    sigset_t only;
    siginfo_t signal;
    sigemptyset(&only);
    sigaddset(&only, number);
    struct timespec patience = {.tv_nsec = milliseconds * 1000000};
    return TEMP_FAILURE_RETRY(sigtimedwait(&only, &signal, &patience)) > 0 ? signal.si_pid
                                                                           : NO_SENDER;
}

/* The witness must be signalled whenever the program is. So `pkill -f` must match it by the
 * program's arguments, and never by ours. */
static void rename_witness(char *const *command) {
    static const char name[] = "witness";
    prctl(PR_SET_NAME, name);
    char *ours = program_invocation_name;
    if ((uintptr_t)command[0] < (uintptr_t)ours + sizeof name)
        return; /* the command is not among our arguments */
    memset(ours, ' ', (size_t)(command[0] - ours));
    memcpy(ours, name, sizeof name - 1);
}

/* While `run` is stopped it cannot see that somebody continues the program alone, so the witness
 * looks out for that. It ends when `run` does. */
static _Noreturn void be_witness(int socket, pid_t run, pid_t program) {
    for (int question = WE_GO_ON;;) {
        struct pollfd asked = {.fd = socket, .events = POLLIN};
        if (poll(&asked, 1, question == WE_STOP ? POLL_MS : -1) <= 0) {
            if (question == WE_STOP && !vt_is_stopped(program))
                kill(run, SIGCONT);
            continue;
        }
        if (recv(socket, &question, sizeof question, 0) != sizeof question)
            _exit(0);
        if (question <= 0)
            continue;
        pid_t sender = take(question, question < SIGRTMIN ? STRAGGLER_MS : 0);
        (void)send(socket, &sender, sizeof sender, MSG_NOSIGNAL);
    }
}

struct vt_relay vt_relay_start(pid_t program, char *const *command) {
    struct vt_relay relay = {.program = program, .socket = -1};
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
        return relay;
    pid_t run = getpid(), witness = fork();
    if (!witness) {
        rename_witness(command);
        close(ends[0]);
        close(STDERR_FILENO);
        be_witness(ends[1], run, program);
    }
    close(ends[1]);
    relay.socket = ends[0];
    relay.witness = VT_MAX(witness, 0);
    return relay;
}

static bool tell_witness(const struct vt_relay *relay, int question) {
    return relay->witness && send(relay->socket, &question, sizeof question, MSG_NOSIGNAL) > 0;
}

/* Returns who sent this signal to the witness. */
static pid_t ask_witness(const struct vt_relay *relay, int number) {
    if (!tell_witness(relay, number))
        return NO_SENDER;
    /* The whole group may have been stopped, and only we continued. */
    struct pollfd answered = {.fd = relay->socket, .events = POLLIN};
    while (poll(&answered, 1, POLL_MS) <= 0)
        if (vt_is_stopped(relay->witness))
            kill(relay->witness, SIGCONT);
    pid_t sender;
    return recv(relay->socket, &sender, sizeof sender, 0) == sizeof sender ? sender : NO_SENDER;
}

static bool came_to_the_group(const struct vt_relay *relay, const siginfo_t *signal) {
    int number = signal->si_signo;
    if (ask_witness(relay, number) != signal->si_pid)
        return false;
    /* Pending standard signals merge. Those that merged for the witness must merge for us too. */
    while (number < SIGRTMIN && take(number, 0) != NO_SENDER)
        (void)ask_witness(relay, number);
    return true;
}

static bool is_our_own(const struct vt_relay *relay, const siginfo_t *signal) {
    bool about_a_child = signal->si_signo == SIGCHLD && signal->si_code > 0;
    return about_a_child || signal->si_pid == getpid() ||
           (relay->witness && signal->si_pid == relay->witness);
}

void vt_relay_signal(const struct vt_relay *relay, const siginfo_t *signal) {
    if (is_our_own(relay, signal))
        return;
    int number = signal->si_signo;
    bool to_group = came_to_the_group(relay, signal);
    if (signal->si_pid == relay->program)
        return;
    if (to_group && getpgid(relay->program) == relay->program && getpgrp() == getpid())
        killpg(relay->program, number); /* without us, the group that it made would be this one */
    else if (to_group && !(number == SIGCONT && vt_is_stopped(relay->program)))
        return;
    else if (signal->si_code == SI_QUEUE)
        sigqueue(relay->program, number, signal->si_value);
    else
        kill(relay->program, number);
}

void vt_relay_stop(const struct vt_relay *relay, int number) {
    sigset_t pending, only;
    sigemptyset(&only);
    sigaddset(&only, number);
    (void)tell_witness(relay, WE_STOP);
    signal(number, SIG_DFL);
    /* Stopping would discard a SIGCONT that is yet to be passed on. */
    if (!sigpending(&pending) && !sigismember(&pending, SIGCONT)) {
        raise(number);
        sigprocmask(SIG_UNBLOCK, &only, NULL);
        sigprocmask(SIG_BLOCK, &only, NULL);
    }
    (void)tell_witness(relay, WE_GO_ON);
}

void vt_relay_end(struct vt_relay *relay) {
    if (relay->witness && !kill(relay->witness, SIGKILL))
        waitpid(relay->witness, NULL, 0);
    if (relay->socket >= 0)
        close(relay->socket);
}
