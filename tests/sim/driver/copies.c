/* Copies, fills, and questions about pointers. Bytes move only with SIM_MAPPED. */
#include "sim.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

enum { ON_HOST = 1, ON_DEVICE = 2 };

/* No kernel reads what a large write leaves, so it would only cost time and memory. */
static bool is_worth_writing(CUdeviceptr to, size_t bytes) {
    return sim_setting("SIM_MAPPED", 0) && (bytes <= MIB || !sim_is_mapped(to));
}

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
    ENTER(QUERY);
    NEED(!bytes || (to && from), INVALID_VALUE);
    if (is_worth_writing(to, bytes))
        memmove((void *)to, (void *)from, bytes);
    return 0;
}

CUresult cuMemcpyHtoD_v2(CUdeviceptr to, const void *from, size_t bytes) {
    if (sim_setting("SIM_MAPPED", 0))
        return cuMemcpy(to, (uintptr_t)from, bytes);
    ENTER(QUERY);
    const struct thing *block = FIND(T_PLAIN, to);
    return from && block && (int64_t)bytes <= block->bytes ? 0 : INVALID_VALUE;
}

#define COPY(name, ...)                                                                            \
    TWIN(cuMemcpy, name, (CUdeviceptr to, CUdeviceptr from, size_t bytes, ##__VA_ARGS__),          \
         (to, from, bytes))
COPY(cuMemcpyDtoH_v2)
COPY(cuMemcpyDtoD_v2)
COPY(cuMemcpyAsync, CUstream stream)
COPY(cuMemcpyHtoDAsync_v2, CUstream stream)
COPY(cuMemcpyDtoHAsync_v2, CUstream stream)
COPY(cuMemcpyDtoDAsync_v2, CUstream stream)
TWIN(cuMemcpy, cuMemcpyPeerAsync,
     (CUdeviceptr to, CUcontext there, CUdeviceptr from, CUcontext here, size_t bytes,
      CUstream stream),
     (to, from, bytes))

static CUresult fill(CUdeviceptr to, const void *value, size_t size, size_t count) {
    ENTER(QUERY);
    if (!is_worth_writing(to, size * count))
        return 0;
    if (size == 1)
        memset((void *)to, *(const char *)value, count);
    for (size_t i = 0; size > 1 && i < count; i++)
        memcpy((char *)to + i * size, value, size);
    return 0;
}

#define FILL(name, type, ...)                                                                      \
    TWIN(fill, name, (CUdeviceptr to, type value, size_t count, ##__VA_ARGS__),                    \
         (to, &value, sizeof value, count))
FILL(cuMemsetD8_v2, unsigned char)
FILL(cuMemsetD32_v2, unsigned)
FILL(cuMemsetD8Async, unsigned char, CUstream stream)
FILL(cuMemsetD16Async, unsigned short, CUstream stream)
FILL(cuMemsetD32Async, unsigned, CUstream stream)
TWIN(fill, cuStreamWriteValue32_v2,
     (CUstream stream, CUdeviceptr to, uint32_t value, unsigned flags), (to, &value, 4, 1))
TWIN(fill, cuStreamWriteValue64_v2,
     (CUstream stream, CUdeviceptr to, uint64_t value, unsigned flags), (to, &value, 8, 1))

static const struct thing *block_around(CUdeviceptr address, int64_t *bytes) {
    for (const struct thing *thing = sim.things; thing; thing = thing->hh.next) {
        uint64_t type = thing->key.type;
        *bytes = type == T_MAPPING || type == T_GRAPH_BLOCK ? thing->size : thing->bytes;
        if ((type == T_PLAIN || type == T_BLOCK || type == T_POOLED || type == T_REGISTERED ||
             type == T_MAPPING || type == T_GRAPH_BLOCK) &&
            address - thing->key.value < (uint64_t)*bytes)
            return thing;
    }
    return NULL;
}

CUresult cuPointerGetAttribute(void *out, unsigned attribute, CUdeviceptr address) {
    enum { OWNER = 1, TYPE, FOR_DEVICE, FOR_HOST, IS_MANAGED = 8, ORDINAL, START = 11, SIZE };
    ENTER(QUERY);
    int64_t bytes;
    const struct thing *block = block_around(address, &bytes);
    NEED(block, INVALID_VALUE);
    bool on_host = block->gpu == HOST;
    if (attribute == OWNER)
        *(CUcontext *)out = block->context;
    else if (attribute == TYPE)
        *(unsigned *)out = on_host ? ON_HOST : ON_DEVICE;
    else if (attribute == FOR_DEVICE || attribute == FOR_HOST)
        *(CUdeviceptr *)out = address;
    else if (attribute == IS_MANAGED)
        *(bool *)out = block->kind == MANAGED;
    else if (attribute == ORDINAL)
        *(int *)out = on_host ? 0 : sim_ordinal(block->gpu);
    else if (attribute == START || attribute == SIZE)
        *(uint64_t *)out = attribute == START ? block->key.value : (uint64_t)bytes;
    else
        return INVALID_VALUE;
    return 0;
}

CUresult cuMemHostGetDevicePointer_v2(CUdeviceptr *out, void *address, unsigned flags) {
    *out = (uintptr_t)address;
    return 0;
}
