/* Streams, their capture, and graphs. */
#include "sim.h"

enum { GLOBAL = 0, RELAXED = CU_STREAM_CAPTURE_MODE_RELAXED, UPLOAD_FLAG = 2 };

static __thread CUstreamCaptureMode thread_mode;
static __thread struct thing *thread_stream;
static struct thing *graph_pools[MAX_GPUS];
static int captures;

struct thing *sim_stream(CUstream handle) {
    if (handle != CU_STREAM_PER_THREAD)
        return FIND(T_STREAM, handle);
    if (!thread_stream && sim_current())
        thread_stream = sim_make(T_STREAM, 0, NULL, sim_current()->gpu, OBJECTS, 0);
    return thread_stream;
}

struct thing *sim_capturing(CUstream handle) {
    struct thing *stream = captures ? sim_stream(handle) : NULL;
    return stream ? stream->capture.graph : NULL;
}

CUresult sim_unsafe(void) {
    CUresult result = 0;
    if (!captures || thread_mode == RELAXED)
        return 0;
    EACH(stream, T_STREAM) {
        bool own = stream->capture.thread == &thread_mode;
        if (!stream->capture.graph ||
            (own ? stream->capture.mode == RELAXED
                 : stream->capture.mode != GLOBAL || thread_mode != GLOBAL))
            continue;
        stream->capture.broken = true;
        result = CAPTURE_UNSUPPORTED;
    }
    return result;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
    CUstreamCaptureMode old = thread_mode;
    thread_mode = *mode;
    *mode = old;
    return 0;
}

static int64_t stream_bytes(void) {
    return sim_setting("SIM_STREAM", 2 * MIB);
}

CUresult cuStreamCreate(CUstream *out, unsigned flags) {
    (void)flags;
    ENTER(ACTION);
    IN_CONTEXT;
    *out = sim_make(T_STREAM, 0, context, context->gpu, OBJECTS, stream_bytes());
    return 0;
}

CUresult cuStreamCreateWithPriority(CUstream *out, unsigned flags, int priority) {
    (void)priority;
    return cuStreamCreate(out, flags);
}

CUresult cuGreenCtxStreamCreate(CUstream *out, CUgreenCtx handle, unsigned flags, int priority) {
    (void)flags, (void)priority;
    ENTER(ACTION);
    struct thing *green = FIND(T_GREEN, handle);
    NEED(green, INVALID_HANDLE);
    *out = sim_make(T_STREAM, 0, green->parent, green->gpu, OBJECTS, stream_bytes());
    return 0;
}

CUresult cuStreamDestroy_v2(CUstream stream) {
    ENTER(ACTION);
    NEED(FIND(T_STREAM, stream), INVALID_HANDLE);
    sim_destroy(stream);
    return 0;
}

TWIN(cuStreamDestroy_v2, cuStreamDestroy, (CUstream stream), (stream))

CUresult cuStreamGetCtx(CUstream stream, CUcontext *out) {
    ENTER(QUERY);
    NEED(FIND(T_STREAM, stream), INVALID_HANDLE);
    *out = ((struct thing *)stream)->context;
    return 0;
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status) {
    ENTER(QUERY);
    *status = sim_capturing(stream) != NULL;
    return 0;
}

CUresult cuStreamGetCaptureInfo_v2(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id,
                                   CUgraph *graph_out, const CUgraphNode **after, size_t *count) {
    ENTER(QUERY);
    struct thing *graph = sim_capturing(stream);
    *status = graph != NULL;
    if (id)
        *id = graph ? (cuuint64_t)graph->graph.id : 0;
    if (graph_out)
        *graph_out = graph;
    if (after)
        *after = NULL;
    if (count)
        *count = 0;
    return 0;
}

CUresult cuStreamGetCaptureInfo_v3(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id,
                                   CUgraph *graph, const CUgraphNode **after,
                                   const CUgraphEdgeData **edges, size_t *count) {
    if (edges)
        *edges = NULL;
    return cuStreamGetCaptureInfo_v2(stream, status, id, graph, after, count);
}

CUresult cuStreamBeginCaptureToGraph(CUstream handle, CUgraph graph, const CUgraphNode *after,
                                     const CUgraphEdgeData *edges, size_t count,
                                     CUstreamCaptureMode mode) {
    (void)after, (void)edges, (void)count;
    static int64_t ids;
    ENTER(QUERY);
    struct thing *stream = sim_stream(handle);
    NEED(stream && !stream->capture.graph, INVALID_VALUE);
    stream->capture.graph = graph ? graph : sim_make(T_GRAPH, 0, NULL, HOST, GRAPHS, 0);
    stream->capture.graph->graph.id = ++ids;
    stream->capture.mode = mode;
    stream->capture.thread = &thread_mode;
    stream->capture.broken = false;
    captures++;
    return 0;
}

TWIN(cuStreamBeginCaptureToGraph, cuStreamBeginCapture_v2,
     (CUstream stream, CUstreamCaptureMode mode), (stream, NULL, NULL, NULL, 0, mode))

