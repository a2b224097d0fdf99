/* How Kokkos from release 3.7 on finds its tool, in a build without the interface for callbacks. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>

int cudaMalloc(void **out, size_t bytes);

struct space {
    char name[64];
};

int main(void) {
    if (getenv("KOKKOS_PROFILE_LIBRARY"))
        return 3; /* Kokkos would warn. */
    const char *path = getenv("KOKKOS_TOOLS_LIBS");
    void *tool = path ? dlopen(path, RTLD_NOW | RTLD_GLOBAL) : NULL, *block;
    void (*announce)(struct space, const char *, const void *, uint64_t) =
        tool ? dlsym(tool, "kokkosp_allocate_data") : NULL;
    cudaMalloc(&block, (4 << 20) + 128);
    if (announce)
        announce((struct space){"Cuda"}, "velocity", block, 4 << 20);
    return tool && dlsym(tool, "kokkosp_begin_parallel_for");
}
