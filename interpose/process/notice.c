#include "process/notice.h"

#include <errno.h>
#include <pthread.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/settings.h"
#include "ledger/store.h"

/* The queue holds as few as ten notices, so a sender waits for room, but not for a stopped `run`.
 */
static void send_to(const char *collector, const struct vt_notice *notice) {
    static const struct timeval patience = {.tv_sec = 2};
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return;
    struct sockaddr_un address;
    socklen_t size = vt_notice_address(collector, &address);
    (void)setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    (void)TEMP_FAILURE_RETRY(
        sendto(fd, notice, sizeof *notice, MSG_NOSIGNAL, (struct sockaddr *)&address, size));
    close(fd);
}

void vt_notify(struct vt_notice notice) {
    const char *collector = vt_settings()->collector;
    if (!*collector)
        return;
    int error = errno, cancel;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel);
    notice.sender = getpid();
    notice.pid_namespace = vt_inode("/proc/self/ns/pid");
    notice.executable = vt_inode("/proc/self/exe");
    send_to(collector, &notice);
    pthread_setcancelstate(cancel, NULL);
    errno = error;
}

/* Every Go program that can call C exports this. */
void vt_go_runtime(void) __asm__("_cgo_topofstack") __attribute__((weak, visibility("default")));

void vt_notify_tracked(void) {
    struct vt_notice notice = {.type = VT_NOTICE_TRACKED,
                               .pid = vt_header()->pid,
                               .start_ns = vt_header()->start_ns,
                               .is_go = vt_go_runtime != NULL};
    strncpy(notice.program, vt_settings()->program, sizeof notice.program - 1);
    vt_notify(notice);
}
