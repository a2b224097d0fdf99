#include "ledger/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/settings.h"

/* Writing past the limit would raise SIGXFSZ in the program. */
static bool within_file_limit(size_t size) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) || size <= limit.rlim_cur)
        return true;
    errno = EFBIG;
    return false;
}

bool vt_file_write(int fd, const char *bytes, size_t size, size_t offset) {
    if (!within_file_limit(offset + size))
        return false;
    for (size_t done = 0; done < size;) {
        ssize_t written = pwrite(fd, bytes + done, size - done, (off_t)(offset + done));
        if (written < 0 && errno != EINTR)
            return false;
        done += written < 0 ? 0 : (size_t)written;
    }
    return true;
}

static void make_folders(const char *folder, char path[PATH_MAX]) {
    for (size_t size = 1; folder[size - 1]; size++) {
        if (folder[size] && folder[size] != '/')
            continue;
        snprintf(path, PATH_MAX, "%.*s", (int)size, folder);
        (void)mkdir(path, 0777);
    }
}

/* Takes the first free name: for a link to `draft` or, with none, for an empty file. */
static bool take_name(const char *folder, const char *prefix, const char *draft,
                      char path[PATH_MAX]) {
    for (int attempt = 0; attempt < 1000; attempt++) {
        char suffix[16] = "";
        if (attempt)
            snprintf(suffix, sizeof suffix, ".%d", attempt);
        if (snprintf(path, PATH_MAX, "%s/%svramtrack.%s.%d%s.ledger", folder, prefix,
                     vt_settings()->program, getpid(), suffix) >= PATH_MAX) {
            errno = ENAMETOOLONG;
            return false;
        }
        if (!(draft ? link(draft, path) : mknod(path, S_IFREG | 0600, 0)))
            return true;
        /* Some mounted stores have no mknod. */
        int fd = draft || errno == EEXIST ? -1 : open(path, O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        if (fd >= 0)
            return !close(fd);
        if (errno != EEXIST)
            return false;
    }
    return false;
}

bool vt_file_create_empty(const char *folder, char path[PATH_MAX]) {
    return take_name(folder, "", NULL, path);
}

bool vt_file_create(const char *folder, char path[PATH_MAX], bool (*fill)(int fd)) {
    static char draft[PATH_MAX]; /* The first hook may run on a small stack. */
    /* The collector's folder is gone when `run` has ended, and nobody would read a new one. */
    if (folder != vt_settings()->collector && access(folder, F_OK))
        make_folders(folder, draft);
    if (!take_name(folder, ".", NULL, draft)) /* readers pass over names that start with a dot */
        return false;
    int fd = open(draft, O_WRONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    bool made = fd >= 0 && fill(fd);
    made = fd >= 0 && !close(fd) && made;
    if (made && !take_name(folder, "", draft, path)) /* a file system with no hard links */
        made = vt_file_create_empty(folder, path) && !rename(draft, path);
    int error = errno;
    unlink(draft);
    errno = error;
    return made;
}