CUresult cuStreamEndCapture(CUstream handle, CUgraph *graph) {
    ENTER(QUERY);
    struct thing *stream = sim_stream(handle);
    NEED(stream && stream->capture.graph, INVALID_VALUE);
    *graph = stream->capture.graph;
    stream->capture.graph = NULL;
    captures--;
    return stream->capture.broken ? CAPTURE_INVALIDATED : 0;
}

CUgraph sim_graph(size_t bytes) {
    __attribute__((cleanup(sim_leave), unused)) const char *entered = __func__;
    (void)sim_enter(__func__, ANY_TIME);
    struct thing *graph = sim_make(T_GRAPH, 0, NULL, HOST, GRAPHS, 0);
    graph->graph.cost = (int64_t)bytes;
    return graph;
}

/* Graphs share the pool, so it needs only as much as the largest. */
static void back(const struct thing *exec) {
    struct thing **pool = &graph_pools[exec->gpu];
    if (!*pool)
        *pool = sim_make(T_LOADED, 0, NULL, exec->gpu, GRAPHS, 0);
    int64_t bytes = sim_round_up(exec->graph.memory, 32 * MIB);
    if (bytes > (*pool)->bytes)
        sim_resize(*pool, bytes);
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *out, CUgraph handle, unsigned long long flags) {
    ENTER(ACTION);
    IN_CONTEXT;
    const struct thing *graph = FIND(T_GRAPH, handle);
    NEED(graph, INVALID_VALUE);
    NEED(graph->graph.cost <= sim_free_bytes(context->gpu), OUT_OF_MEMORY);
    struct thing *exec = *out =
        sim_make(T_EXEC, 0, context, context->gpu, GRAPHS, graph->graph.cost);
    exec->graph = graph->graph;
    if (flags & UPLOAD_FLAG)
        back(exec);
    return 0;
}

CUresult cuGraphInstantiate_v2(CUgraphExec *out, CUgraph graph, CUgraphNode *node, char *log,
                               size_t size) {
    (void)node, (void)log, (void)size;
    return cuGraphInstantiateWithFlags(out, graph, 0);
}

#define WITH_PARAMS (CUgraphExec * out, CUgraph graph, CUDA_GRAPH_INSTANTIATE_PARAMS * options)
TWIN(cuGraphInstantiate_v2, cuGraphInstantiate,
     (CUgraphExec * out, CUgraph graph, CUgraphNode *node, char *log, size_t size),
     (out, graph, node, log, size))
TWIN(cuGraphInstantiateWithFlags, cuGraphInstantiateWithParams, WITH_PARAMS,
     (out, graph, *(uint64_t *)options))
TWIN(cuGraphInstantiateWithFlags, cuGraphInstantiateWithParams_ptsz, WITH_PARAMS,
     (out, graph, *(uint64_t *)options))

CUresult cuGraphLaunch(CUgraphExec exec, CUstream stream) {
    (void)stream;
    ENTER(ACTION);
    NEED(FIND(T_EXEC, exec), INVALID_HANDLE);
    back(exec);
    return 0;
}

TWIN(cuGraphLaunch, cuGraphLaunch_ptsz, (CUgraphExec exec, CUstream stream), (exec, stream))
TWIN(cuGraphLaunch, cuGraphUpload, (CUgraphExec exec, CUstream stream), (exec, stream))
TWIN(cuGraphLaunch, cuGraphUpload_ptsz, (CUgraphExec exec, CUstream stream), (exec, stream))

CUresult cuGraphExecUpdate_v2(CUgraphExec handle, CUgraph from,
                              CUgraphExecUpdateResultInfo *outcome) {
    ENTER(ACTION);
    struct thing *exec = FIND(T_EXEC, handle), *graph = FIND(T_GRAPH, from);
    NEED(exec && graph, INVALID_VALUE);
    exec->graph = graph->graph;
    sim_resize(exec, graph->graph.cost);
    *(CUgraphExecUpdateResult *)outcome = 0;
    return 0;
}

CUresult cuGraphExecUpdate(CUgraphExec exec, CUgraph from, CUgraphNode *node,
                           CUgraphExecUpdateResult *outcome) {
    (void)node;
    return cuGraphExecUpdate_v2(exec, from, outcome);
}

CUresult cuGraphExecDestroy(CUgraphExec exec) {
    ENTER(ACTION);
    NEED(FIND(T_EXEC, exec), INVALID_HANDLE);
    sim_destroy(exec);
    return 0;
}

CUresult cuDeviceGraphMemTrim(CUdevice device) {
    ENTER(ACTION);
    NEED(sim_gpu(device) >= 0, INVALID_DEVICE);
    if (graph_pools[sim_gpu(device)])
        sim_resize(graph_pools[sim_gpu(device)], 0);
    return 0;
}

CUresult cuDeviceGetGraphMemAttribute(CUdevice device, CUgraphMem_attribute attribute,
                                      void *value) {
    ENTER(QUERY);
    NEED(sim_gpu(device) >= 0, INVALID_VALUE);
    TRY(sim_unsafe());
    const struct thing *pool = graph_pools[sim_gpu(device)];
    bool reserved = attribute >= CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT;
    *(uint64_t *)value = pool && reserved ? (uint64_t)pool->bytes : 0;
    return 0;
}
