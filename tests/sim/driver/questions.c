/* Questions about a kernel. With lazy loading the driver must load it to answer. */
#include "sim.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

/* Every kernel is a modest one, of which two full blocks fit on a processor. */
static int attribute_of_kernel(CUfunction_attribute attribute) {
    enum { MAX_THREADS, REGISTERS = 4, PTX_VERSION, BINARY_VERSION, MAX_DYNAMIC_SHARED = 8 };
    static const int values[] = {[MAX_THREADS] = 1024,
                                 [REGISTERS] = 32,
                                 [PTX_VERSION] = 80,
                                 [BINARY_VERSION] = 80,
                                 [MAX_DYNAMIC_SHARED] = 48 << 10};
    return attribute <= MAX_DYNAMIC_SHARED ? values[attribute] : 0;
}

#define ANSWER(out, value) (void)((out) && (*(out) = (value), 1))
#define TO_cuFuncGetAttribute ANSWER(out, attribute_of_kernel(attribute))
#define TO_cuKernelGetAttribute TO_cuFuncGetAttribute
#define TO_cuFuncSetAttribute
#define TO_cuFuncSetCacheConfig
#define TO_cuKernelSetAttribute
#define TO_cuKernelSetCacheConfig
#define TO_cuOccupancyAvailableDynamicSMemPerBlock ANSWER(out, 48 << 10)
#define TO_cuOccupancyMaxActiveBlocksPerMultiprocessor ANSWER(out, 2)
#define TO_cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags ANSWER(out, 2)
#define TO_cuOccupancyMaxPotentialBlockSize ANSWER(grid, 2 * PROCESSORS), ANSWER(block, 256)
#define TO_cuOccupancyMaxPotentialBlockSizeWithFlags TO_cuOccupancyMaxPotentialBlockSize
#define TO_cuOccupancyMaxActiveClusters ANSWER(out, 1)
#define TO_cuOccupancyMaxPotentialClusterSize ANSWER(out, 1)

#define LOADS(symbol, base, version, parameters, ...)                                              \
    CUresult symbol parameters {                                                                   \
        ENTER(ACTION);                                                                             \
        TRY(sim_load_kernel(function));                                                            \
        TO_##symbol;                                                                               \
        return 0;                                                                                  \
    }

VT_KERNEL_HOOKS(LOADS)
