#include "ledger/pool_state.h"

#include "base/table.h"
#include "ledger/clock.h"
#include "ledger/segments.h"
#include "ledger/store.h"
#include "ledger/work.h"

static VT_PER_PROCESS struct vt_pool_state_record *first, *latest;
/* The stamp of the latest failure that the program was told of, and what that was before the
 * latest allocation. */
static VT_PER_PROCESS uint64_t told_stamp, formerly_told_stamp;

/* Sums by site, of which the largest are kept. */
struct tally {
    struct vt_table table; /* the site's ref to its vt_site_part */
};

static struct vt_site_part *part_for(struct tally *tally, const struct vt_block *block) {
    struct vt_site_part *part = (void *)vt_table_get(&tally->table, block->site->ref);
    if (part || !(part = vt_new(sizeof *part)))
        return part;
    part->site = block->site->ref;
    (void)vt_table_exchange(&tally->table, part->site, (uintptr_t)part);
    return part;
}

static int64_t rank_of(const struct vt_site_part *part, bool by_detail) {
    return by_detail ? part->detail : part->bytes;
}

/* Moves the largest parts into `kept`, in no order, and returns how many they are. */
static uint32_t finish(struct tally *tally, struct vt_site_part *kept, uint32_t room,
                       bool by_detail) {
    const struct vt_slots *slots = tally->table.slots;
    uint32_t count = 0, least = 0;
    for (uint64_t i = 0; slots && i <= slots->mask; i++) {
        struct vt_site_part *part = (void *)slots->at[i].value;
        int64_t rank = part ? rank_of(part, by_detail) : 0;
        if (rank > (count < room ? 0 : rank_of(&kept[least], by_detail))) {
            kept[count < room ? count++ : least] = *part;
            for (uint32_t j = 0; count == room && j < room; j++)
                if (rank_of(&kept[j], by_detail) < rank_of(&kept[least], by_detail))
                    least = j;
        }
        free(part);
    }
    free(tally->table.slots);
    return count;
}

/* A free piece is put down to the blocks at its ends, which keep it from joining the next piece and
 * its segment from going back to the driver. */
static void find_pins(struct vt_pool_state_record *state, const struct vt_survey *survey) {
    struct tally tally = {0};
    for (size_t i = 0; i < survey->count; i++) {
        const struct vt_segment *segment = &survey->segments[i];
        for (size_t j = 0; j < segment->count; j++) {
            int64_t share = vt_gap_before(segment, j) / (j ? 2 : 1) +
                            vt_gap_before(segment, j + 1) / (j + 1 < segment->count ? 2 : 1);
            struct vt_site_part *part = share ? part_for(&tally, segment->blocks[j]) : NULL;
            if (!part)
                continue;
            part->blocks++;
            part->bytes += segment->blocks[j]->bytes;
            part->detail += share;
        }
    }
    state->pin_count = finish(&tally, state->pins, VT_OOM_PINS, true);
}

static void draw(struct vt_segment_picture *picture, const struct vt_segment *segment) {
    int64_t grain = segment->count < VT_OOM_RUNS ? 0 : segment->bytes / (VT_OOM_RUNS - 1) + 1;
    struct vt_run_of_blocks *run = picture->runs;
    *run = (struct vt_run_of_blocks){.unused = vt_gap_before(segment, 0)};
    int64_t largest = 0;
    for (size_t i = 0; i < segment->count; i++) {
        const struct vt_block *block = segment->blocks[i];
        bool goes_on = !run->unused && (!run->blocks || run->site == block->site->ref);
        if (!goes_on && run->used + run->unused >= grain && run < &picture->runs[VT_OOM_RUNS - 1]) {
            *++run = (struct vt_run_of_blocks){0};
            largest = 0;
        }
        if (block->bytes > largest) {
            largest = block->bytes;
            run->site = block->site->ref;
        }
        run->blocks++;
        run->used += block->bytes;
        run->unused += vt_gap_before(segment, i + 1);
    }
    picture->bytes = segment->bytes;
    picture->count = (uint64_t)(run - picture->runs) + 1;
}

static int most_unused_first(const void *left, const void *right) {
    const struct vt_segment *a = left, *b = right;
    return (a->unused < b->unused) - (a->unused > b->unused);
}

