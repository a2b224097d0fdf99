#include "top/top.h"

#include <utlist.h>

#include "base/files.h"
#include "report/model.h"
#include "top/find.h"

/* Reading a process's mappings holds up its mmap calls, so it is not done at every tick. */
enum { LOOK_SECONDS = 5 };

struct search {
    struct vt_top *top;
    bool failed;
};

static void found(void *context, pid_t pid, const char *path) {
    struct search *search = context;
    struct stat file;
    struct vt_watch *watch;
    bool exists = !stat(path, &file);
    DL_FOREACH(search->top->watches, watch)
        if (exists && watch->file.st_dev == file.st_dev && watch->file.st_ino == file.st_ino)
            return;
    /* One that was not named may have ended since it was listed, or be only half made. */
    if (path != search->top->path && (!exists || !file.st_size))
        return;
    DL_FOREACH(search->top->watches, watch)
        if (pid && watch->pid == pid)
            watch->pid = 0; /* it has called exec */
    if ((watch = vt_watch_open(path, pid)))
        DL_APPEND(search->top->watches, watch);
    search->failed |= !watch && path == search->top->path;
}

static bool look(struct vt_top *top) {
    struct search search = {top, false};
    struct vt_kept mark = vt_keep_mark();
    if (!top->path) {
        vt_find_ledgers(top->root, found, &search);
    } else if (vt_is_folder(top->path)) {
        const char **path = vt_list_folder(top->path, ".ledger");
        for (search.failed = !path; path && *path; path++)
            found(&search, 0, *path);
    } else if (!top->watches) {
        found(&search, 0, top->path);
    }
    vt_keep_release(mark);
    top->looked_at = vt_seconds();
    return !search.failed;
}

/* The host is a subject where it holds anything, or where there is no other. */
static size_t subject_count(const struct vt_watch *watch) {
    const json_t *host = json_object_get(watch->now, KEY_host);
    size_t count = vt_length(watch->now, KEY_devices);
    return count +
           (!count ||
            vt_figure(host, KEY_max, KEY_tensors) + vt_figure(host, KEY_max, KEY_pinned) > 0);
}

static struct vt_subject subject_at(const struct vt_top *top, size_t index) {
    struct vt_watch *watch = top->watches;
    for (; watch && index >= subject_count(watch); watch = watch->next)
        index -= subject_count(watch);
    const json_t *device =
        watch ? json_array_get(json_object_get(watch->now, KEY_devices), index) : NULL;
    return (struct vt_subject){watch, device ? (int)vt_int(device, KEY_ordinal) : VT_HOST};
}

int vt_top_count(const struct vt_top *top) {
    size_t count = 0;
    const struct vt_watch *watch;
    DL_FOREACH(top->watches, watch)
        count += subject_count(watch);
    return (int)count;
}

struct vt_subject vt_top_subject(const struct vt_top *top, int step) {
    int count = vt_top_count(top), first = 0;
    for (int i = count; i--;) {
        struct vt_subject subject = subject_at(top, (size_t)i);
        if (subject.watch != top->shown.watch)
            continue;
        first = i;
        if (subject.device == top->shown.device)
            break;
    }
    return subject_at(top, count ? (size_t)(((first + step) % count + count) % count) : 0);
}

bool vt_top_read(struct vt_top *top) {
    struct vt_watch *watch;
    DL_FOREACH(top->watches, watch)
        if (watch->pid && !vt_watch_read(watch))
            return false;
    if ((!top->watches || vt_seconds() - top->looked_at >= LOOK_SECONDS) && !look(top))
        return false;
    top->shown = vt_top_subject(top, 0);
    return true;
}
