#include "serve/reader.h"

#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "convert/ending.h"
#include "diagnose/advice.h"
#include "load/load.h"
#include "top/find.h"

enum { PATIENCE_SECONDS = 120, MOST_GROWTH_KIB = 32 << 10 };

/* A question is the address of a writer, which is the same in the forked child. The answer is this
 * header, and then the writer's bytes. */
struct header {
    size_t size;
    bool grown; /* The child asks to be replaced. */
};

static void add_running(void *report, pid_t pid, const char *path) {
    (void)pid;
    size_t count = vt_length(report, KEY_processes);
    /* A program that has ended since it was found has taken its ledger with it. */
    if (!access(path, F_OK) && vt_load(report, path) && vt_length(report, KEY_processes) > count)
        vt_mark_running(json_array_get(json_object_get(report, KEY_processes), count));
}

/* A killed process leaves its ledger behind. Its last figures must not pass for present
 * ones, or a dashboard's sum would count a restarted server twice. */
static void forget_the_present(json_t *process) {
    json_object_del(json_object_get(process, KEY_host), KEY_current);
    VT_EACH(device, process, KEY_devices)
        json_object_del(device, KEY_current);
    VT_EACH(site, process, KEY_sites)
        json_object_del(site, KEY_current);
}

static json_t *read_report(const struct vt_reader *reader) {
    json_t *report = vt_report_new();
    if (reader->path && vt_is_folder(reader->path))
        for (const char **path = vt_list_folder(reader->path, ".ledger"); path && *path; path++)
            (void)vt_load(report, *path);
    else if (!reader->path)
        vt_find_ledgers(reader->root, add_running, report);
    else if (!access(reader->path, F_OK))
        (void)vt_load(report, reader->path);
    vt_diagnose_report(report);
    VT_EACH(process, report, KEY_processes)
        if (!reader->replay && !vt_flag(process, KEY_running))
            forget_the_present(process);
    return report;
}

static long largest_size_kib(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

/* The child must not keep the server's port or its clients' connections open. */
static void close_all_but(int socket) {
    DIR *open_files = opendir("/proc/self/fd");
    for (const struct dirent *entry; open_files && (entry = readdir(open_files));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd > STDERR_FILENO && fd != socket && fd != dirfd(open_files))
            close(fd);
    }
    if (open_files)
        closedir(open_files);
}

static _Noreturn void answer_questions(const struct vt_reader *reader, int socket) {
    signal(SIGINT, SIG_DFL);
    signal(SIGTERM, SIG_DFL);
    close_all_but(socket);
    FILE *answers = vt_checked(fdopen(socket, "w"));
    long first_size = 0;
    for (vt_writer *write;
         recv(socket, (void *)&write, sizeof write, MSG_WAITALL) == sizeof write;) {
        struct header header = {0};
        char *bytes;
        FILE *out = vt_checked(open_memstream(&bytes, &header.size));
        json_t *report = read_report(reader);
        write(out, report, reader->options);
        json_decref(report);
        fclose(out);
        if (!first_size)
            first_size = largest_size_kib();
        header.grown = largest_size_kib() - first_size > MOST_GROWTH_KIB;
        fwrite(&header, sizeof header, 1, answers);
        fwrite(bytes, 1, header.size, answers);
        fflush(answers);
        free(bytes);
    }
    _exit(VT_EXIT_OK);
}

static bool start(struct vt_reader *reader) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends))
        return false;
    pid_t child = fork();
    if (!child)
        answer_questions(reader, ends[1]);
    close(ends[1]);
    if (child < 0) {
        close(ends[0]);
        return false;
    }
    reader->child = child;
    reader->socket = ends[0];
    struct timeval patience = {.tv_sec = PATIENCE_SECONDS};
    return !setsockopt(reader->socket, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
}

static void stop(struct vt_reader *reader) {
    if (!reader->child)
        return;
    close(reader->socket);
    kill(reader->child, SIGKILL);
    waitpid(reader->child, NULL, 0);
    reader->child = 0;
}

bool vt_reader_ask(struct vt_reader *reader, vt_writer *write, struct evbuffer *answer) {
    struct header header = {0};
    errno = EPIPE; /* The end of the stream sets none. */
    bool fine = (reader->child || start(reader)) &&
                send(reader->socket, (void *)&write, sizeof write, MSG_NOSIGNAL) == sizeof write &&
                recv(reader->socket, &header, sizeof header, MSG_WAITALL) == sizeof header;
    while (fine && evbuffer_get_length(answer) < header.size)
        fine = evbuffer_read(answer, reader->socket, -1) > 0;
    if (!fine)
        fprintf(stderr, "vramtrack: cannot read the ledgers: %s\n", strerror(errno));
    if (!fine || header.grown)
        stop(reader);
    return fine;
}
