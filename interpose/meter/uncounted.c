#include "meter/uncounted.h"

#include "ledger/accounts.h"

#define MORE_THAN_ANY_GPU ((int64_t)1 << 42)

static VT_PER_PROCESS _Atomic int64_t under_way;
static VT_PER_PROCESS _Atomic bool ever_bypassed;

void vt_uncounted_begin(int64_t bytes) {
    bytes = (bytes < 0 ? MORE_THAN_ANY_GPU : VT_MIN(bytes, MORE_THAN_ANY_GPU)) + 2 * VT_PAGE;
    under_way += bytes - vt_self.uncounted;
    vt_self.uncounted = bytes;
}

void vt_uncounted_end(bool bypassed) {
    if (!vt_self.uncounted)
        return;
    if (bypassed)
        ever_bypassed = true;
    under_way -= vt_self.uncounted;
    vt_self.uncounted = 0;
}

int64_t vt_uncounted_bytes(bool for_window) {
    return for_window && !ever_bypassed ? 0 : under_way - vt_self.uncounted;
}
