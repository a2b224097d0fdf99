// Boost.Context's fibers, on stacks with guard pages. They start on one thread and end on another.
#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <cstdlib>
#include <thread>
#include <vector>

namespace context = boost::context;

extern "C" int cudaMalloc(void **block, size_t bytes);

extern "C" __attribute__((noipa)) void take() {
    void *block;
    if (cudaMalloc(&block, 1 << 20))
        std::abort();
}

extern "C" __attribute__((noipa)) context::fiber *serve(context::fiber *caller) {
    for (volatile int turn = 0; turn < 2; turn++) {
        take();
        *caller = std::move(*caller).resume();
    }
    return caller;
}

int main() {
    std::vector<context::fiber> fibers;
    for (int i = 0; i < 20; i++)
        fibers.emplace_back(std::allocator_arg, context::protected_fixedsize_stack(64 << 10),
                            [](context::fiber &&caller) { return std::move(*serve(&caller)); });
    auto resume_all = [&] {
        for (auto &fiber : fibers)
            fiber = std::move(fiber).resume();
    };
    resume_all();
    std::thread(resume_all).join();
}
