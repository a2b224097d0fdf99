/* Events and waiting. Work is done as soon as it is launched, except for PyTorch's spin_kernel
 * (torch.cuda._sleep), which keeps its stream busy until the program waits for it. Time is counted
 * in rounds: a stream or an event is busy if it holds the current one, and a wait starts the next.
 */
#include "sim.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

static int64_t current_round = 1, default_stream_round;

static int64_t *round_of(CUstream handle) {
    struct thing *stream = sim_stream(handle);
    return stream ? &stream->capture.busy_in : &default_stream_round;
}

void sim_keep_busy(CUstream stream) {
    *round_of(stream) = current_round;
}

static CUresult wait_for(int64_t round) {
    IN_CONTEXT;
    TRY(sim_unsafe());
    current_round += round == current_round;
    sim_release_pools(context->gpu);
    return 0;
}

CUresult cuCtxSynchronize(void) {
    ENTER(QUERY);
    return wait_for(current_round);
}

CUresult cuStreamSynchronize(CUstream stream) {
    ENTER(QUERY);
    return wait_for(*round_of(stream));
}

CUresult cuEventSynchronize(CUevent event) {
    ENTER(QUERY);
    return wait_for(FIND(T_EVENT, event) ? FIND(T_EVENT, event)->size : 0);
}

TWIN(cuCtxSynchronize, cuCtxSynchronize_v2, (CUcontext context), ())
TWIN(cuStreamSynchronize, cuStreamSynchronize_ptsz, (CUstream stream), (stream))

CUresult cuStreamQuery(CUstream stream) {
    ENTER(QUERY);
    return *round_of(stream) == current_round ? NOT_READY : 0;
}

CUresult cuEventCreate(CUevent *out, unsigned flags) {
    ENTER(ACTION);
    IN_CONTEXT;
    *out = sim_make(T_EVENT, 0, context, context->gpu, OBJECTS, sim_setting("SIM_EVENT", 0));
    return 0;
}

#define ON_EVENT                                                                                   \
    ENTER(QUERY);                                                                                  \
    struct thing *event = FIND(T_EVENT, handle);                                                   \
    NEED(event, INVALID_HANDLE)

CUresult cuEventDestroy_v2(CUevent handle) {
    ON_EVENT;
    sim_destroy(event);
    return 0;
}

CUresult cuEventRecord(CUevent handle, CUstream stream) {
    ON_EVENT;
    event->size = *round_of(stream);
    return 0;
}

TWIN(cuEventDestroy_v2, cuEventDestroy, (CUevent event), (event))
TWIN(cuEventRecord, cuEventRecordWithFlags, (CUevent event, CUstream stream, unsigned flags),
     (event, stream))

CUresult cuEventQuery(CUevent handle) {
    ON_EVENT;
    return event->size == current_round ? NOT_READY : 0;
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent handle, unsigned flags) {
    ON_EVENT;
    if (event->size == current_round)
        sim_keep_busy(stream);
    return 0;
}

CUresult cuEventElapsedTime_v2(float *milliseconds, CUevent start, CUevent end) {
    *milliseconds = 1;
    return 0;
}

TWIN(cuEventElapsedTime_v2, cuEventElapsedTime, (float *out, CUevent start, CUevent end),
     (out, start, end))

CUresult cuLaunchHostFunc(CUstream stream, void (*function)(void *), void *data) {
    function(data);
    return 0;
}

CUresult cuStreamAddCallback(CUstream stream, void (*function)(CUstream, CUresult, void *),
                             void *data, unsigned flags) {
    function(stream, 0, data);
    return 0;
}
