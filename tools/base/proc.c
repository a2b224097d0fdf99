#include "base/proc.h"

#include <dirent.h>

#include "base/base.h"

static struct vt_proc read_status(const char *entry) {
    struct vt_proc proc = {0};
    char path[300], text[256] = "";
    snprintf(path, sizeof path, "/proc/%s/stat", entry);
    FILE *file = fopen(path, "re");
    if (!file)
        return proc;
    (void)!fread(text, 1, sizeof text - 1, file);
    fclose(file);
    /* The line is "PID (NAME) STATE PARENT ...", and the name may hold anything. */
    const char *start = strchr(text, '('), *end = strrchr(text, ')');
    if (!start || !end || strlen(end) < 5)
        return proc;
    proc.pid = (pid_t)strtol(text, NULL, 10);
    snprintf(proc.name, sizeof proc.name, "%.*s", (int)(end - start - 1), start + 1);
    proc.state = end[2];
    proc.parent = (pid_t)strtol(end + 4, NULL, 10);
    return proc;
}

struct vt_proc vt_proc(pid_t pid) {
    char entry[16];
    snprintf(entry, sizeof entry, "%d", pid);
    return read_status(entry);
}

bool vt_is_stopped(pid_t pid) {
    char state = vt_proc(pid).state;
    return state == 'T' || state == 't';
}

void vt_each_child(void (*found)(void *context, struct vt_proc child), void *context) {
    pid_t self = read_status("self").pid; /* /proc may be that of an outer namespace */
    DIR *all = opendir("/proc");
    for (const struct dirent *entry; all && (entry = readdir(all));) {
        if (*entry->d_name < '1' || *entry->d_name > '9')
            continue;
        struct vt_proc proc = read_status(entry->d_name);
        if (proc.state && proc.parent == self)
            found(context, proc);
    }
    if (all)
        closedir(all);
}
