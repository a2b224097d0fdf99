// RMM cannot run on the simulator, so this carries its names: a pool that takes one segment for the
// first buffer, beside a block that the program takes for itself.
#include <cstddef>

extern "C" int cudaMalloc(void **out, size_t bytes);

namespace rmm {
inline namespace release_26_10 {
namespace mr {
class pool_memory_resource {
  public:
    void *allocate(size_t bytes) {
        if (!next)
            cudaMalloc(reinterpret_cast<void **>(&next), size_t{8} << 30);
        next += bytes;
        return next - bytes;
    }

  private:
    char *next = nullptr;
};
} // namespace mr
} // namespace release_26_10
} // namespace rmm

int main() {
    rmm::mr::pool_memory_resource pool;
    pool.allocate(1 << 20);
    void *own = nullptr;
    return cudaMalloc(&own, 64 << 20);
}
