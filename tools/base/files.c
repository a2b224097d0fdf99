#include "base/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

static bool cannot(const char *verb, const char *path) {
    return vt_error("cannot %s %s: %s", verb, path, strerror(errno));
}

/* Says what stopped the reading, if anything did, and returns whether the file was read whole. */
static bool read_whole(gzFile file, const char *name, size_t size) {
    int fault;
    (void)gzerror(file, &fault);
    if (fault == Z_ERRNO)
        return cannot("read", name);
    if (size > VT_FILE_LIMIT)
        return vt_error("%s %s than the limit of 512 MiB", name,
                        gzdirect(file) ? "is larger" : "unpacks to more");
    if (fault == Z_BUF_ERROR)
        return vt_error("%s is cut off: its gzip stream has no end", name);
    return fault == Z_OK || vt_error("%s is damaged: it is not valid gzip", name);
}

/* It reads to the end and not to a size, because a pipe has none and a live ledger grows. */
static char *read_all(gzFile file, const char *name, size_t *size) {
    size_t room = (size_t)1 << 16;
    char *bytes = NULL;
    *size = 0;
    for (int got = 1; got > 0 && *size <= VT_FILE_LIMIT; *size += (size_t)VT_MAX(got, 0)) {
        if (!bytes || *size + 1 == room)
            bytes = vt_checked(realloc(bytes, room *= 2));
        got = gzread(file, bytes + *size, (unsigned)VT_MIN(room - 1 - *size, 16 * (size_t)VT_MIB));
    }
    bytes[*size] = 0;
    if (read_whole(file, name, *size))
        return bytes;
    free(bytes);
    return NULL;
}

const char *vt_input_name(const char *path) {
    return vt_equal(path, "-") ? "standard input" : path;
}

char *vt_read_file(const char *path, size_t *size) {
    const char *name = vt_input_name(path);
    int fd = vt_equal(path, "-") ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status)) {
        cannot("read", name);
        return NULL;
    }
    gzFile file = vt_checked(gzdopen(fd, "r"));
    char *bytes = NULL;
    if (status.st_size > VT_FILE_LIMIT)
        vt_error("%s is larger than the limit of 512 MiB", name);
    else
        bytes = read_all(file, name, size);
    gzclose(file);
    return bytes;
}

static bool write_and_close(int fd, const char *bytes, size_t size) {
    FILE *file = fd < 0 ? NULL : fdopen(fd, "w");
    if (!file)
        return false;
    bool whole = fwrite(bytes, 1, size, file) == size;
    return !fclose(file) && whole;
}

static const char *folder_of(const char *path) {
    return dirname(vt_format("%s", path));
}

/* Opens a new file beside `path`, under a name that no reader of the folder takes for a report. */
static int open_draft(const char *path, mode_t mode, char **draft) {
    int fd = mkostemp(*draft = vt_format("%s/.vramtrack.XXXXXX", folder_of(path)), O_CLOEXEC);
    if (fd >= 0)
        (void)fchmod(fd, mode);
    return fd;
}

static char *write_draft(const char *path, const char *bytes, size_t size, mode_t mode) {
    char *draft;
    int fd = open_draft(path, mode, &draft);
    if (fd < 0)
        return NULL;
    if (write_and_close(fd, bytes, size))
        return draft;
    int error = errno;
    unlink(draft);
    errno = error;
    return NULL;
}

static mode_t usual_mode(void) {
    mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

/* /dev/stdout may be a link to a regular file, which the shell has opened already. */
static bool written_in_place(const char *path, struct stat *file) {
    *file = (struct stat){.st_mode = usual_mode()};
    return !stat(path, file) && (!S_ISREG(file->st_mode) || vt_starts(path, "/dev/std") ||
                                 vt_starts(path, "/dev/fd/") || vt_starts(path, "/proc/"));
}

bool vt_begin_file(struct vt_new_file *file, const char *path) {
    struct stat old;
    *file = (struct vt_new_file){.path = path};
    int fd;
    if (written_in_place(path, &old)) {
        fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    } else {
        file->target = vt_or(realpath(path, vt_keep(PATH_MAX)), path);
        fd = open_draft(file->target, old.st_mode & 0777, &file->draft);
    }
    file->stream = fd < 0 ? NULL : vt_checked(fdopen(fd, "w"));
    return file->stream || cannot("write", path);
}

bool vt_end_file(struct vt_new_file *file) {
    bool whole = !ferror(file->stream);
    if (!fclose(file->stream) && whole && (!file->draft || !rename(file->draft, file->target)))
        return true;
    cannot("write", file->path);
    if (file->draft)
        unlink(file->draft);
    return false;
}

bool vt_write_file(const char *path, const char *bytes, size_t size) {
    struct vt_new_file file;
    if (!vt_begin_file(&file, path))
        return false;
    fwrite(bytes, 1, size, file.stream);
    return vt_end_file(&file);
}

const char *vt_write_new_file(const char *stem, const char *bytes, size_t size) {
    const char *path = vt_format("%s.json", stem);
    char *draft = write_draft(path, bytes, size, usual_mode());
    for (int number = 1; draft; number++) {
        if (!link(draft, path)) {
            unlink(draft);
            return path;
        }
        /* Some file systems have no links. There the name is claimed by an empty file first. */
        int fd = errno == EEXIST ? -1 : open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        if (fd >= 0 && !close(fd) && !rename(draft, path))
            return path;
        if (errno != EEXIST)
            break;
        path = vt_format("%s.%d.json", stem, number);
    }
    cannot("write", path);
    if (draft)
        unlink(draft);
    return NULL;
}

bool vt_is_folder(const char *path) {
    struct stat file;
    return !stat(path, &file) && S_ISDIR(file.st_mode);
}

static bool can_create_in(const char *folder) {
    char *probe = vt_format("%s/.vramtrack.XXXXXX", folder);
    int fd = mkostemp(probe, O_CLOEXEC);
    return fd >= 0 && !close(fd) && !unlink(probe);
}

bool vt_make_folder(const char *path) {
    for (size_t size = 1; path[size - 1]; size++)
        if (!path[size] || path[size] == '/')
            (void)mkdir(vt_format("%.*s", (int)size, path), 0777);
    return can_create_in(path) || cannot("write to the folder", path);
}

bool vt_check_writable(const char *path) {
    struct stat file;
    bool writable =
        written_in_place(path, &file) ? !access(path, W_OK) : can_create_in(folder_of(path));
    return writable || cannot("write", path);
}

const char **vt_list_folder(const char *path, const char *suffix) {
    struct dirent **entries;
    int count = scandir(path, &entries, NULL, versionsort);
    if (count < 0) {
        cannot("read", path);
        return NULL;
    }
    const char **paths = vt_keep(((size_t)count + 1) * sizeof *paths), **next = paths;
    for (int i = 0; i < count; i++) {
        const char *full = vt_format("%s/%s", path, entries[i]->d_name);
        struct stat file;
        if (vt_ends(full, suffix) && !stat(full, &file) && S_ISREG(file.st_mode))
            *next++ = full;
        free(entries[i]);
    }
    free(entries);
    return paths;
}
