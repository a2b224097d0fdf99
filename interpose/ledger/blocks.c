#include "ledger/blocks.h"

#include "base/slab.h"
#include "base/table.h"
#include "ledger/pools.h"
#include "ledger/work.h"

static VT_PER_PROCESS struct vt_slab slab;
static VT_PER_PROCESS struct vt_table blocks[VT_SPACES];
static VT_PER_PROCESS struct vt_table pages; /* how many blocks lie on each, in part */
static VT_PER_PROCESS bool freed_last;
static VT_PER_PROCESS uint64_t pointers_indexed;

/* Returns 1 if this block is the first to come to the page, or the last to leave it. */
VT_INLINE int touch(const struct vt_account *account, uint64_t number, int sign) {
    struct vt_slot *page = vt_table_slot(&pages, number * (VT_MAX_DEVICES + 1) + account->slot);
    if (!page || (sign < 0 && !page->value))
        return 0;
    uint64_t before = page->value;
    vt_table_set(&pages, page, before + sign);
    return before == (sign < 0);
}

/* A page that one block fills is shared with none, so it is not in the table. */
VT_INLINE void count_pages(const struct vt_block *block, int sign) {
    struct vt_account *account = block->site->account;
    uint64_t start = block->key.value, end = start + (uint64_t)block->bytes;
    uint64_t first = start / VT_PAGE, last = (end - 1) / VT_PAGE;
    bool head = start % VT_PAGE, tail = end % VT_PAGE && !(head && first == last);
    int64_t count = (int64_t)(last - first + 1) - head - tail;
    count += head ? touch(account, first, sign) : 0;
    count += tail ? touch(account, last, sign) : 0;
    account->rounding += sign * (count * VT_PAGE - block->bytes);
}

/* An allocator that tells what it has reserved does so with each new tensor, but says nothing when
 * it gives a segment back. A block from a driver's pool is no segment. */
static void count_for_allocator(struct vt_block *block, int sign) {
    struct vt_site *site = block->site;
    struct vt_allocator_record *figures = site->allocator_figures;
    if (site->key.kind == VT_TENSORS) {
        figures->flags |= VT_ALLOCATOR_SEEN;
        figures->peak = VT_MAX(figures->peak, figures->current + sign * block->bytes);
        figures->current += sign * block->bytes;
        if (site->allocator->counted)
            site->allocator->counted(block, sign);
        return;
    }
    if (sign > 0 && vt_at_work.allocator == site->allocator) {
        vt_at_work.took_segment = true;
        vt_at_work.ordinal = site->account->record->ordinal;
    }
    if (site->key.kind != VT_PINNED && !block->pool &&
        (sign < 0 || !site->allocator->tells_reserved)) {
        vt_account_reserve(site->account, figures,
                           VT_MAX(figures->reserved + sign * block->bytes, 0));
    }
}

VT_INLINE void count(struct vt_block *block, int sign) {
    vt_site_add(block->site, sign * block->bytes);
    if (block->site->allocator_figures)
        count_for_allocator(block, sign);
    if (block->paged && block->bytes)
        count_pages(block, sign);
    if (block->pool)
        vt_pool_add_live(block->pool, sign * block->bytes);
}

struct vt_block *vt_block_book_at(const struct vt_block *block, struct vt_site *site) {
    struct vt_block *copy = site ? vt_slab_take(&slab, sizeof *copy) : NULL;
    if (!copy)
        return NULL;
    *copy = *block;
    copy->site = site;
    copy->since = vt_stamps_now(site);
    vt_work_allocation(site->record, freed_last);
    freed_last = false;
    site->record->calls++;
    site->account->record->allocations++;
    count(copy, 1);
    return copy;
}

static bool holds(const struct vt_block *block, uint64_t address) {
    return block && address - block->key.value < (uint64_t)block->bytes;
}

static bool unbook_if_inside(uint64_t value, const void *segment) {
    struct vt_block *block = (struct vt_block *)value;
    bool inside = holds(segment, block->key.value);
    if (inside)
        vt_block_unbook(block);
    return inside;
}

/* Blocks cannot outlive their segment, though a pool that is destroyed whole does not say so. The
 * search visits all of an allocator's blocks, so it needs a sign that some are left. If the address
 * is in the index again, the blocks there belong to a new segment. */
VT_RARE static void unbook_blocks_in(const struct vt_block *segment) {
    const struct vt_allocator *allocator = segment->site->allocator;
    const struct vt_allocator_record *figures = segment->site->allocator_figures;
    struct vt_table *inside = &blocks[vt_space_of(allocator)];
    bool some_are_left = allocator->frees_whole_segments ||
                         vt_table_get(inside, segment->key.value) ||
                         figures->current > figures->reserved - segment->bytes;
    if (some_are_left && !allocator->tells_reserved && segment->key.value &&
        !vt_block_find(VT_SPACE_POINTER, segment->key.value))
        vt_table_drop(inside, unbook_if_inside, segment);
}

