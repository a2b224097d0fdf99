#include "base/driver.h"

#include "base/base.h"
#include "base/loader.h"

static void *handle;
struct vt_queries vt_queries;
static VT_PER_PROCESS bool exiting;

/* Threads may race here: all of them store the same values, and none waits for another. */
void *vt_driver(void) {
    void *found = VT_LOAD(handle);
    if (found)
        return found;
    found = vt_open("libcuda.so.1", RTLD_NOLOAD);
    if (!found)
        return NULL;
#define RESOLVE(symbol, type, parameters) VT_STORE(vt_queries.symbol, vt_symbol(found, #symbol));
    VT_QUERIES(RESOLVE)
    VT_STORE(handle, found);
    return found;
}

CUstreamCaptureMode vt_relax(void) {
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    (void)VT_PEEK(cuThreadExchangeStreamCaptureMode, &mode);
    return mode;
}

void vt_unrelax(CUstreamCaptureMode mode) {
    if (mode != CU_STREAM_CAPTURE_MODE_RELAXED)
        (void)VT_PEEK(cuThreadExchangeStreamCaptureMode, &mode);
}

bool vt_capturing(CUstream stream) {
    CUstreamCaptureStatus status = 0;
    return stream && !VT_PEEK(cuStreamIsCapturing, stream, &status) && status;
}

size_t vt_stack_limit(void) {
    size_t bytes = 0;
    (void)VT_ASK(cuCtxGetLimit, &bytes, CU_LIMIT_STACK_SIZE);
    return bytes;
}

bool vt_exiting(void) {
    return VT_LOAD(exiting);
}

void vt_begin_exiting(void) {
    VT_STORE(exiting, true);
}
