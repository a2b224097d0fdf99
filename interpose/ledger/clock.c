#include "ledger/clock.h"

#include <time.h>

#include "ledger/store.h"

/* The exact clock costs a tenth of an allocation, and the kernel's tick a fifth of that. So within
 * one tick only the first events read the exact clock, and then one in many. */
enum { EXACT_EVENTS = 128, THEN_ONE_IN = 32 };

VT_PER_PROCESS struct vt_clock_record *vt_clock_record;

static VT_PER_PROCESS struct {
    uint64_t origin;
    struct timespec tick;
    unsigned events; /* in this tick */
} state;

VT_RARE static bool start(void) {
    struct timespec wall;
    clock_gettime(CLOCK_REALTIME, &wall);
    struct vt_clock_record fresh = {.start_ns = (uint64_t)wall.tv_sec * 1000000000 +
                                                (uint64_t)wall.tv_nsec};
    state.origin = vt_now_ns();
    return (vt_clock_record = vt_store_add(VT_RECORD_CLOCK, &fresh, sizeof fresh, NULL));
}

uint64_t vt_clock(void) {
    if (!vt_clock_record && !start())
        return 0;
    struct timespec tick;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &tick);
    if (tick.tv_nsec != state.tick.tv_nsec || tick.tv_sec != state.tick.tv_sec) {
        state.tick = tick;
        state.events = 0;
    }
    uint64_t now = vt_clock_record->now + 1;
    if (++state.events < EXACT_EVENTS || state.events % THEN_ONE_IN == 0) {
        /* A process that was restored from a checkpoint may find the clock set back. */
        int64_t ahead = (int64_t)(vt_now_ns() - state.origin - now);
        now += (uint64_t)VT_MAX(ahead, 0);
    }
    return vt_clock_record->now = now;
}
