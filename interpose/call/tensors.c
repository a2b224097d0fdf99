#include "call/tensors.h"

#include <stdio.h>

#include "base/settings.h"
#include "call/call.h"
#include "ledger/history.h"
#include "ledger/store.h"
#include "process/activate.h"
#include "stack/collector.h"

bool vt_tensors_followed(int ordinal) {
    int64_t which = vt_option(VT_OPTION_TENSORS);
    if (ordinal == VT_HOST)
        return which == VT_TENSORS_ALL;
    return which != VT_TENSORS_OFF && ordinal >= 0 && ordinal < VT_MAX_DEVICES;
}

static bool begin(struct vt_call *call, const struct vt_tensor *tensor) {
    return vt_tensors_followed(tensor->ordinal) &&
           vt_call_begin(call, tensor->api ? tensor->api : tensor->allocator->api, false, false);
}

static void end(struct vt_call *call) {
    call->handled = true;
    (void)vt_call_end(call);
}

/* Locked. */
static bool book(const struct vt_tensor *tensor, struct vt_site_key key) {
    struct vt_account *account = vt_account(tensor->ordinal);
    struct vt_block *block = vt_block_book_at(
        &(struct vt_block){.key = {vt_space_of(tensor->allocator), (uintptr_t)tensor->address},
                           .bytes = tensor->bytes},
        vt_site(account, key));
    if (!block || !block->site->allocator_figures)
        return false;
    vt_block_index(block);
    if (tensor->ordinal != VT_HOST) {
        struct vt_allocator_record *figures = block->site->allocator_figures;
        if (tensor->allocator->tells_reserved && figures->reserved != tensor->reserved)
            vt_account_reserve(account, figures, tensor->reserved);
        if (vt_header()->cuda_tensors)
            vt_header()->cuda_tensors = VT_TENSOR_SEEN;
    }
    vt_commit(account);
    return true;
}

bool vt_tensor_add(const struct vt_tensor *tensor) {
    struct vt_call call;
    if (tensor->bytes <= 0 || !begin(&call, tensor))
        return false;
    struct vt_traits_record traits = {0};
    struct vt_site_key key = {.kind = VT_TENSORS, .stack = vt_stack(), .api = vt_literal(call.api)};
    bool booked = false;
    vt_collector_watch();
    if (vt_lock()) {
        if (tensor->label)
            traits.label = vt_label(tensor->label);
        key.traits = vt_traits(tensor->allocator, traits);
        booked = book(tensor, key);
        vt_unlock();
    }
    end(&call);
    return booked;
}

bool vt_tensor_remove(const struct vt_allocator *allocator, const void *address) {
    bool removed = false;
    struct vt_call call;
    if (!vt_active() || !vt_call_begin(&call, allocator->api, false, false))
        return removed;
    bool collected = vt_collector_is_freeing();
    if (vt_lock()) {
        struct vt_block *block = vt_block_take(vt_space_of(allocator), (uintptr_t)address);
        if (block) {
            struct vt_account *account = block->site->account;
            removed = true;
            if (collected)
                vt_history_collected(block->site, block->bytes);
            vt_block_unbook(block);
            vt_commit(account);
        }
        vt_unlock();
    }
    end(&call);
    return removed;
}

/* Locked. NULL after giving up. */
static struct vt_allocator_record *figures_on(const struct vt_allocator *allocator, int ordinal) {
    const struct vt_account *account = vt_account(ordinal);
    return account ? vt_allocator_figures(allocator, account->ref) : NULL;
}

void vt_tensor_failed(const struct vt_tensor *request) {
    struct vt_call call;
    if (!begin(&call, request))
        return;
    /* A reader knows an allocator's failure by the `api` in the allocator's record. */
    if (vt_lock()) {
        (void)figures_on(request->allocator, request->ordinal);
        vt_unlock();
    }
    call.device = request->ordinal == VT_HOST ? NULL : vt_device(request->ordinal);
    call.bytes = request->bytes;
    call.result = CUDA_ERROR_OUT_OF_MEMORY;
    vt_call_record_failure(&call);
    end(&call);
}

void vt_tensors_reserved(const struct vt_allocator *allocator, int ordinal, int64_t bytes) {
    if (!vt_active() || !vt_tensors_followed(ordinal) || !vt_lock())
        return;
    struct vt_allocator_record *figures = figures_on(allocator, ordinal);
    if (figures) {
        vt_account_reserve(vt_account(ordinal), figures, bytes);
        vt_commit(vt_account(ordinal));
    }
    vt_unlock();
}

static bool lock_if_following(void) {
    return vt_active() && !vt_self.busy && vt_tensors_followed(0) && vt_lock();
}

static void retrait(struct vt_block *block, const struct vt_allocator *allocator,
                    const char *label) {
    vt_ref traits = vt_traits(allocator, (struct vt_traits_record){.label = vt_label(label)});
    if (traits == block->site->record->traits)
        return;
    vt_block_retrait(block, traits);
    vt_commit(block->site->account);
}

int vt_segment_adopt(const struct vt_allocator *allocator, const void *address, const char *label) {
    if (!lock_if_following())
        return VT_NO_ORDINAL;
    struct vt_block *block = vt_block_holding((uintptr_t)address);
    const struct vt_allocator *owner = block ? block->site->allocator : NULL;
    bool is_segment =
        block && vt_may_be_segment(block->site->key.kind) && (!owner || owner == allocator);
    if (is_segment && (!owner || label))
        retrait(block, allocator, label);
    int ordinal = is_segment ? block->site->account->record->ordinal : VT_NO_ORDINAL;
    vt_unlock();
    return ordinal;
}

void vt_allocation_label(const void *address, const char *label) {
    if (!lock_if_following())
        return;
    struct vt_block *block = vt_block_find(VT_SPACE_POINTER, (uintptr_t)address);
    if (block && !block->site->allocator)
        retrait(block, NULL, label);
    vt_unlock();
}

void vt_tensors_closed(const struct vt_allocator *allocator, const char *reason) {
    char text[256];
    snprintf(text, sizeof text, "%s: %s", allocator->name, reason);
    if (vt_option(VT_OPTION_TENSORS) == VT_TENSORS_OFF || !vt_lock())
        return;
    vt_note(VT_NOTE_CLOSED_POOL, text);
    vt_unlock();
}
