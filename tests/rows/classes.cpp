// Memory that is taken through a container, its allocator and a checked call.
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <map>
#include <string>

extern "C" {
int cuInit(unsigned flags);
int cuDevicePrimaryCtxRetain(void **context, int device);
int cuCtxSetCurrent(void *context);
int cuMemAlloc_v2(uint64_t *address, size_t bytes);
}

constexpr size_t MIB = 1 << 20;

namespace gpu {
struct Arena {
    uint64_t allocate(size_t bytes) {
        uint64_t address;
        if (cuMemAlloc_v2(&address, bytes))
            std::exit(1);
        return address;
    }
};

template <class T, class Tag = std::map<std::string, T>> struct Buffer {
    uint64_t address;
    explicit Buffer(size_t bytes) : address(Arena().allocate(bytes)) {
    }
};
} // namespace gpu

template <class Real> struct Solver {
    void assemble() {
        gpu::Buffer<Real> matrix(400 * MIB); // @matrix
        gpu::Buffer<int> indexes(100 * MIB); // @indexes
    }
};

static void precondition() {
    gpu::Buffer<float> factors(200 * MIB); // @factors
}

int main() {
    void *context;
    if (cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context))
        return 1;
    Solver<std::pair<double, long>>().assemble();
    precondition();
}