/* Its address may be a newer tensor's by now. */
static void unbook_tensor(struct vt_block *tensor) {
    if (vt_block_find(tensor->key.space, tensor->key.value) == tensor)
        vt_block_unindex(tensor);
    tensor->site->record->frees++;
    count(tensor, -1);
    vt_slab_give(&slab, tensor, sizeof *tensor);
}

void vt_block_unbook(struct vt_block *block) {
    if (block->tensor)
        unbook_tensor(block->tensor);
    if (block->site->allocator_figures && block->key.space == VT_SPACE_POINTER)
        unbook_blocks_in(block);
    block->site->record->frees++;
    freed_last = true;
    count(block, -1);
    vt_slab_give(&slab, block, sizeof *block);
}

struct vt_block *vt_block_find(enum vt_space space, uint64_t value) {
    return (struct vt_block *)vt_table_get(&blocks[space], value);
}

/* Returns the block that was under the key. */
VT_INLINE struct vt_block *exchange(struct vt_block_key key, const struct vt_block *block) {
    return (struct vt_block *)vt_table_exchange(&blocks[key.space], key.value, (uintptr_t)block);
}

struct vt_block *vt_block_take(enum vt_space space, uint64_t value) {
    return exchange((struct vt_block_key){space, value}, NULL);
}

void vt_block_unindex(struct vt_block *block) {
    (void)exchange(block->key, NULL);
}

void vt_block_index(struct vt_block *block) {
    struct vt_block *stale = exchange(block->key, block);
    pointers_indexed += block->key.space == VT_SPACE_POINTER;
    if (!stale)
        return;
    struct vt_account *account = stale->site->account;
    /* Another thread is ending its context, and has not come to take it back yet. */
    if (stale->context != block->context)
        stale->site->record->taken_back += stale->bytes;
    vt_block_unbook(stale);
    if (account != block->site->account)
        vt_commit(account);
}

void vt_block_retrait(struct vt_block *block, vt_ref traits) {
    struct vt_site_key key = block->site->key;
    key.traits = traits;
    struct vt_site *site = vt_site(block->site->account, key);
    if (!site || site == block->site || !block->bytes)
        return;
    if (block->site->allocator_figures)
        count_for_allocator(block, -1);
    vt_site_transfer(block->site, site, block->bytes, block->since);
    block->site = site;
    if (site->allocator_figures)
        count_for_allocator(block, 1);
}

void vt_blocks_visit(enum vt_space space, void (*visit)(struct vt_block *block, void *argument),
                     void *argument) {
    const struct vt_slots *slots = blocks[space].slots;
    for (uint64_t i = 0; slots && i <= slots->mask; i++)
        if (slots->at[i].value)
            visit((struct vt_block *)slots->at[i].value, argument);
}

struct search {
    uint64_t address;
    struct vt_block *found;
};

static void search_in(struct vt_block *block, void *argument) {
    struct search *search = argument;
    if (holds(block, search->address))
        search->found = block;
}

/* The index has no order, so a search visits every block. Its result is kept for the address's
 * page: the block's start, or an odd number that says how many blocks had been indexed when it
 * found none. */
struct vt_block *vt_block_holding(uint64_t address) {
    enum { MOST_PAGES = 1 << 17 };
    static VT_PER_PROCESS struct vt_table results;
    uint64_t known = vt_table_get(&results, address / VT_PAGE), none = pointers_indexed * 2 + 1;
    struct search search = {address, vt_block_find(VT_SPACE_POINTER, address)};
    if (search.found || known == none)
        return search.found;
    if (holds(search.found = vt_block_find(VT_SPACE_POINTER, known), address))
        return search.found;
    search.found = NULL;
    vt_blocks_visit(VT_SPACE_POINTER, search_in, &search);
    if (known || results.count < MOST_PAGES)
        (void)vt_table_exchange(&results, address / VT_PAGE,
                                search.found ? search.found->key.value : none);
    return search.found;
}

static bool take_back(uint64_t value, const void *context) {
    struct vt_block *block = (struct vt_block *)value;
    if (block->context != context)
        return false;
    block->site->record->taken_back += block->bytes;
    count(block, -1);
    vt_slab_give(&slab, block, sizeof *block);
    return true;
}

void vt_blocks_take_back(const struct vt_context *context) {
    for (int space = 0; space < VT_SPACES; space++)
        vt_table_drop(&blocks[space], take_back, context);
}
