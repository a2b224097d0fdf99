#include "ledger/segments.h"

#include "base/table.h"
#include "ledger/vmm.h"

/* Surveys may visit so many blocks in all, and so many more for each allocation. */
enum { FREE_VISITS = 1 << 20, VISITS_AN_ALLOCATION = 1 };
/* The driver gives addresses out again, so few programs come near this many. */
enum { MOST_OWNERS = 1 << 16 };

struct vt_owner_entry {
    uint64_t key;
    struct vt_segment_owner owner;
    const struct vt_site *site; /* of the plain allocation at that address, or NULL */
    UT_hash_handle hh;
};

static VT_PER_PROCESS struct vt_table pools;
static VT_PER_PROCESS uint64_t visits;

struct vt_pool_facts *vt_pool_facts(const struct vt_allocator *allocator,
                                    struct vt_account *account) {
    struct vt_allocator_record *figures =
        account ? vt_allocator_figures(allocator, account->ref) : NULL;
    struct vt_pool_facts *pool = (void *)vt_table_get(&pools, (uintptr_t)figures);
    if (pool || !figures || !(pool = vt_new(sizeof *pool)))
        return pool;
    *pool = (struct vt_pool_facts){.allocator = allocator, .account = account, .figures = figures};
    (void)vt_table_exchange(&pools, (uintptr_t)figures, (uintptr_t)pool);
    return pool;
}

void vt_segment_set_owner(struct vt_pool_facts *pool, uint64_t address,
                          struct vt_segment_owner owner) {
    struct vt_owner_entry *entry;
    VT_FIND(pool->owners, &address, entry);
    if (!entry && HASH_COUNT(pool->owners) < MOST_OWNERS && (entry = vt_new(sizeof *entry))) {
        entry->key = address;
        VT_ADD(pool->owners, entry);
    }
    if (!entry)
        return;
    const struct vt_block *segment = vt_block_find(VT_SPACE_POINTER, address);
    entry->owner = owner;
    entry->site = segment ? segment->site : NULL;
}

void vt_pool_refusing(const struct vt_allocator *allocator, int ordinal, int64_t limit,
                      struct vt_segment_owner asker) {
    if (ordinal < 0 || !vt_lock())
        return;
    struct vt_pool_facts *pool = vt_pool_facts(allocator, vt_account(ordinal));
    if (pool) {
        pool->limit = limit;
        pool->asker = asker;
    }
    vt_unlock();
}

/* Everything is visited twice: first to count, while the survey has no arrays, and then to fill. */
struct gathering {
    const struct vt_pool_facts *pool;
    struct vt_survey survey;
};

/* A pool may take a segment through a plug-in, whose site does not name the pool. */
static bool is_segment_of(const struct vt_pool_facts *pool, const struct vt_block *block) {
    if (block->site->key.kind != VT_ALLOCATED || block->pool)
        return false;
    if (block->site->allocator_figures)
        return block->site->allocator_figures == pool->figures;
    struct vt_owner_entry *entry;
    VT_FIND(pool->owners, &block->key.value, entry);
    return entry && entry->site == block->site;
}

static void add_segment(struct gathering *gathering, const struct vt_block *block,
                        struct vt_segment segment) {
    struct vt_survey *survey = &gathering->survey;
    visits++;
    if (!is_segment_of(gathering->pool, block))
        return;
    if (survey->segments)
        survey->segments[survey->count] = segment;
    survey->count++;
}

static void add_plain(struct vt_block *block, void *gathering) {
    add_segment(gathering, block,
                (struct vt_segment){.start = block->key.value, .bytes = block->bytes});
}

static void add_mapping(const struct vt_block *block, uint64_t address, int64_t bytes,
                        void *gathering) {
    add_segment(gathering, block,
                (struct vt_segment){.start = address, .bytes = bytes, .page = bytes});
}

static void add_block(struct vt_block *block, void *argument) {
    struct gathering *gathering = argument;
    struct vt_survey *survey = &gathering->survey;
    visits++;
    if (block->site->account != gathering->pool->account)
        return;
    if (survey->blocks)
        survey->blocks[survey->block_count] = block;
    survey->block_count++;
}

static void gather(struct gathering *gathering) {
    gathering->survey.count = gathering->survey.block_count = 0;
    vt_blocks_visit(VT_SPACE_POINTER, add_plain, gathering);
    vt_vmm_visit(add_mapping, gathering);
    vt_blocks_visit(vt_space_of(gathering->pool->allocator), add_block, gathering);
}

