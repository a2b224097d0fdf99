#include "ledger/unpooled.h"

#include "vramtrack/ledger.h"

static VT_PER_PROCESS struct vt_unpooled by_slot[VT_MAX_DEVICES + 1];

void vt_unpooled_add(int slot, int64_t bytes) {
    by_slot[slot].current += bytes;
    by_slot[slot].peak = VT_MAX(by_slot[slot].peak, by_slot[slot].current);
}

struct vt_unpooled vt_unpooled(int slot) {
    return by_slot[slot];
}

void vt_unpooled_reset_peaks(void) {
    for (int slot = 0; slot <= VT_MAX_DEVICES; slot++)
        by_slot[slot].peak = by_slot[slot].current;
}
