/* Entries that frameworks look for and that have no bearing on memory. The first kind succeeds and
 * does nothing. The second refuses, as a driver may: the private export tables are never imitated.
 */
#include "sim.h"

#define GIVES(name, result)                                                                        \
    CUresult name(void) {                                                                          \
        return result;                                                                             \
    }
#define SUCCEEDS(name) GIVES(name, 0)
#define REFUSES(name) GIVES(name, CUDA_ERROR_NOT_SUPPORTED)

SUCCEEDS(cuCtxEnablePeerAccess)
SUCCEEDS(cuDevicePrimaryCtxSetFlags_v2)
SUCCEEDS(cuGraphExecChildGraphNodeSetParams)
SUCCEEDS(cuGraphExecKernelNodeSetParams_v2)
SUCCEEDS(cuGraphExecMemcpyNodeSetParams)
SUCCEEDS(cuGraphExecMemsetNodeSetParams)
SUCCEEDS(cuGraphExecNodeSetParams)
SUCCEEDS(cuGraphKernelNodeSetAttribute)
SUCCEEDS(cuMemPoolSetAccess)

REFUSES(cuDevResourceGenerateDesc)
REFUSES(cuDevSmResourceSplitByCount)
REFUSES(cuDeviceGetDevResource)
REFUSES(cuGetExportTable)
REFUSES(cuLinkAddData_v2)
REFUSES(cuLinkComplete)
REFUSES(cuLinkCreate_v2)
REFUSES(cuMulticastUnbind)
REFUSES(cuTensorMapEncodeTiled)