static void draw_segments(struct vt_pool_state_record *state, struct vt_survey *survey) {
    qsort(survey->segments, survey->count, sizeof *survey->segments, most_unused_first);
    size_t count = 0;
    for (; count < VT_MIN(survey->count, VT_OOM_SEGMENTS) && survey->segments[count].unused;
         count++)
        draw(&state->segments[count], &survey->segments[count]);
    state->segment_count = (uint32_t)count;
}

static void survey_pool(struct vt_pool_state_record *state, struct vt_pool_figures *figures,
                        const struct vt_pool_facts *pool) {
    struct vt_survey survey = vt_survey(pool);
    if (survey.count)
        figures->flags |= VT_POOL_SURVEYED;
    if (figures->flags & VT_POOL_REFUSED) {
        struct vt_free_bytes unused = vt_free_bytes(&survey, pool->asker);
        figures->largest = unused.largest_own;
        figures->of_other_streams = unused.of_other_streams;
        figures->of_graphs = unused.of_graphs;
    }
    for (size_t i = 0; i < survey.count; i++) {
        const struct vt_segment *segment = &survey.segments[i];
        figures->segments += segment->unused > 0;
        figures->pieces += segment->pieces;
        figures->empty += segment->count || segment->owner.capture ? 0 : segment->bytes;
        if (!(figures->flags & VT_POOL_REFUSED)) {
            figures->largest = VT_MAX(figures->largest, segment->largest_piece);
            figures->of_graphs += segment->owner.capture ? segment->unused : 0;
        }
    }
    if (survey.count && (figures->flags & VT_POOL_PICTURED)) {
        find_pins(state, &survey);
        draw_segments(state, &survey);
    }
    vt_survey_free(&survey);
}

static int64_t unused_in(const struct vt_pool_figures *figures) {
    return figures->reserved - figures->in_use;
}

/* The picture is of the pool with the most free bytes. */
static void list_pools(struct vt_pool_state_record *state, struct vt_account *account,
                       const struct vt_allocator *refuser, bool in_detail) {
    const struct vt_pool_facts *pools[VT_OOM_POOLS];
    uint32_t count = 0, pictured = 0;
    VT_EACH_ALLOCATOR(allocator) {
        if (!allocator->name || count == VT_OOM_POOLS)
            continue;
        if (!(pools[count] = vt_pool_facts(allocator, account)))
            continue;
        const struct vt_allocator_record *known = pools[count]->figures;
        bool refused = allocator == refuser;
        if (!refused && !(known->flags & VT_ALLOCATOR_SEEN))
            continue;
        state->pools[count] = (struct vt_pool_figures){.name = known->name,
                                                       .flags = refused ? VT_POOL_REFUSED : 0,
                                                       .reserved = known->reserved,
                                                       .in_use = known->current,
                                                       .limit = refused ? pools[count]->limit : 0};
        if (unused_in(&state->pools[count]) > unused_in(&state->pools[pictured]))
            pictured = count;
        count++;
    }
    state->pools[pictured].flags |= VT_POOL_PICTURED;
    state->pool_count = count;
    for (uint32_t i = 0; in_detail && i < count; i++)
        survey_pool(state, &state->pools[i], pools[i]);
}

struct survivors {
    const struct vt_account *account;
    struct tally tally;
};

static void count_survivor(struct vt_block *block, void *argument) {
    struct survivors *survivors = argument;
    const struct vt_site *site = block->site;
    vt_survey_count_visit();
    bool counts =
        site->key.kind == VT_TENSORS || (site->key.kind == VT_ALLOCATED && !site->allocator);
    struct vt_site_part *part =
        counts && site->account == survivors->account ? part_for(&survivors->tally, block) : NULL;
    if (part && block->since.oom < (uint32_t)told_stamp) {
        part->blocks++;
        part->bytes += block->bytes;
    } else if (part) {
        part->detail++;
    }
}

static void find_survivors(struct vt_pool_state_record *state, const struct vt_account *account) {
    struct survivors survivors = {.account = account};
    for (int space = 0; space < VT_SPACES; space++)
        vt_blocks_visit(space, count_survivor, &survivors);
    state->survivor_count = finish(&survivors.tally, state->survivors, VT_OOM_SURVIVORS, false);
}

static const char *api_of(const struct vt_failure_record *failure) {
    return failure->api ? ((const struct vt_string_record *)vt_store_at(failure->api))->text : "";
}

static const struct vt_allocator *refuser_of(const struct vt_failure_record *failure) {
    VT_EACH_ALLOCATOR(allocator)
        if (allocator->name && !strcmp(allocator->api, api_of(failure)))
            return allocator;
    return NULL;
}

