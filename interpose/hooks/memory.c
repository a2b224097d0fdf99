/* Blocks that come from one call and go with another: plain, managed, pinned, imported. */
#include "base/driver.h"
#include "call/contexts.h"
#include "hooks/hooks.h"
#include "meter/pools.h"

void vt_allocating(struct vt_call *call, enum vt_kind kind, uint64_t bytes) {
    call->bytes = kind == VT_IMPORTED ? -1 : vt_bytes(bytes);
    vt_context_current(call);
    vt_call_stand_for_runtime(call);
    if (kind == VT_PINNED && call->moving < 0)
        call->device = NULL;
    if (kind == VT_ALLOCATED && call->device)
        vt_call_grow(call, call->device, call->bytes, VT_MIN(call->bytes, INT64_MAX / 2) + VT_PAGE);
}

struct vt_block *vt_book(struct vt_call *call, struct vt_site_key site,
                         const struct vt_block *block) {
    /* With no driver to ask, all that a runtime wrapper knows is that there is some GPU. */
    int ordinal = site.kind == VT_PINNED ? VT_HOST : call->device ? call->device->ordinal : 0;
    if (call->context && (site.kind == VT_PINNED || call->context->device == call->device))
        vt_context_use(call->context);
    struct vt_block *booked = vt_block_book_at(block, vt_site(vt_account(ordinal), site));
    if (booked)
        booked->by_runtime = call->runtime;
    vt_call_leave(call);
    return booked;
}

VT_INLINE void add_block(struct vt_call *call, enum vt_kind kind, struct vt_block *block) {
    struct vt_site_key site = vt_call_site(call, kind);
    /* The driver may have emptied any pool to make room. */
    if (kind == VT_ALLOCATED && call->device)
        vt_pools_read_before_peak(call->device, block->bytes + VT_PAGE);
    if (!vt_lock())
        return;
    block->context = call->context;
    struct vt_block *booked = vt_book(call, site, block);
    if (booked) {
        vt_block_index(booked);
        vt_commit(booked->site->account);
    }
    vt_unlock();
}

void vt_allocated(struct vt_call *call, enum vt_kind kind, enum vt_space space, uint64_t key,
                  uint64_t bytes) {
    if (key)
        add_block(call, kind, &(struct vt_block){.key = {space, key}, .bytes = vt_bytes(bytes)});
}

void vt_plain_allocated(struct vt_call *call, uint64_t address, uint64_t bytes) {
    if (address)
        add_block(call, VT_ALLOCATED,
                  &(struct vt_block){
                      .key = {VT_SPACE_POINTER, address}, .bytes = vt_bytes(bytes), .paged = true});
}

/* Opening the same memory again gives the same address, and one more reference to it. */
void vt_shared_opened(struct vt_call *call, CUdeviceptr address) {
    if (!vt_lock())
        return;
    struct vt_block *block = vt_block_find(VT_SPACE_POINTER, address);
    bool again = block && block->site->key.kind == VT_IMPORTED;
    if (again)
        block->references++;
    vt_unlock();
    CUdeviceptr base;
    size_t bytes;
    if (!again && !VT_ASK(cuMemGetAddressRange_v2, &base, &bytes, address))
        vt_allocated(call, VT_IMPORTED, VT_SPACE_POINTER, address, bytes);
}

static void index_again(void *block) {
    vt_block_index(block);
}

static void reference_again(void *block) {
    ((struct vt_block *)block)->references++;
}

/* Locked. The block leaves the index now, for another thread may be given its address as soon as
 * the driver has freed it, and leaves the accounts only when that has happened. Returns NULL if
 * this call is not the one to free it, or only drops one of its references. */
static struct vt_block *take(struct vt_call *call, struct vt_block_key key) {
    struct vt_block *block = vt_block_take(key.space, key.value);
    bool ours = block && (block->by_runtime || !call->runtime);
    bool stays = block && (!ours || block->references);
    if (ours) {
        call->undo.taken = block;
        call->undo.put_back = stays ? reference_again : index_again;
        block->references -= stays;
    }
    if (stays)
        vt_block_index(block);
    return stays ? NULL : block;
}

VT_INLINE struct vt_release begin_freeing(struct vt_call *call, struct vt_block_key key,
                                          bool in_stream_order) {
    struct vt_release release = {.key = key};
    call->releases = true;
    if (!key.value && !call->runtime)
        vt_context_current(call); /* Freeing a null pointer is the idiom that makes a context. */
    vt_call_stand_for_runtime(call);
    if (!vt_lock())
        return release;
    const struct vt_block *block = release.block = take(call, key);
    struct vt_device *device = block && block->site->key.kind == VT_ALLOCATED
                                   ? vt_device_if_known(block->site->account->slot - 1)
                                   : NULL;
    vt_refresh *refresh = NULL;
    if (device) {
        bool stays_in_pool = block->pool && in_stream_order && !block->pool->destroyed;
        refresh = stays_in_pool ? vt_refresh_before_pooled_free(device)
                                : vt_refresh_before_release(device);
        release.pool = block->pool && !stays_in_pool ? block->pool->key : NULL;
        if (!refresh)
            vt_call_enter(call, device, block->bytes);
    }
    vt_unlock();
    if (refresh)
        vt_call_move(call, device, block->bytes, refresh);
    return release;
}

struct vt_release vt_freeing(struct vt_call *call, enum vt_space space, uint64_t key) {
    return begin_freeing(call, (struct vt_block_key){space, key}, false);
}

/* There is no need to ask whether the stream is being captured. If it is, the driver accepts only a
 * graph's own allocations, and those are not in the index. */
struct vt_release vt_freeing_in_stream_order(struct vt_call *call, CUdeviceptr address) {
    return begin_freeing(call, (struct vt_block_key){VT_SPACE_POINTER, address}, true);
}

void vt_freed(struct vt_call *call, struct vt_release release) {
    if (call->runtime && !call->handled && !call->result)
        vt_context_current(call);
    /* A runtime that is shutting down answers without asking the driver. */
    if (call->runtime && !call->handled && call->result && !call->undo.taken) {
        call->runtime = false;
        release = vt_freeing(call, release.key.space, release.key.value);
    }
    if (release.pool && call->device)
        vt_pool_read(call->device, release.pool);
    if (!release.block || !vt_lock())
        return;
    struct vt_account *account = release.block->site->account;
    if (call->device)
        call->device->freed_since_reading = true;
    vt_block_unbook(release.block);
    vt_commit(account);
    vt_call_leave(call);
    vt_unlock();
}
