/* A program with a pool of its own: one arena, from which it hands out blocks. */
#include <stdio.h>

#include "vramtrack.h"

int cudaMalloc(void **out, size_t bytes);
int cudaFree(void *block);

enum { MIB = 1 << 20 };

static char *arena, *next;

static void *take(size_t bytes, const char *label) {
    void *block = next;
    next += bytes;
    vramtrack_block_add("arena", 0, block, bytes, label);
    return block;
}

static void print_usage(const char *kind) {
    struct vramtrack_bytes bytes = {-1, -1};
    vramtrack_usage(0, kind, &bytes);
    printf("%s %d %d\n", kind, (int)(bytes.current / MIB), (int)(bytes.peak / MIB));
}

int main(int count, char **arguments) {
    (void)arguments;
    cudaMalloc((void **)&arena, (size_t)256 * MIB);
    next = arena;
    take((size_t)40 * MIB, "mesh");
    void *halo = take((size_t)24 * MIB, "halo");
    take((size_t)8 * MIB, NULL);
    vramtrack_block_remove("arena", halo);
    print_usage("tensors");
    print_usage("reserved");
    printf("%d %d %d\n", vramtrack_block_add(NULL, 0, arena, 1, NULL),
           vramtrack_block_add("torch", 0, arena, 1, NULL),
           vramtrack_block_add("arena", 64, arena, 1, NULL));
    if (count > 1) {
        cudaFree(arena);
        print_usage("tensors");
    }
    return 0;
}
