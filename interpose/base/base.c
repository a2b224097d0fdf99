#include "base/base.h"

#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/say.h"

__thread struct vt_thread vt_self __attribute__((tls_model("initial-exec")));

VT_PER_PROCESS struct vt_guard vt_guard;
static VT_PER_PROCESS bool forked;
static VT_PER_PROCESS uint32_t *stopped;

/* The caller may have overwritten another waiter's mark, so the first step sets it again. */
void vt_sleep_for_lock(void) {
    int error = errno;
    while (__atomic_exchange_n(&vt_guard.lock, VT_LOCK_CONTENDED, __ATOMIC_ACQUIRE) != VT_LOCK_FREE)
        syscall(SYS_futex, &vt_guard.lock, FUTEX_WAIT_PRIVATE, VT_LOCK_CONTENDED, NULL);
    errno = error;
}

void vt_wake_for_lock(void) {
    syscall(SYS_futex, &vt_guard.lock, FUTEX_WAKE_PRIVATE, 1);
}

void vt_end_tracking(void) {
    VT_STORE(vt_guard.ended, true);
}

VT_RARE void vt_give_up(const char *cause) {
    if (__atomic_exchange_n(&vt_guard.ended, true, __ATOMIC_ACQ_REL))
        return;
    uint32_t *flag = VT_LOAD(stopped);
    if (flag)
        VT_STORE(*flag, 1);
    vt_say("tracking has stopped (%s); the program goes on", cause);
}

void vt_on_giving_up(uint32_t *flag) {
    VT_STORE(stopped, flag);
}

void *vt_new(size_t size) {
    void *memory = calloc(1, size);
    if (!memory)
        vt_give_up("out of memory");
    return memory;
}

static pthread_key_t scratch_key;
static bool scratch_key_made;

static void free_scratch(void *unused) {
    (void)unused;
    for (int i = 0; i < VT_SCRATCH_COUNT; i++) {
        free(vt_self.scratch[i]);
        vt_self.scratch[i] = NULL;
    }
}

static void make_scratch_key(void) {
    scratch_key_made = !pthread_key_create(&scratch_key, free_scratch);
}

void *vt_new_scratch(enum vt_scratch which, size_t size) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int error = errno;
    pthread_once(&once, make_scratch_key);
    if (scratch_key_made)
        pthread_setspecific(scratch_key, &vt_self);
    vt_self.scratch[which] = vt_new(size);
    errno = error;
    return vt_self.scratch[which];
}

void vt_forget_parent(void) {
    /* The linker defines both for any section whose name is an identifier. */
    extern char first[] __asm__("__start_vt_per_process") __attribute__((visibility("hidden")));
    extern char last[] __asm__("__stop_vt_per_process") __attribute__((visibility("hidden")));
    memset(first, 0, (uintptr_t)last - (uintptr_t)first);
    vt_self = (struct vt_thread){0};
    forked = true;
}

bool vt_forked(void) {
    return forked;
}

uint64_t vt_now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static uint64_t mix(uint64_t value) {
    value *= 0x9e3779b97f4a7c15;
    return value ^ (value >> 32);
}

uint64_t vt_hash(uint64_t seed, const void *bytes, size_t size) {
    const unsigned char *at = bytes;
    uint64_t hash = mix(seed + size + 1), word;
    for (; size >= 8; size -= 8, at += 8) {
        memcpy(&word, at, 8);
        hash = mix(hash ^ word);
    }
    for (word = 0; size; size--)
        word = word << 8 | at[size - 1];
    return mix(mix(hash ^ word));
}
