#include "entry/ranges.h"

#include <errno.h>
#include <unistd.h>

#include "ledger/phases.h"

struct ranges {
    unsigned count;
    uint64_t overflow; /* pushes beyond the array: they are no phases, but their pops must match */
    struct {
        const void *domain;
        uint64_t number;
    } open[1024];
};

/* Locked. The upper half of a range's number: a forked child must not end phases of its own with
 * the numbers that it has from its parent. */
static uint64_t process_mark(void) {
    static VT_PER_PROCESS uint64_t mark;
    if (!mark)
        mark = (uint64_t)getpid() << 32;
    return mark;
}

uint64_t vt_range_start(const char *name) {
    if (!vt_lock())
        return 0;
    int error = errno;
    struct vt_phase *phase = vt_phase_enter(name);
    uint64_t number = phase ? vt_phase_number(phase) ^ process_mark() : 0;
    vt_unlock();
    errno = error;
    return number;
}

void vt_range_end(uint64_t number) {
    if (!vt_lock())
        return;
    int error = errno;
    vt_phase_leave(vt_phase_numbered(number ^ process_mark()));
    vt_unlock();
    errno = error;
}

void vt_range_push(const void *domain, const char *name) {
    struct ranges *ranges = vt_scratch(VT_SCRATCH_PHASES, sizeof *ranges);
    if (!ranges)
        return;
    if (ranges->count == VT_COUNT(ranges->open)) {
        ranges->overflow++;
        return;
    }
    ranges->open[ranges->count].domain = domain;
    ranges->open[ranges->count++].number = vt_range_start(name);
}

bool vt_range_pop(const void *domain) {
    struct ranges *ranges = vt_self.scratch[VT_SCRATCH_PHASES];
    if (ranges && ranges->overflow)
        return ranges->overflow--;
    for (unsigned i = ranges ? ranges->count : 0; i--;) {
        if (ranges->open[i].domain != domain)
            continue;
        vt_range_end(ranges->open[i].number);
        ranges->count--;
        memmove(&ranges->open[i], &ranges->open[i + 1], (ranges->count - i) * sizeof *ranges->open);
        return true;
    }
    return false;
}
