/* The processes of a run that have used CUDA, and how they ended, as vramtrack/notice.h tells it.
 */
#ifndef VT_ROSTER_H
#define VT_ROSTER_H

#include <uthash.h>

#include "base/base.h"
#include "vramtrack/notice.h"

struct vt_roster_key {
    uint64_t pid_namespace;
    int64_t pid;
};

struct vt_roster_entry {
    struct vt_notice first; /* by which it made itself known */
    uid_t user;
    bool ended;
    int status;      /* as wait gives it */
    bool terminated; /* another process of the same program sent it SIGTERM */
    bool reported;   /* its ledger was found */
    struct vt_roster_entry *next;
    struct vt_roster_key key;
    UT_hash_handle hh;
};

struct vt_roster {
    int socket;
    const char *outer;               /* the collector of a `run` that started this one, or NULL */
    struct vt_roster_entry *entries; /* a list, the newest first */
    struct vt_roster_entry *by_pid;  /* a table of the newest entry with each pid */
};

/* Starts to listen for the processes that write to this folder. On failure, says why. */
bool vt_roster_open(struct vt_roster *roster, const char *collector);

/* Takes in the notices that have come, without waiting. */
void vt_roster_read(struct vt_roster *roster);

/* Notes the status of a child that we waited for ourselves. */
void vt_roster_ended(struct vt_roster *roster, pid_t pid, int status);

/* Whether any process on it is still there. */
bool vt_roster_has_living(const struct vt_roster *roster);

/* Returns the entry of the process with this ledger, or NULL. */
struct vt_roster_entry *vt_roster_find(const struct vt_roster *roster, pid_t pid,
                                       uint64_t start_ns);

void vt_roster_close(struct vt_roster *roster);

#endif
