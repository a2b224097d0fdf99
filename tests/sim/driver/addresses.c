/* Device addresses. With SIM_MAPPED they are real memory, which frameworks need: they write to
 * pinned blocks, and read back what they copied to the device. */
#include <sys/mman.h>

#include "sim.h"

enum { FREE_RANGES = 64 };

/* Only the pages that are touched cost anything. PyTorch reserves more than a whole GPU for each
 * expandable segment. */
#define MAPPED_BYTES (1ULL << 45)

static uint64_t mapping;
static struct range {
    uint64_t start;
    int64_t bytes;
} freed[FREE_RANGES];

static int64_t in_pages(int64_t bytes) {
    return sim_round_up(bytes, sim_setting("SIM_PAGE", 2 << 20));
}

static uint64_t first_address(void) {
    if (!sim_setting("SIM_MAPPED", 0))
        return 0x700000000000;
    void *memory = mmap((void *)(1ULL << 44), MAPPED_BYTES, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        abort();
    madvise(memory, MAPPED_BYTES, MADV_DONTDUMP);
    madvise(memory, MAPPED_BYTES, MADV_NOHUGEPAGE);
    mapping = (uintptr_t)memory;
    return (uint64_t)in_pages((int64_t)mapping);
}

bool sim_is_mapped(uint64_t address) {
    return mapping && address - mapping < MAPPED_BYTES;
}

/* A freed range is given out again at once, as the real driver does. */
uint64_t sim_new_address(int64_t bytes) {
    static uint64_t next;
    if (!next)
        next = first_address();
    bytes = in_pages(bytes);
    for (struct range *range = freed; range < freed + FREE_RANGES; range++) {
        if (range->bytes != bytes)
            continue;
        range->bytes = 0;
        return range->start;
    }
    next += (uint64_t)bytes;
    return next - (uint64_t)bytes;
}

void sim_return_address(uint64_t address, int64_t bytes) {
    static unsigned turn;
    if (sim_is_mapped(address))
        madvise((void *)address, (size_t)in_pages(bytes), MADV_DONTNEED);
    if (address > UINT32_MAX) /* The first entries' 32-bit addresses are never used again. */
        freed[turn++ % FREE_RANGES] = (struct range){address, in_pages(bytes)};
}
