/* Streams, events and graphs. */
#include "runtime.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

// clang-format off
FORWARD(cudaDeviceSynchronize, (void), driver.cuCtxSynchronize())
FORWARD(cudaDeviceSetLimit, (CUlimit limit, size_t value), driver.cuCtxSetLimit(limit, value))
FORWARD(cudaStreamCreate, (cudaStream_t *out), driver.cuStreamCreate(out, 0))
FORWARD(cudaStreamCreateWithFlags, (cudaStream_t *out, unsigned flags), driver.cuStreamCreate(out, flags))
FORWARD(cudaStreamDestroy, (cudaStream_t stream), driver.cuStreamDestroy(stream))
FORWARD(cudaStreamBeginCapture, (cudaStream_t stream, unsigned mode), driver.cuStreamBeginCapture(stream, mode))
FORWARD(cudaStreamEndCapture, (cudaStream_t stream, CUgraph *out), driver.cuStreamEndCapture(stream, out))
FORWARD(cudaGraphInstantiateWithFlags, (CUgraphExec *out, CUgraph graph, unsigned long long flags), driver.cuGraphInstantiateWithFlags(out, graph, flags))
FORWARD(cudaGraphLaunch, (CUgraphExec graph, cudaStream_t stream), driver.cuGraphLaunch(graph, stream))
FORWARD(cudaEventCreate, (CUevent *out), DRIVER(cuEventCreate)(out, 0))
FORWARD(cudaStreamGetPriority, (cudaStream_t stream, int *out), *out = 0)
FORWARD(cudaStreamGetFlags, (cudaStream_t stream, unsigned *out), *out = 0)
FORWARD(cudaStreamGetDevice, (cudaStream_t stream, int *out), (*out = rt_device(), 0))
FORWARD(cudaGraphInstantiate, (CUgraphExec *out, CUgraph graph), driver.cuGraphInstantiateWithFlags(out, graph, 0))
WITHOUT_CONTEXT(cudaThreadExchangeStreamCaptureMode, (unsigned *mode), DRIVER(cuThreadExchangeStreamCaptureMode)(mode))
// clang-format on

SAME(cudaDeviceGetLimit, cuCtxGetLimit)
SAME(cudaDeviceGetStreamPriorityRange, cuCtxGetStreamPriorityRange)
SAME(cudaEventCreateWithFlags, cuEventCreate)
SAME(cudaEventDestroy, cuEventDestroy)
SAME(cudaEventElapsedTime, cuEventElapsedTime)
SAME(cudaEventQuery, cuEventQuery)
SAME(cudaEventRecord, cuEventRecord)
SAME(cudaEventRecordWithFlags, cuEventRecordWithFlags)
SAME(cudaEventSynchronize, cuEventSynchronize)
SAME(cudaGraphDestroy, cuGraphDestroy)
SAME(cudaGraphExecDestroy, cuGraphExecDestroy)
SAME(cudaGraphExecUpdate, cuGraphExecUpdate)
SAME(cudaGraphGetNodes, cuGraphGetNodes)
SAME(cudaLaunchHostFunc, cuLaunchHostFunc)
SAME(cudaStreamAddCallback, cuStreamAddCallback)
SAME(cudaStreamCreateWithPriority, cuStreamCreateWithPriority)
SAME(cudaStreamGetCaptureInfo, cuStreamGetCaptureInfo)
SAME(cudaStreamIsCapturing, cuStreamIsCapturing)
SAME(cudaStreamQuery, cuStreamQuery)
SAME(cudaStreamSynchronize, cuStreamSynchronize)
SAME(cudaStreamWaitEvent, cuStreamWaitEvent)
