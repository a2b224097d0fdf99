/* Stream-ordered allocation. Its blocks outlive contexts. */
#include "base/driver.h"
#include "call/contexts.h"
#include "hooks/hooks.h"
#include "meter/pools.h"
#include "meter/sampler.h"

static VT_PER_PROCESS bool any_pool;

static struct vt_device *device_of(const struct vt_pool *pool) {
    return pool ? vt_device_if_known(pool->account->record->ordinal) : NULL;
}

static struct vt_pool *find(CUmemoryPool handle) {
    if (!vt_lock())
        return NULL;
    struct vt_pool *pool = vt_pool_find(handle);
    vt_unlock();
    return pool;
}

/* A pool's cache is charged to the call that made the pool or, for a default one, first used it. */
static struct vt_pool *find_or_add(struct vt_call *call, CUmemoryPool handle,
                                   struct vt_device *device, enum vt_kind kind) {
    struct vt_pool *pool = find(handle);
    if (pool || !handle || (!device && kind != VT_PINNED))
        return pool;
    struct vt_site_key key = vt_call_site(call, VT_POOL_CACHE);
    if (!vt_lock())
        return NULL;
    VT_STORE(any_pool, true);
    struct vt_account *account = kind == VT_PINNED ? vt_account(VT_HOST) : device->account;
    if (!(pool = vt_pool_find(handle)))
        pool =
            vt_pool_add(handle, account, kind, kind == VT_ALLOCATED ? vt_site(account, key) : NULL);
    vt_unlock();
    return pool;
}

void vt_pool_made(struct vt_call *call, CUmemoryPool handle, const CUmemLocation *location,
                  CUmemAllocationType type) {
    int ordinal = vt_location_ordinal(*location);
    bool on_device = ordinal >= 0;
    enum vt_kind kind = on_device ? VT_ALLOCATED : VT_PINNED;
    if (type == CU_MEM_ALLOCATION_TYPE_MANAGED)
        kind = VT_MANAGED;
    vt_context_current(call);
    struct vt_device *device = on_device ? vt_device(ordinal) : call->device;
    (void)find_or_add(call, handle, device || kind != VT_MANAGED ? device : vt_device(0), kind);
}

void vt_pool_created(struct vt_call *call, CUmemoryPool handle, const CUmemPoolProps *properties) {
    vt_pool_made(call, handle, &properties->location, properties->allocType);
    if (!vt_lock())
        return;
    struct vt_pool *pool = vt_pool_find(handle);
    if (pool)
        pool->limit = vt_bytes(properties->maxSize);
    vt_unlock();
}

/* Without a pool, the memory comes from the current pool of the stream's device. */
static struct vt_device *device_of_stream(struct vt_call *call, CUstream stream) {
    CUcontext handle;
    struct vt_device *device = call->device;
    if ((uintptr_t)stream > (uintptr_t)CU_STREAM_PER_THREAD &&
        !VT_ASK(cuStreamGetCtx, stream, &handle) && vt_lock()) {
        struct vt_context *context = vt_context_find(handle);
        if (context)
            device = context->device;
        vt_unlock();
    }
    return device;
}

void vt_pool_allocating(struct vt_call *call, uint64_t bytes, CUmemoryPool handle,
                        CUstream stream) {
    call->bytes = vt_bytes(bytes);
    vt_context_current(call);
    vt_call_claim(call);
    /* Under capture this only adds a node to a graph, whose own pool will show the memory. */
    if ((call->skip = vt_capturing(vt_call_stream(call, stream))))
        return;
    struct vt_pool *pool = handle ? find(handle) : NULL;
    struct vt_device *device = pool ? device_of(pool) : device_of_stream(call, stream);
    if (!handle && device && !VT_ASK(cuDeviceGetMemPool, &handle, device->ordinal))
        pool = find_or_add(call, handle, device, VT_ALLOCATED);
    call->object = handle;
    call->limit = pool ? pool->limit : 0;
    if (call->moving < 0)
        call->device = device;
    if (device && (!pool || pool->kind == VT_ALLOCATED))
        vt_call_grow(call, device, call->bytes, 0);
}

void vt_pool_allocated(struct vt_call *call, CUdeviceptr address) {
    if (!address || call->skip)
        return;
    /* Only now is a handle that the program passed known to be a pool. */
    struct vt_pool *pool = find_or_add(call, (void *)call->object, call->device, VT_ALLOCATED);
    struct vt_block *block = vt_book_and_lock(
        call, pool ? pool->kind : VT_ALLOCATED,
        &(struct vt_block){.key = {VT_SPACE_POINTER, address}, .bytes = call->bytes, .pool = pool});
    if (!block)
        return;
    vt_block_index(block);
    vt_commit(block->site->account);
    vt_unlock();
}

void vt_pool_freeing(struct vt_call *call, CUdeviceptr address, CUstream stream) {
    if (call->runtime || vt_exiting() || !vt_capturing(vt_call_stream(call, stream)))
        vt_freeing(call, VT_SPACE_POINTER, address);
    else
        vt_call_claim(call);
}

void vt_pool_changing(struct vt_call *call, CUmemoryPool handle) {
    struct vt_device *device = device_of(find(handle));
    if (!device || !vt_lock())
        return;
    bool check = vt_peak_wants_reading(device);
    vt_unlock();
    if (check)
        vt_sample(device);
    vt_call_move(call, device, 0);
}

void vt_pool_changed(struct vt_call *call) {
    if (call->device)
        vt_pools_update(call->device);
}

/* Locked. */
static bool may_release(const struct vt_device *device) {
    const struct vt_pool *pool;
    DL_FOREACH(device->account->pools, pool)
        if (pool->key && pool->cache && (uint64_t)pool->reserved > pool->threshold)
            return true;
    return false;
}

/* A wait may be for any device's work. */
void vt_waited(void) {
    struct vt_call call;
    if (!VT_LOAD(any_pool) || !vt_call_begin(&call, "", false, false))
        return;
    for (int ordinal = 0; ordinal < VT_MAX_DEVICES; ordinal++) {
        struct vt_device *device = vt_device_if_known(ordinal);
        if (!device || !vt_lock())
            continue;
        bool released = may_release(device);
        vt_unlock();
        if (released)
            vt_pools_update(device);
    }
    (void)vt_call_end(&call);
}

static void keep_pool(void *pool) {
    vt_pool_set_destroyed(pool, false);
}

void vt_pool_destroying(struct vt_call *call, CUmemoryPool handle) {
    call->releases = true;
    vt_pool_changing(call, handle);
    vt_pool_changed(call); /* the last chance to learn what lingers */
    if (!vt_lock())
        return;
    struct vt_pool *pool = call->taken = vt_pool_find(handle);
    call->put_back = keep_pool;
    if (pool)
        vt_pool_set_destroyed(pool, true);
    vt_unlock();
    if (pool)
        vt_pool_wait_for_readers(pool);
}

void vt_pool_destroyed(struct vt_call *call) {
    struct vt_pool *pool = call->taken;
    if (!pool || !vt_lock())
        return;
    vt_pool_retire(pool);
    vt_commit(pool->account);
    vt_unlock();
}
