/* CUB asks which architecture a kernel was built for, and fails unless it is one that the program
 * was compiled for. So the answer has to come from the image, whose headers are laid out as nvcc
 * 12 and 13 write them. */
#include "runtime.h"

struct part {
    uint32_t kind, header_bytes;
    uint64_t bytes;
    uint32_t unused[3], architecture;
};

struct fatbin {
    uint32_t magic;
    uint16_t version, header_bytes;
    uint64_t bytes;
};

/* As in the toolkit's fatbinary_section.h. */
struct wrapper {
    int magic, version;
    const struct fatbin *fatbin;
};

/* The newest that is not above the GPU's. A program for newer GPUs alone gets its first. */
int rt_architecture(const void *image, int capability) {
    const struct fatbin *fatbin = ((const struct wrapper *)image)->fatbin;
    const char *next = (const char *)fatbin + fatbin->header_bytes, *end = next + fatbin->bytes;
    int best = 0;
    while (next < end) {
        const struct part *part = (const struct part *)next;
        int found = (int)part->architecture;
        if (!best || (found <= capability && (found > best || best > capability)))
            best = found;
        next += part->header_bytes + part->bytes;
    }
    return best ?: capability;
}