static int by_start(const void *left, const void *right) {
    const struct vt_segment *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

static int by_address(const void *left, const void *right) {
    const struct vt_block *a = *(void *const *)left, *b = *(void *const *)right;
    return (a->key.value > b->key.value) - (a->key.value < b->key.value);
}

/* A segment that grows is made of equal mappings, side by side. One that has given back pages in
 * its middle falls into parts, which have the owner of the first. */
static void join_and_assign(struct vt_survey *survey, const struct vt_pool_facts *pool) {
    size_t kept = 0;
    for (size_t i = 0; i < survey->count; i++) {
        struct vt_segment next = survey->segments[i];
        struct vt_segment *last = kept ? &survey->segments[kept - 1] : NULL;
        bool alike = last && next.page && next.page == last->page;
        if (alike && next.start == last->start + (uint64_t)last->bytes) {
            last->bytes += next.bytes;
            continue;
        }
        struct vt_owner_entry *entry;
        VT_FIND(pool->owners, &next.start, entry);
        if (entry || alike)
            next.owner = entry ? entry->owner : last->owner;
        survey->segments[kept++] = next;
    }
    survey->count = kept;
}

int64_t vt_gap_before(const struct vt_segment *segment, size_t index) {
    const struct vt_block *before = index ? segment->blocks[index - 1] : NULL;
    uint64_t from = before ? before->key.value + (uint64_t)before->bytes : segment->start;
    uint64_t to = index < segment->count ? segment->blocks[index]->key.value
                                         : segment->start + (uint64_t)segment->bytes;
    return to > from ? (int64_t)(to - from) : 0;
}

static void place_blocks(struct vt_survey *survey) {
    struct vt_block **next = survey->blocks, **end = next + survey->block_count;
    for (size_t i = 0; i < survey->count; i++) {
        struct vt_segment *segment = &survey->segments[i];
        while (next < end && (*next)->key.value < segment->start)
            next++;
        segment->blocks = next;
        while (next < end && (*next)->key.value - segment->start < (uint64_t)segment->bytes)
            next++;
        segment->count = (size_t)(next - segment->blocks);
        for (size_t j = 0; j <= segment->count; j++) {
            int64_t gap = vt_gap_before(segment, j);
            segment->unused += gap;
            segment->pieces += gap > 0;
            segment->largest_piece = VT_MAX(segment->largest_piece, gap);
        }
    }
}

struct vt_survey vt_survey(const struct vt_pool_facts *pool) {
    struct gathering gathering = {.pool = pool};
    struct vt_survey *survey = &gathering.survey;
    gather(&gathering);
    survey->segments = calloc(survey->count + 1, sizeof *survey->segments);
    survey->blocks = calloc(survey->block_count + 1, sizeof(void *));
    if (!survey->segments || !survey->blocks) {
        vt_survey_free(survey);
        return *survey;
    }
    gather(&gathering);
    qsort(survey->segments, survey->count, sizeof *survey->segments, by_start);
    qsort(survey->blocks, survey->block_count, sizeof(void *), by_address);
    join_and_assign(survey, pool);
    place_blocks(survey);
    return *survey;
}

void vt_survey_free(struct vt_survey *survey) {
    free(survey->segments);
    free(survey->blocks);
    *survey = (struct vt_survey){0};
}

bool vt_survey_is_affordable(const struct vt_account *account) {
    return visits < FREE_VISITS + VISITS_AN_ALLOCATION * account->record->allocations;
}

void vt_survey_count_visit(void) {
    visits++;
}

struct vt_free_bytes vt_free_bytes(const struct vt_survey *survey, struct vt_segment_owner asker) {
    struct vt_free_bytes bytes = {0};
    for (size_t i = 0; i < survey->count; i++) {
        const struct vt_segment *segment = &survey->segments[i];
        struct vt_segment_owner owner = segment->owner;
        if (owner.capture && owner.capture != asker.capture) {
            bytes.of_graphs += segment->unused;
        } else if (owner.stream != asker.stream || owner.capture != asker.capture) {
            bytes.of_other_streams += segment->unused;
        } else {
            bytes.own += segment->unused;
            if (owner.small == asker.small)
                bytes.largest_own = VT_MAX(bytes.largest_own, segment->largest_piece);
        }
    }
    return bytes;
}
