#include "meter/budget.h"

#include <time.h>

#include "base/base.h"

#define ALLOWANCE_NS UINT64_C(500000000)

static VT_PER_PROCESS uint64_t first_ns, spent_ns, longest_ns;

/* Every allocation near the peak may ask for the time, so the exact clock would cost too much. */
static uint64_t coarse_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

void vt_budget_spend(uint64_t nanoseconds) {
    if (!VT_LOAD(first_ns))
        VT_STORE(first_ns, coarse_ns());
    if (nanoseconds > VT_LOAD(longest_ns))
        nanoseconds = __atomic_exchange_n(&longest_ns, nanoseconds, __ATOMIC_ACQ_REL);
    __atomic_add_fetch(&spent_ns, nanoseconds, __ATOMIC_ACQ_REL);
}

bool vt_budget_allows(enum vt_share_of_budget share) {
    uint64_t needed = VT_LOAD(spent_ns) * 100 / share;
    return needed < ALLOWANCE_NS || needed - ALLOWANCE_NS < (coarse_ns() - VT_LOAD(first_ns)) / 100;
}
