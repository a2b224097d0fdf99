/* Stream-ordered allocation. Its blocks outlive contexts. */
#include "base/driver.h"
#include "call/contexts.h"
#include "hooks/hooks.h"
#include "ledger/pooled_tensors.h"
#include "meter/pools.h"

static VT_PER_PROCESS bool any_pool;
static VT_PER_PROCESS uint64_t choices; /* It rises when a device may have a new current pool. */

static struct vt_device *device_of(const struct vt_pool *pool) {
    return pool ? vt_device_if_known(pool->account->record->ordinal) : NULL;
}

/* A pool's cache is charged to the call that made the pool or, for a default one, first used it. */
static void add_unless_known(struct vt_call *call, CUmemoryPool handle, struct vt_device *device,
                             enum vt_kind kind) {
    if (!handle || (!device && kind != VT_PINNED) || !vt_lock())
        return;
    bool known = vt_pool_find(handle);
    vt_unlock();
    if (known)
        return;
    struct vt_site_key key = vt_call_site(call, VT_POOL_CACHE);
    if (!vt_lock())
        return;
    VT_STORE(any_pool, true);
    struct vt_account *account = kind == VT_PINNED ? vt_account(VT_HOST) : device->account;
    if (!vt_pool_find(handle))
        vt_pool_add(handle, account, kind, kind == VT_ALLOCATED ? vt_site(account, key) : NULL);
    vt_unlock();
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
    add_unless_known(call, handle, device || kind != VT_MANAGED ? device : vt_device(0), kind);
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

void vt_current_pool_changed(void) {
    if (!vt_lock())
        return;
    choices++;
    for (int ordinal = 0; ordinal < VT_MAX_DEVICES; ordinal++)
        if (vt_device_if_known(ordinal))
            VT_STORE(vt_device_if_known(ordinal)->current_pool, NULL);
    vt_unlock();
}

/* A stream that the program made may belong to another context than the current one. */
static void find_context(struct vt_call *call, CUstream stream) {
    CUcontext handle;
    if ((uintptr_t)stream > (uintptr_t)CU_STREAM_PER_THREAD &&
        !VT_PEEK(cuStreamGetCtx, stream, &handle) && vt_lock()) {
        call->context = vt_context_find(handle);
        vt_unlock();
    }
    if (call->context)
        call->device = call->context->device;
    else
        vt_context_current(call);
}

/* The answer is kept for as long as no hook has seen the device's pool change. A runtime that
 * allocates past our hooks would change it past them too, so its wrappers ask every time. */
static CUmemoryPool current_pool(struct vt_call *call) {
    struct vt_device *device = call->device;
    CUmemoryPool handle = call->runtime ? NULL : VT_LOAD(device->current_pool);
    if (handle || !vt_lock())
        return handle;
    uint64_t asked_at = choices;
    vt_unlock();
    if (VT_ASK(cuDeviceGetMemPool, &handle, device->ordinal))
        return NULL;
    add_unless_known(call, handle, device, VT_ALLOCATED);
    if (!vt_lock())
        return NULL;
    if (asked_at == choices)
        VT_STORE(device->current_pool, handle);
    vt_unlock();
    return handle;
}

/* Locked. What the sampler has put down to nobody must be explained before this pool is asked. */
static vt_refresh *refresh_before(const struct vt_device *device, int64_t growth) {
    vt_refresh *refresh = vt_refresh_before_growth(device, growth);
    return refresh || !device->unasked_drift ? refresh : vt_pools_update;
}

struct vt_pool_request vt_pool_allocating(struct vt_call *call, uint64_t bytes, CUmemoryPool handle,
                                          CUstream stream) {
    struct vt_pool_request request = {.handle = handle};
    call->bytes = vt_bytes(bytes);
    vt_call_stand_for_runtime(call);
    /* Under capture this only adds a node to a graph, whose own pool will show the memory. */
    if ((call->skip = vt_capturing(vt_call_stream(call, stream))))
        return request;
    find_context(call, stream);
    if (!handle && call->device)
        request.handle = current_pool(call);
    if (!vt_lock())
        return request;
    const struct vt_pool *pool = vt_pool_find(request.handle);
    int64_t asked = VT_MIN(call->bytes, INT64_MAX / 2);
    request.is_new = handle && !pool;
    request.may_grow = !pool || pool->live + asked > VT_MIN(pool->most_live, pool->reserved);
    call->limit = pool ? pool->limit : 0;
    if (pool && call->moving < 0)
        call->device = device_of(pool);
    struct vt_device *device = !pool || pool->kind == VT_ALLOCATED ? call->device : NULL;
    /* A runtime wrapper comes here after its allocation, when a reading would count it twice. */
    vt_refresh *refresh = device && request.may_grow && !call->runtime
                              ? refresh_before(device, VT_MAX(asked - (pool ? pool->cache : 0), 0))
                              : NULL;
    if (device && !refresh)
        vt_call_enter(call, device, call->bytes);
    vt_unlock();
    if (refresh)
        vt_call_move(call, device, call->bytes, refresh);
    return request;
}

/* Locked. */
static void note_block(struct vt_pool *pool, const struct vt_block *block, bool asked) {
    if (asked)
        pool->most_live = VT_MAX(pool->most_live, pool->live);
    else
        vt_pool_set_unasked(pool, true);
    if (!pool->user && block->site->allocator && block->site->allocator->tells_reserved)
        pool->user = block->site->allocator_figures;
}

void vt_pool_allocated(struct vt_call *call, struct vt_pool_request request, CUdeviceptr address) {
    if (!address || call->skip)
        return;
    /* Only now is a handle that the program passed known to be a pool. */
    if (request.is_new)
        add_unless_known(call, request.handle, call->device, VT_ALLOCATED);
    struct vt_site_key site = vt_call_site(call, VT_ALLOCATED);
    if (request.may_grow && request.handle && call->device)
        vt_pool_read(call->device, request.handle);
    if (!vt_lock())
        return;
    struct vt_pool *pool = vt_pool_find(request.handle);
    site.kind = pool ? pool->kind : VT_ALLOCATED;
    struct vt_block *block = vt_book(
        call, site,
        &(struct vt_block){.key = {VT_SPACE_POINTER, address}, .bytes = call->bytes, .pool = pool});
    if (block) {
        if (pool && pool->cache_site)
            note_block(pool, block, request.may_grow);
        vt_block_index(block);
        vt_pooled_tensor_add(block);
        vt_commit(block->site->account);
    }
    vt_unlock();
}

void vt_pool_changing(struct vt_call *call, CUmemoryPool handle) {
    if (!vt_lock())
        return;
    struct vt_device *device = device_of(vt_pool_find(handle));
    vt_refresh *refresh = device ? vt_refresh_before_release(device) : NULL;
    vt_unlock();
    vt_call_move(call, device, 0, refresh);
}

void vt_pool_changed(struct vt_call *call, CUmemoryPool handle) {
    if (!call->device)
        return;
    vt_pool_read(call->device, handle);
    if (!vt_lock())
        return;
    vt_commit(call->device->account);
    vt_unlock();
}

void vt_pool_configured(struct vt_call *call, CUmemoryPool handle, CUmemPool_attribute attribute,
                        const void *value) {
    if (attribute == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD && vt_lock()) {
        struct vt_pool *pool = vt_pool_find(handle);
        if (pool)
            memcpy(&pool->threshold, value, sizeof pool->threshold);
        vt_unlock();
    }
    vt_pool_changed(call, handle);
}

/* A wait may be for any device's work. `choose` is Locked. */
static void refresh_releasing_devices(vt_refresh *choose(const struct vt_device *device)) {
    struct vt_call call;
    if (!VT_LOAD(any_pool) || !vt_call_begin(&call, "", false, false))
        return;
    for (int ordinal = 0; ordinal < VT_MAX_DEVICES; ordinal++) {
        struct vt_device *device = vt_device_if_known(ordinal);
        if (!device || !vt_lock())
            continue;
        vt_refresh *refresh = vt_pools_may_release(device) ? choose(device) : NULL;
        vt_unlock();
        if (refresh)
            refresh(device);
    }
    (void)vt_call_end(&call);
}

void vt_waiting(void) {
    refresh_releasing_devices(vt_refresh_before_release);
}

static vt_refresh *after_wait(const struct vt_device *device) {
    (void)device;
    return vt_pools_update_after_wait;
}

void vt_waited(void) {
    refresh_releasing_devices(after_wait);
}

static void keep_pool(void *pool) {
    vt_pool_set_destroyed(pool, false);
}

void vt_pool_destroying(struct vt_call *call, CUmemoryPool handle) {
    call->releases = true;
    vt_pool_changing(call, handle);
    vt_pool_changed(call, handle); /* This is the last chance to learn what lingers. */
    if (!vt_lock())
        return;
    struct vt_pool *pool = call->undo.taken = vt_pool_find(handle);
    call->undo.put_back = keep_pool;
    if (pool)
        vt_pool_set_destroyed(pool, true);
    vt_unlock();
    if (pool)
        vt_pool_wait_for_readers(pool);
}

void vt_pool_destroyed(struct vt_call *call) {
    struct vt_pool *pool = call->undo.taken;
    vt_current_pool_changed();
    if (!pool || !vt_lock())
        return;
    struct vt_account *account = pool->account;
    vt_pool_end(pool);
    vt_commit(account);
    vt_unlock();
}