/* Whether the failure before was that of a segment, and the pool has served no block since. */
static bool follows_segment(const struct vt_failure_record *failure) {
    if (!latest || !(latest->flags & VT_OOM_FOR_SEGMENT))
        return false;
    const struct vt_failure_record *before = vt_store_at(latest->failure);
    const struct vt_account_record *account = vt_store_at(failure->account);
    return before->account == failure->account &&
           latest->figures[VT_TENSORS] == account->current[VT_TENSORS];
}

/* What the driver refused the pool last, if nothing has been allocated since. */
static int64_t refused_segment(const struct vt_failure_record *failure) {
    if (!follows_segment(failure) || latest->allocations != failure->allocations)
        return 0;
    return VT_MAX(((const struct vt_failure_record *)vt_store_at(latest->failure))->last_bytes, 1);
}

/* A pool may take its segments through code that we do not know as its own, such as a plug-in. Its
 * refusal then shows what the driver's, just before, was for. */
static void reconsider_latest(const struct vt_failure_record *failure, bool is_refusal) {
    const struct vt_failure_record *before = latest ? vt_store_at(latest->failure) : NULL;
    if (!before || before->account != failure->account ||
        latest->allocations != failure->allocations || refuser_of(before)) {
        formerly_told_stamp = told_stamp;
    } else if (is_refusal && !(latest->flags & VT_OOM_FOR_SEGMENT)) {
        latest->flags |= VT_OOM_FOR_SEGMENT;
        told_stamp = formerly_told_stamp;
    }
}

static struct vt_pool_state_record *new_record(void) {
    static struct vt_pool_state_record empty; /* too large for a small stack */
    return vt_store_add(VT_RECORD_POOL_STATE, &empty, sizeof empty, NULL);
}

/* A kill or a reader may come at any point, so the stamp is taken away first and put back last. */
static void copy(struct vt_pool_state_record *to, const struct vt_pool_state_record *from) {
    enum { BODY = offsetof(struct vt_pool_state_record, failure) };
    VT_STORE(to->stamp, 0);
    memcpy((char *)to + BODY, (const char *)from + BODY, sizeof *to - BODY);
    VT_STORE(to->stamp, from->stamp);
}

void vt_pool_state_keep(vt_ref ref, struct vt_failure_facts facts) {
    const struct vt_failure_record *failure = vt_store_at(ref);
    const struct vt_account_record *record = vt_store_at(failure->account);
    struct vt_account *account = vt_account(record->ordinal);
    const struct vt_allocator *refuser = refuser_of(failure);
    /* What a framework asks of a stream-ordered pool is the block itself. */
    bool for_segment =
        !refuser && !strstr(api_of(failure), "Async") && vt_allocator_calling(failure->stack);
    reconsider_latest(failure, refuser != NULL);
    int64_t segment_bytes = refuser ? refused_segment(failure) : 0;
    uint64_t since_stamp = follows_segment(failure) ? latest->since_stamp : failure->last_oom_stamp;
    if (!first && (first = new_record()))
        latest = new_record();
    if (!latest)
        return;
    /* A program may catch failures in a loop. Its last one is likely to come from another line. */
    bool in_detail = !(failure->count & (failure->count - 1)) || vt_survey_is_affordable(account);
    struct vt_pool_state_record *state = latest;
    VT_STORE(state->stamp, 0);
    state->failure = ref;
    state->flags =
        (for_segment ? VT_OOM_FOR_SEGMENT : 0) | (facts.in_handler ? VT_OOM_IN_HANDLER : 0);
    state->since_stamp = since_stamp;
    state->time = vt_clock();
    state->work = vt_work_restart();
    state->allocations = failure->allocations;
    state->segment_bytes = segment_bytes;
    state->driver_pool_limit = facts.pool_limit;
    memcpy(state->figures, record->current, sizeof state->figures);
    state->segment_count = state->pin_count = state->survivor_count = 0;
    list_pools(state, account, refuser, in_detail);
    if (in_detail && told_stamp)
        find_survivors(state, account);
    VT_STORE(state->stamp, failure->last_oom_stamp);
    if (!first->stamp || (!told_stamp && !for_segment))
        copy(first, state);
    if (!for_segment)
        told_stamp = state->stamp;
}

void vt_pool_state_flag(uint32_t flags) {
    if (latest)
        latest->flags |= flags;
}
