/* Stream-ordered pools. A pool holds its reserved size as cache, and each block moves its bytes. */
#include "sim.h"

enum { RESERVED_HIGH = 6, USED_CURRENT, USED_HIGH }; /* of CUmemPool_attribute */

static struct thing *make_pool(int gpu, enum kind kind) {
    struct thing *pool = sim_make(T_POOL, 0, NULL, gpu, POOL_CACHE, 0);
    pool->pool.kind = kind;
    return pool;
}

static void set_sizes(struct thing *pool, int64_t used, int64_t reserved) {
    pool->pool.used = used;
    pool->pool.reserved = reserved;
    if (used > pool->pool.most_used)
        pool->pool.most_used = used;
    if (reserved > pool->pool.most_reserved)
        pool->pool.most_reserved = reserved;
    if (pool->pool.kind == ALLOCATED)
        sim_resize(pool, reserved - used);
    if (pool->ended && !used)
        sim_destroy(pool);
}

static int64_t in_steps(int64_t bytes) {
    return sim_round_up(bytes, sim_setting("SIM_POOL_STEP", 32 << 20));
}

static void trim(struct thing *pool, uint64_t keep) {
    if (keep >= (uint64_t)pool->pool.reserved)
        return;
    set_sizes(pool, pool->pool.used,
              in_steps((int64_t)keep > pool->pool.used ? (int64_t)keep : pool->pool.used));
}

void sim_release_pools(int gpu) {
    EACH(pool, T_POOL) if (pool->gpu == gpu && !pool->ended) trim(pool, pool->pool.threshold);
}

/* The threshold is a hint: pools give up what they do not use, for another allocation to succeed.
 */
bool sim_make_room(int gpu, int64_t bytes) {
    EACH(pool, T_POOL) {
        if (pool->gpu == gpu && !pool->ended && bytes > sim_free_bytes(gpu))
            trim(pool, 0);
    }
    return bytes <= sim_free_bytes(gpu);
}

static struct thing *default_pool(int gpu) {
    if (!sim.gpus[gpu].default_pool)
        sim.gpus[gpu].default_pool = make_pool(gpu, gpu == HOST ? PINNED : ALLOCATED);
    return sim.gpus[gpu].default_pool;
}

static struct thing *current_pool(int gpu) {
    return sim.gpus[gpu].pool ? sim.gpus[gpu].pool : default_pool(gpu);
}

/* Using a destroyed pool is undefined in the real driver. Here it is loud. */
static struct thing *checked(CUmemoryPool handle) {
    struct thing *pool = FIND(T_POOL, handle);
    if (!pool || pool->ended)
        abort();
    return pool;
}

static CUresult allocate(CUdeviceptr *out, size_t size, struct thing *pool, CUstream stream) {
    IN_CONTEXT;
    int64_t bytes = (int64_t)size;
    struct thing *graph = sim_capturing(stream), *own = FIND(T_STREAM, stream);
    if (!pool)
        pool = current_pool(own ? own->gpu : context->gpu);
    int64_t reserved = in_steps(pool->pool.used + bytes);
    if (reserved < pool->pool.reserved)
        reserved = pool->pool.reserved;
    if (sim_setting("SIM_POOL_FRAGMENTS", 0) && bytes != pool->pool.last_size)
        reserved = pool->pool.reserved + in_steps(bytes);
    pool->pool.last_size = bytes;
    NEED(graph || !pool->pool.limit || reserved <= in_steps(pool->pool.limit), OUT_OF_MEMORY);
    NEED(graph || reserved - pool->pool.reserved <= sim_free_bytes(pool->gpu), OUT_OF_MEMORY);
    *out = sim_new_address(bytes + 1);
    if (graph) {
        graph->graph.memory += bytes;
        sim_make(T_GRAPH_BLOCK, *out, NULL, pool->gpu, GRAPHS, 0)->size = bytes;
        return 0;
    }
    sim_make(T_POOLED, *out, NULL, pool->gpu, pool->pool.kind, bytes)->parent = pool;
    set_sizes(pool, pool->pool.used + bytes, reserved);
    return 0;
}

CUresult cuMemAllocAsync(CUdeviceptr *out, size_t bytes, CUstream stream) {
    ENTER(ACTION);
    return allocate(out, bytes, NULL, stream);
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr *out, size_t bytes, CUmemoryPool pool,
                                 CUstream stream) {
    ENTER(ACTION);
    return allocate(out, bytes, checked(pool), stream);
}

CUresult sim_free_pooled(CUdeviceptr address) {
    struct thing *block = FIND(T_POOLED, address);
    if (!block)
        return FIND(T_GRAPH_BLOCK, address) ? 0 : INVALID_VALUE;
    struct thing *pool = block->parent;
    set_sizes(pool, pool->pool.used - block->bytes, pool->pool.reserved);
    if (sim_is_mapped(address))
        sim_return_address(address, block->bytes + 1);
    sim_destroy(block);
    return 0;
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
    ENTER(ACTION);
    NEED(!sim_capturing(stream) || FIND(T_GRAPH_BLOCK, address), INVALID_VALUE);
    return sim_free_pooled(address);
}

