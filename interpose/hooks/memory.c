/* Blocks that come from one call and go with another: plain, managed, pinned, imported. */
#include "base/driver.h"
#include "call/contexts.h"
#include "hooks/hooks.h"
#include "meter/pools.h"
#include "meter/sampler.h"

void vt_allocating(struct vt_call *call, enum vt_kind kind, uint64_t bytes) {
    call->value = kind;
    call->bytes = kind == VT_IMPORTED ? -1 : vt_bytes(bytes);
    vt_context_current(call);
    vt_call_claim(call);
    if (kind == VT_PINNED && call->moving < 0)
        call->device = NULL;
    if (kind == VT_ALLOCATED && call->device)
        vt_call_grow(call, call->device, call->bytes, VT_MIN(call->bytes, INT64_MAX / 2) + VT_PAGE);
}

struct vt_block *vt_book_and_lock(struct vt_call *call, enum vt_kind kind,
                                  const struct vt_block *block) {
    /* With no driver to ask, all that a runtime wrapper knows is that there is some GPU. */
    int ordinal = kind == VT_PINNED ? VT_HOST : call->device ? call->device->ordinal : 0;
    struct vt_site_key key = vt_call_site(call, kind);
    /* Its own pool may have grown, and the driver may have emptied any pool to make room. */
    if (kind == VT_ALLOCATED && call->device)
        vt_pools_read(call->device);
    if (!vt_lock())
        return NULL;
    if (call->context && (kind == VT_PINNED || call->context->device == call->device))
        vt_context_use(call->context);
    struct vt_block *booked = vt_block_book_at(block, vt_site(vt_account(ordinal), key));
    if (!booked) {
        vt_unlock();
        return NULL;
    }
    booked->by_runtime = call->runtime;
    vt_call_leave(call); /* the caller commits before it lets go of the lock */
    return booked;
}

VT_INLINE void add_block(struct vt_call *call, struct vt_block *block) {
    block->context = call->context;
    struct vt_block *booked = vt_book_and_lock(call, (enum vt_kind)call->value, block);
    if (!booked)
        return;
    vt_block_index(booked);
    vt_commit(booked->site->account);
    vt_unlock();
}

void vt_allocated(struct vt_call *call, enum vt_space space, uint64_t key, uint64_t bytes) {
    if (key)
        add_block(call, &(struct vt_block){.key = {space, key}, .bytes = vt_bytes(bytes)});
}

void vt_plain_allocated(struct vt_call *call, uint64_t address, uint64_t bytes) {
    if (address)
        add_block(call, &(struct vt_block){.key = {VT_SPACE_POINTER, address},
                                           .bytes = vt_bytes(bytes),
                                           .paged = true});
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
        vt_allocated(call, VT_SPACE_POINTER, address, bytes);
}

static void index_again(void *block) {
    vt_block_index(block);
}

static void reference_again(void *block) {
    ((struct vt_block *)block)->references++;
}

/* The block leaves the index now, for another thread may be given its address as soon as the
 * driver has freed it, and leaves the accounts only when that has happened. */
void vt_freeing(struct vt_call *call, enum vt_space space, uint64_t key) {
    call->releases = true;
    call->key = (struct vt_block_key){space, key};
    if (!key && !call->runtime)
        vt_context_current(call); /* the idiom that makes a context */
    vt_call_claim(call);
    if (!vt_lock())
        return;
    struct vt_block *block = vt_block_take(space, key);
    struct vt_device *device = NULL;
    bool ours = block && (block->by_runtime || !call->runtime);
    if (block && (!ours || block->references))
        vt_block_index(block);
    if (ours) {
        call->taken = block;
        call->put_back = block->references ? reference_again : index_again;
        block->references -= block->references > 0;
        if (block->site->key.kind == VT_ALLOCATED)
            device = vt_device_if_known(block->site->account->slot - 1);
    }
    bool check = device && vt_peak_wants_reading(device);
    if (device && !check)
        vt_call_enter(call, device, block->bytes);
    vt_unlock();
    if (check) {
        vt_sample(device);
        vt_call_move(call, device, block->bytes);
    }
}

void vt_freed(struct vt_call *call) {
    if (call->runtime && !call->handled && !call->result)
        vt_context_current(call);
    /* A runtime that is shutting down answers without asking the driver. */
    if (call->runtime && !call->handled && call->result && !call->taken) {
        call->runtime = false;
        vt_freeing(call, call->key.space, call->key.value);
    }
    if (call->put_back != index_again)
        return;
    struct vt_block *block = call->taken;
    if (block->pool && call->device)
        vt_pools_read(call->device);
    if (!vt_lock())
        return;
    struct vt_account *account = block->site->account;
    if (call->device)
        call->device->freed_since_reading = true;
    vt_block_unbook(block);
    vt_commit(account);
    vt_call_leave(call);
    vt_unlock();
}
