// Kokkos views on the host, and one block that is announced as Kokkos's CUDA back end announces a
// view: Debian's Kokkos has only the host back end.
#include <Kokkos_Core.hpp>
#include <cstdio>
#include <cstdlib>
#include <string>

extern "C" int cudaMalloc(void **out, size_t bytes);
extern "C" int cudaFree(void *block);

constexpr size_t MIB = 1 << 20, HEADER = 128;

static void *device_view(const std::string &label, size_t bytes) {
    void *block = nullptr;
    cudaMalloc(&block, bytes + HEADER);
    if (Kokkos::Profiling::profileLibraryLoaded())
        Kokkos::Profiling::allocateData(Kokkos::Profiling::make_space_handle("Cuda"), label, block,
                                        bytes);
    return block;
}

static void own_callback(Kokkos::Profiling::SpaceHandle, const char *label, const void *,
                         uint64_t) {
    std::printf("own callback: %s\n", label);
}

int main(int count, char **arguments) {
    if (count > 1 && std::string(arguments[1]) == "own")
        Kokkos::Tools::Experimental::set_allocate_data_callback(own_callback);
    Kokkos::ScopeGuard guard(count, arguments);
    Kokkos::View<char *, Kokkos::HostSpace> density("density", 6 * MIB);
    { Kokkos::View<char *, Kokkos::HostSpace> flux("flux", 10 * MIB); }
    for (const char *label : {"positions", "forces"})
        device_view(label, label[0] == 'p' ? 24 * MIB : 12 * MIB);
    cudaFree(device_view("scratch", 50 * MIB));
    return 0;
}
