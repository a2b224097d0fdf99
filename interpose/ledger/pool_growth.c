#include "ledger/pool_growth.h"

#include "ledger/store.h"
#include "vramtrack/oom.h"

/* Growth is looked at in steps of 1/64 of the pool, and only while 1/16 of the pool is free. That
 * spares a healthy program nearly every survey. */
enum { STEP = 64, LEAST_FREE_SHARE = 16, LEAST_FREE = 16 << 20 };
/* Programs make events all the time, and a pool makes its first ones early. */
enum { EVENTS_LOOKED_AT = 4096 };

static VT_PER_PROCESS bool any_pool;
static VT_PER_PROCESS unsigned events;

static struct vt_pool_growth_record *record_of(struct vt_pool_facts *pool) {
    struct vt_pool_growth_record fresh = {.account = pool->account->ref,
                                          .name = pool->figures->name};
    if (!pool->growth)
        pool->growth = vt_store_add(VT_RECORD_POOL_GROWTH, &fresh, sizeof fresh, NULL);
    return pool->growth;
}

/* The rest of the new segment is free too, but was not there when the pool had to choose. */
static void leave_out_new_segment(struct vt_survey *survey, const struct vt_block *block) {
    for (size_t i = 0; i < survey->count; i++) {
        struct vt_segment *segment = &survey->segments[i];
        if (block->key.value - segment->start < (uint64_t)segment->bytes)
            segment->unused = segment->largest_piece = 0;
    }
}

static void explain(struct vt_pool_facts *pool, const struct vt_block *block,
                    struct vt_segment_owner owner, int64_t growth) {
    struct vt_survey survey = vt_survey(pool);
    leave_out_new_segment(&survey, block);
    struct vt_free_bytes unused = vt_free_bytes(&survey, owner);
    vt_survey_free(&survey);
    enum vt_bypass cause = VT_BYPASS_MISFIT;
    int64_t passed_over = unused.own, elsewhere = unused.of_other_streams;
    if (owner.capture) /* a graph can never use what was taken outside a capture */
        elsewhere = unused.of_graphs;
    if (unused.largest_own >= block->bytes) {
        cause = VT_BYPASS_WITHHELD;
    } else if (passed_over < VT_MIN(growth, elsewhere)) {
        cause = owner.capture ? VT_BYPASS_GRAPHS : VT_BYPASS_STREAMS;
        passed_over = elsewhere;
    }
    if (!passed_over || !record_of(pool))
        return;
    struct vt_site_part *part = &pool->growth->parts[cause];
    part->site = block->site->ref;
    part->blocks++;
    part->bytes += VT_MIN(growth, passed_over);
}

static void consider(struct vt_pool_facts *pool, const struct vt_block *block,
                     struct vt_segment_owner owner) {
    int64_t reserved = pool->figures->reserved, growth = reserved - pool->explained;
    if (growth <= reserved / STEP)
        return;
    pool->explained = reserved;
    if (reserved - pool->figures->current >= VT_MAX(reserved / LEAST_FREE_SHARE, LEAST_FREE) &&
        vt_survey_is_affordable(pool->account))
        explain(pool, block, owner, growth);
}

void vt_pool_grew(const struct vt_allocator *allocator, const void *address,
                  struct vt_segment_owner owner) {
    if (!vt_lock())
        return;
    const struct vt_block *block = vt_block_find(vt_space_of(allocator), (uintptr_t)address);
    struct vt_pool_facts *pool = block ? vt_pool_facts(allocator, block->site->account) : NULL;
    if (pool) {
        VT_STORE(any_pool, true);
        vt_segment_set_owner(pool, block->key.value, owner);
        consider(pool, block, owner);
    }
    vt_unlock();
}

bool vt_pool_events_matter(void) {
    return VT_LOAD(any_pool) && VT_LOAD(events) < EVENTS_LOOKED_AT &&
           __atomic_add_fetch(&events, 1, __ATOMIC_RELAXED);
}

void vt_pool_event_made(struct vt_account *account, vt_ref stack) {
    if (!vt_lock())
        return;
    const struct vt_allocator *allocator = vt_allocator_calling(stack);
    struct vt_pool_facts *pool = allocator ? vt_pool_facts(allocator, account) : NULL;
    if (pool && record_of(pool))
        pool->growth->delays_frees = true;
    vt_unlock();
}
