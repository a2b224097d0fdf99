/* What processes tell the `run` that started them, apart from their ledgers.
 *
 * A ledger cannot say that it was never written, that it was deleted, or how a process ended that
 * ran no exit handler. So `run` also listens on a datagram socket in the abstract namespace, which
 * depends on no folder, disk or user id. Library and command come from one build, so this layout
 * may change between releases. */
#ifndef VRAMTRACK_NOTICE_H
#define VRAMTRACK_NOTICE_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

enum vt_notice_type {
    VT_NOTICE_TRACKED,   /* from a process at its first CUDA call */
    VT_NOTICE_ENDED,     /* from a parent that has waited for its child */
    VT_NOTICE_TERMINATED /* from a process that is about to send SIGTERM to another */
};

struct vt_notice {
    uint32_t type;
    int32_t pid;            /* whom it is about */
    uint64_t pid_namespace; /* the sender's, in which that pid holds */
    uint64_t executable;    /* the inode of the sender's program */
    uint64_t start_ns;      /* TRACKED: as in its ledger */
    int32_t status;         /* ENDED: as wait gives it */
    int32_t sender;         /* its pid */
    char program[64];       /* TRACKED: its name */
    uint64_t is_go;         /* TRACKED: its normal end runs no exit handlers */
};

/* Returns 0 if there is no such file. */
static inline uint64_t vt_inode(const char *path) {
    struct stat file;
    return stat(path, &file) ? 0 : file.st_ino;
}

/* The socket is named by the end of the collector's path, which is random. */
static inline socklen_t vt_notice_address(const char *collector, struct sockaddr_un *address) {
    size_t length = strlen(collector), room = sizeof address->sun_path - 1;
    size_t kept = length < room ? length : room;
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    memcpy(address->sun_path + 1, collector + length - kept, kept);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + kept);
}

#endif
