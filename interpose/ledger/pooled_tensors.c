#include "ledger/pooled_tensors.h"

#include "ledger/store.h"

void vt_pooled_tensor_add(struct vt_block *block) {
    const struct vt_site *site = block->site;
    if (!site->allocator || !site->allocator->pooled_blocks_are_tensors || !block->bytes ||
        !vt_store_header->cuda_tensors)
        return;
    struct vt_site_key key = site->key;
    key.kind = VT_TENSORS;
    key.traits = site->record->traits;
    struct vt_block tensor = {.key = {vt_space_of(site->allocator), block->key.value},
                              .bytes = block->bytes};
    if (!(block->tensor = vt_block_book_at(&tensor, vt_site(site->account, key))))
        return;
    /* Another thread may have freed this address, and have yet to unbook its block and tensor. */
    vt_block_unindex(block->tensor);
    vt_block_index(block->tensor);
    vt_store_header->cuda_tensors = VT_TENSOR_SEEN;
}
