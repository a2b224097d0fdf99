// Sorts pairs with Thrust, which takes a temporary buffer. With an argument it then runs out of
// memory. On the simulator, build it with `nvcc -cudart shared`.
#include <cstdio>
#include <thrust/device_vector.h>
#include <thrust/sequence.h>
#include <thrust/sort.h>

static void sort_pairs(size_t count) {
    thrust::device_vector<int> keys(count);     // @keys
    thrust::device_vector<float> values(count); // @values
    thrust::sequence(keys.begin(), keys.end());
    thrust::sort_by_key(keys.begin(), keys.end(), values.begin()); // @sort
    std::printf("vectors %zu\n", count * (sizeof(int) + sizeof(float)));
}

int main(int count, char **) {
    sort_pairs(size_t{1} << 24);
    try {
        if (count > 1)
            sort_pairs(size_t{1} << 40); // @oom
    } catch (const std::bad_alloc &error) {
        std::puts(error.what());
        return 1;
    }
}
