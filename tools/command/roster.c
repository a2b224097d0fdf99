#include "command/roster.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>
#include <utlist.h>

bool vt_roster_open(struct vt_roster *roster, const char *collector) {
    struct sockaddr_un address;
    socklen_t size = vt_notice_address(collector, &address);
    roster->socket = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (roster->socket < 0 ||
        setsockopt(roster->socket, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)) ||
        bind(roster->socket, (struct sockaddr *)&address, size))
        return vt_error("cannot listen for the program's processes: %s", strerror(errno));
    return true;
}

static struct vt_roster_entry *newest(const struct vt_roster *roster,
                                      const struct vt_notice *notice) {
    struct vt_roster_key key = {notice->pid_namespace, notice->pid};
    struct vt_roster_entry *entry;
    // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): uthash reads it by bytes
    HASH_FIND(hh, roster->by_pid, &key, sizeof key, entry);
    return entry;
}

static void enrol(struct vt_roster *roster, const struct vt_notice *notice, uid_t user) {
    struct vt_roster_entry *entry = vt_keep(sizeof *entry), *replaced;
    *entry = (struct vt_roster_entry){
        .first = *notice, .user = user, .key = {notice->pid_namespace, notice->pid}};
    entry->first.program[sizeof entry->first.program - 1] = 0;
    LL_PREPEND(roster->entries, entry);
    HASH_REPLACE(hh, roster->by_pid, key, sizeof entry->key, entry, replaced);
}

/* Any user can reach the socket. One more process can only make `check` stricter, but a good ending
 * is believed only from our own user or from that process's. */
static void take_in(struct vt_roster *roster, const struct vt_notice *notice, uid_t user) {
    if (notice->type == VT_NOTICE_TRACKED) {
        enrol(roster, notice, user);
        return;
    }
    struct vt_roster_entry *entry = newest(roster, notice);
    if (!entry || entry->ended || (user != getuid() && user != entry->user))
        return;
    if (notice->type == VT_NOTICE_ENDED) {
        entry->ended = true;
        entry->status = notice->status;
    } else if (notice->type == VT_NOTICE_TERMINATED) {
        entry->terminated |=
            notice->executable == entry->first.executable && notice->sender != notice->pid;
    }
}

/* The processes of this run belong to an outer one too. */
static void pass_outward(const struct vt_roster *roster, const struct vt_notice *notice) {
    struct sockaddr_un address;
    socklen_t size = vt_notice_address(roster->outer, &address);
    (void)sendto(roster->socket, notice, sizeof *notice, MSG_NOSIGNAL, (struct sockaddr *)&address,
                 size);
}

void vt_roster_read(struct vt_roster *roster) {
    for (;;) {
        struct vt_notice notice;
        struct ucred sender;
        _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof sender)];
        struct msghdr message = {.msg_iov = &(struct iovec){&notice, sizeof notice},
                                 .msg_iovlen = 1,
                                 .msg_control = control,
                                 .msg_controllen = sizeof control};
        ssize_t size = recvmsg(roster->socket, &message, MSG_DONTWAIT);
        if (size < 0)
            return;
        const struct cmsghdr *header = CMSG_FIRSTHDR(&message);
        if (size != sizeof notice || !header || header->cmsg_type != SCM_CREDENTIALS)
            continue;
        memcpy(&sender, CMSG_DATA(header), sizeof sender);
        take_in(roster, &notice, sender.uid);
        if (roster->outer && (notice.type == VT_NOTICE_TRACKED || sender.uid == getuid()))
            pass_outward(roster, &notice);
    }
}

void vt_roster_ended(struct vt_roster *roster, pid_t pid, int status) {
    struct vt_notice notice = {.type = VT_NOTICE_ENDED,
                               .pid = pid,
                               .pid_namespace = vt_inode("/proc/self/ns/pid"),
                               .status = status};
    vt_roster_read(roster); /* what the child itself sent comes first */
    take_in(roster, &notice, getuid());
    if (roster->outer)
        pass_outward(roster, &notice);
}

bool vt_roster_has_living(const struct vt_roster *roster) {
    uint64_t ours = vt_inode("/proc/self/ns/pid");
    for (const struct vt_roster_entry *entry = roster->by_pid; entry; entry = entry->hh.next)
        if (!entry->ended && entry->key.pid_namespace == ours && getpgid(entry->first.pid) >= 0)
            return true;
    return false;
}

struct vt_roster_entry *vt_roster_find(const struct vt_roster *roster, pid_t pid,
                                       uint64_t start_ns) {
    struct vt_roster_entry *entry;
    LL_FOREACH(roster->entries, entry)
        if (entry->first.pid == pid && entry->first.start_ns == start_ns)
            break;
    return entry;
}

void vt_roster_close(struct vt_roster *roster) {
    HASH_CLEAR(hh, roster->by_pid);
    close(roster->socket);
}