#define OWN(stream) ((stream) ? (stream) : CU_STREAM_PER_THREAD)
TWIN(cuMemAllocAsync, cuMemAllocAsync_ptsz, (CUdeviceptr * out, size_t bytes, CUstream stream),
     (out, bytes, OWN(stream)))
TWIN(cuMemAllocFromPoolAsync, cuMemAllocFromPoolAsync_ptsz,
     (CUdeviceptr * out, size_t bytes, CUmemoryPool pool, CUstream stream),
     (out, bytes, pool, OWN(stream)))
TWIN(cuMemFreeAsync, cuMemFreeAsync_ptsz, (CUdeviceptr address, CUstream stream),
     (address, OWN(stream)))

CUresult cuMemPoolCreate(CUmemoryPool *out, const CUmemPoolProps *props) {
    ENTER(ACTION);
    int gpu = sim_gpu_at(&props->location);
    NEED(gpu >= 0, INVALID_DEVICE);
    *out = make_pool(gpu, props->allocType == CU_MEM_ALLOCATION_TYPE_MANAGED ? MANAGED
                          : gpu == HOST                                      ? PINNED
                                                                             : ALLOCATED);
    FIND(T_POOL, *out)->pool.limit = (int64_t)props->maxSize;
    return 0;
}

CUresult cuMemPoolDestroy(CUmemoryPool handle) {
    ENTER(ACTION);
    struct thing *pool = checked(handle);
    NEED(pool != sim.gpus[pool->gpu].default_pool, INVALID_VALUE);
    if (sim.gpus[pool->gpu].pool == pool)
        sim.gpus[pool->gpu].pool = NULL;
    pool->ended = true;
    set_sizes(pool, pool->pool.used, pool->pool.reserved);
    return 0;
}

CUresult cuMemGetDefaultMemPool(CUmemoryPool *out, CUmemLocation *location,
                                CUmemAllocationType type) {
    ENTER(QUERY);
    NEED(sim_gpu_at(location) >= 0 && type == CU_MEM_ALLOCATION_TYPE_PINNED, INVALID_VALUE);
    *out = default_pool(sim_gpu_at(location));
    return 0;
}

CUresult cuMemGetMemPool(CUmemoryPool *out, CUmemLocation *location, CUmemAllocationType type) {
    ENTER(QUERY);
    NEED(sim_gpu_at(location) >= 0 && type == CU_MEM_ALLOCATION_TYPE_PINNED, INVALID_VALUE);
    TRY(sim_unsafe());
    *out = current_pool(sim_gpu_at(location));
    return 0;
}

#define ON(device)                                                                                 \
    &(CUmemLocation){CU_MEM_LOCATION_TYPE_DEVICE, device}, CU_MEM_ALLOCATION_TYPE_PINNED
TWIN(cuMemGetDefaultMemPool, cuDeviceGetDefaultMemPool, (CUmemoryPool * out, CUdevice device),
     (out, ON(device)))
TWIN(cuMemGetMemPool, cuDeviceGetMemPool, (CUmemoryPool * out, CUdevice device), (out, ON(device)))

CUresult cuDeviceSetMemPool(CUdevice device, CUmemoryPool pool) {
    ENTER(ACTION);
    sim.gpus[sim_gpu(device)].pool = checked(pool);
    return 0;
}

CUresult cuMemSetMemPool(CUmemLocation *location, CUmemAllocationType type, CUmemoryPool pool) {
    ENTER(ACTION);
    NEED(sim_gpu_at(location) >= 0 && type == CU_MEM_ALLOCATION_TYPE_PINNED, INVALID_VALUE);
    sim.gpus[sim_gpu_at(location)].pool = checked(pool);
    return 0;
}

CUresult cuMemPoolTrimTo(CUmemoryPool pool, size_t keep) {
    ENTER(ACTION);
    trim(checked(pool), keep);
    return 0;
}

CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void *value) {
    ENTER(ACTION);
    TRY(sim_unsafe());
    if (attribute == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD)
        checked(pool)->pool.threshold = *(uint64_t *)value;
    if (attribute == RESERVED_HIGH)
        checked(pool)->pool.most_reserved = checked(pool)->pool.reserved;
    if (attribute == USED_HIGH)
        checked(pool)->pool.most_used = checked(pool)->pool.used;
    return 0;
}

CUresult cuMemPoolGetAttribute(CUmemoryPool handle, CUmemPool_attribute attribute, void *value) {
    ENTER(QUERY);
    TRY(sim_unsafe());
    const struct thing *pool = checked(handle);
    const uint64_t values[] = {[CU_MEMPOOL_ATTR_RELEASE_THRESHOLD] = pool->pool.threshold,
                               [CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT] = pool->pool.reserved,
                               [RESERVED_HIGH] = pool->pool.most_reserved,
                               [USED_CURRENT] = pool->pool.used,
                               [USED_HIGH] = pool->pool.most_used};
    NEED(attribute >= CU_MEMPOOL_ATTR_RELEASE_THRESHOLD && attribute <= USED_HIGH, INVALID_VALUE);
    *(uint64_t *)value = values[attribute];
    return 0;
}
