/* What every part of the library stands on: the lock, per-thread state, warnings, memory.
 *
 * The rule of the lock. One lock guards every table and the ledger. A function whose comment, or
 * whose header's comment, says "Locked" is called with it held; any other is called without it.
 * Every function returns with the lock as it found it. The lock is never held across a call into
 * the driver, NVML or the dynamic loader. Its waiters sleep, so the ledger's file may grow under
 * it.
 */
#ifndef VT_BASE_H
#define VT_BASE_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#define VT_EXPORT __attribute__((visibility("default")))
#define VT_HIDDEN __attribute__((visibility("hidden"))) /* on an extern: no load from the GOT */
#define VT_INLINE static inline __attribute__((always_inline))
#define VT_UNCHECKED __attribute__((no_sanitize("address", "thread", "undefined")))
#define VT_RARE __attribute__((noinline, cold))
#define VT_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define VT_MIN(a, b) ((a) < (b) ? (a) : (b))
#define VT_MAX(a, b) ((a) > (b) ? (a) : (b))
#define VT_LOAD(variable) __atomic_load_n(&(variable), __ATOMIC_ACQUIRE)
#define VT_STORE(variable, value) __atomic_store_n(&(variable), value, __ATOMIC_RELEASE)

/* Marks a variable that a forked child gets back as zeros, and so starts with books of its own. */
#define VT_PER_PROCESS __attribute__((section("vt_per_process")))

/* Larger per-thread buffers live on the heap: the program's threads may have small stacks. */
enum vt_scratch { VT_SCRATCH_ROUTES, VT_SCRATCH_STACK, VT_SCRATCH_PHASES, VT_SCRATCH_COUNT };

struct vt_thread {
    bool busy;   /* It is in our code, so calls that come back to us pass through uncounted. */
    bool locked; /* It holds the lock, so exit() from a signal handler must not wait for that. */
    struct vt_call *runtime_call; /* the runtime wrapper that this thread is in */
    int64_t uncounted;            /* its part of the sum in meter/uncounted.c */
    struct {
        struct vt_account *account; /* NULL: nothing to log */
        struct vt_site *site;
        int64_t now, moved;
    } log;
    struct {
        uint64_t id, version;
        struct vt_context *context;
    } current;         /* the context that this thread last had */
    uint64_t launches; /* not yet counted in the ledger */
    void *scratch[VT_SCRATCH_COUNT];
};

extern __thread struct vt_thread vt_self __attribute__((tls_model("initial-exec")));

/* Only the functions below use this. Each member has a cache line of its own, because a repeated
 * launch on one thread reads the first while an allocation on another writes the second. */
struct vt_guard {
    _Alignas(64) bool ended;
    _Alignas(64) enum { VT_LOCK_FREE, VT_LOCK_HELD, VT_LOCK_CONTENDED } lock;
};
extern struct vt_guard vt_guard VT_HIDDEN;

/* The lock is a futex of our own because it can be inlined. The calls to a pthread mutex would add
 * about a tenth to the cost of an allocation and its free. */
VT_RARE void vt_sleep_for_lock(void);
VT_RARE void vt_wake_for_lock(void);

/* In a program built with ThreadSanitizer, it sees our malloc and free, and must see our lock. */
void vt_tsan_acquire(void *lock) __asm__("__tsan_acquire") __attribute__((weak));
void vt_tsan_release(void *lock) __asm__("__tsan_release") __attribute__((weak));

#define VT_TELL_TSAN(what, object)                                                                 \
    (__builtin_expect(vt_tsan_##what != NULL, 0) ? vt_tsan_##what(object) : (void)0)

static inline bool vt_tracking(void) {
    return !VT_LOAD(vt_guard.ended);
}

static inline void vt_unlock(void) {
    VT_TELL_TSAN(release, &vt_guard);
    if (__atomic_exchange_n(&vt_guard.lock, VT_LOCK_FREE, __ATOMIC_RELEASE) == VT_LOCK_CONTENDED)
        vt_wake_for_lock();
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    vt_self.locked = false;
}

/* Takes the lock and returns true, or returns false without it once tracking has ended. */
__attribute__((warn_unused_result)) static inline bool vt_lock(void) {
    if (!vt_tracking() || vt_self.locked)
        return false;
    vt_self.locked = true;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (__atomic_exchange_n(&vt_guard.lock, VT_LOCK_HELD, __ATOMIC_ACQUIRE) != VT_LOCK_FREE)
        vt_sleep_for_lock();
    VT_TELL_TSAN(acquire, &vt_guard);
    if (vt_tracking())
        return true;
    vt_unlock();
    return false;
}

void vt_end_tracking(void);

/* Ends tracking after a fault of ours, with one warning. */
void vt_give_up(const char *cause);

/* Names the flag in the ledger that giving up sets. */
void vt_on_giving_up(uint32_t *flag);

/* Zeroed memory, or NULL after giving up. */
void *vt_new(size_t size);

VT_RARE void *vt_new_scratch(enum vt_scratch which, size_t size);

/* This thread's buffer, zeroed when new and freed when the thread ends; NULL after giving up. */
static inline void *vt_scratch(enum vt_scratch which, size_t size) {
    return vt_self.scratch[which] ? vt_self.scratch[which] : vt_new_scratch(which, size);
}

/* Forgets the parent's state. For the child's side of fork. */
void vt_forget_parent(void);
bool vt_forked(void);

uint64_t vt_now_ns(void);
uint64_t vt_hash(uint64_t seed, const void *bytes, size_t size);

/* Mixes two words with one multiplication. */
static inline uint64_t vt_fold(uint64_t a, uint64_t b) {
    unsigned __int128 product = (unsigned __int128)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

#define HASH_NONFATAL_OOM 1
#define uthash_nonfatal_oom(element) vt_give_up("out of memory")
#define HASH_FUNCTION(key, size, result) ((result) = (unsigned)vt_hash(0, key, size))
#include <uthash.h>
#include <utlist.h>

/* For tables whose entries have the members `key` and `hh`. Keys must have no padding. */
#define VT_FIND(table, wanted, found)                                                              \
    HASH_FIND(hh, table, wanted, sizeof(__typeof__(*(wanted))), found)
#define VT_ADD(table, entry) HASH_ADD(hh, table, key, sizeof(__typeof__((entry)->key)), entry)

#endif
