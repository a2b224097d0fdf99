/* One ledger, read again and again while its process writes to it. The process is never stopped or
 * signalled. The file stays open, so the last figures outlast its removal. */
#ifndef VT_WATCH_H
#define VT_WATCH_H

#include <sys/stat.h>
#include <uthash.h>

#include "convert/conversion.h"
#include "report/rows.h"

/* The sites of one kind that are one row of a report. */
struct vt_live_row {
    int device; /* an ordinal, or VT_HOST */
    enum vt_kind kind;
    int64_t bytes, growth, largest;
    uint64_t calls;
    bool unknown, estimate;
    const json_t *site; /* the largest */
    UT_hash_handle hh;
};

struct vt_watch {
    const char *path;
    int fd;
    struct stat file;
    pid_t pid;   /* as this process sees it; 0 once it has ended */
    char *bytes; /* never moves, for frames point into it */
    struct vt_ledger ledger;
    json_t *now; /* a process that has only its devices' figures */

    struct vt_conversion names; /* its process has the sites that rows name */
    struct vt_live_site *sites;
    size_t site_count;
    struct vt_live_row *rows;
    enum vt_by by;                     /* what makes those */
    double since, next_since, read_at; /* growth is counted from the first, in seconds */

    struct vt_watch *prev, *next;
};

/* With a `pid` of 0, it looks for the process itself. On failure, says why and returns NULL. */
struct vt_watch *vt_watch_open(const char *path, pid_t pid);

/* Reads the ledger anew. On failure, says why. */
bool vt_watch_read(struct vt_watch *watch);

/* Brings the rows up to date. It names new sites, which takes lasting memory from vt_keep. */
void vt_watch_gather(struct vt_watch *watch, enum vt_by by);

/* A live row as a report would have it, for its name. */
struct vt_row vt_watch_row(const struct vt_watch *watch, const struct vt_live_row *live);

void vt_watch_close(struct vt_watch *watch);

/* Seconds from some fixed moment. */
double vt_seconds(void);

#endif
