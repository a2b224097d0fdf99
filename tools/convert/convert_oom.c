/* Which lack of memory ended a process, and the facts on which diagnose/oom.c gives its verdict. */
#include "convert/convert_oom.h"

#include "report/allocators.h"
#include "report/ending.h"
#include "vramtrack/oom.h"

/* A program that is on its way out may still launch a few kernels and make a few small blocks. */
enum { CLEAN_UP_WORK = 16, CLEAN_UP_BYTES = 1 << 20 };

struct source {
    const struct vt_ledger *ledger;
    json_t *process;
    json_t *site_indexes; /* by the record's ref */
};

static json_t *site_index(const struct source *source, vt_ref ref) {
    return json_object_get(source->site_indexes, vt_format("%u", ref));
}

static json_t *number_sites(const struct vt_ledger *ledger) {
    json_t *indexes = json_object();
    VT_EACH_RECORD(ledger, site, VT_RECORD_SITE, site)
        if (vt_site_is_reported(site))
            vt_set(indexes, vt_format("%td", (const char *)site - ledger->bytes),
                   json_integer((json_int_t)json_object_size(indexes)));
    return indexes;
}

/* No size is negative, and none is so large that a sum of a few could overflow. */
static json_int_t size_of(int64_t bytes) {
    return VT_MIN(VT_MAX(bytes, 0), (int64_t)1 << 56);
}

static json_t *parts_json(const struct source *source, const struct vt_site_part *parts,
                          uint32_t count, const char *detail) {
    json_t *list = json_array();
    for (const struct vt_site_part *part = parts; part < parts + count; part++)
        if (site_index(source, part->site))
            json_array_append_new(
                list, json_pack("{sO sI sI sI}", KEY_site, site_index(source, part->site),
                                KEY_blocks, (json_int_t)part->blocks, KEY_bytes,
                                size_of(part->bytes), detail, size_of(part->detail)));
    return list;
}

static json_t *segment_json(const struct source *source, const struct vt_segment_picture *picture) {
    json_t *json = json_pack("{sI s[]}", KEY_bytes, size_of(picture->bytes), KEY_runs);
    for (size_t i = 0; i < VT_MIN(picture->count, VT_OOM_RUNS); i++) {
        const struct vt_run_of_blocks *run = &picture->runs[i];
        vt_append(json, KEY_runs,
                  json_pack("{sO? sI sI sI}", KEY_site, site_index(source, run->site), KEY_blocks,
                            (json_int_t)run->blocks, KEY_bytes, size_of(run->used), KEY_unused,
                            size_of(run->unused)));
    }
    return json;
}

static json_t *pool_json(const struct source *source, const struct vt_pool_figures *pool) {
    bool surveyed = pool->flags & VT_POOL_SURVEYED;
    json_t *json =
        json_pack("{so sb sb sI sI so}", KEY_name,
                  vt_json_text(vt_or(vt_ledger_text(source->ledger, pool->name), "?")), KEY_refused,
                  (pool->flags & VT_POOL_REFUSED) != 0, KEY_pictured,
                  (pool->flags & VT_POOL_PICTURED) != 0, KEY_in_use, size_of(pool->in_use),
                  KEY_unused, size_of(size_of(pool->reserved) - size_of(pool->in_use)), KEY_limit,
                  vt_json_known(pool->limit > 0, size_of(pool->limit)));
    vt_set(json, KEY_largest_free, vt_json_known(surveyed, size_of(pool->largest)));
    vt_set(json, KEY_in_empty_segments, vt_json_known(surveyed, size_of(pool->empty)));
    vt_set(json, KEY_of_other_streams, vt_json_known(surveyed, size_of(pool->of_other_streams)));
    vt_set(json, KEY_of_graphs, vt_json_known(surveyed, size_of(pool->of_graphs)));
    vt_set(json, KEY_segment_count, vt_json_known(surveyed, pool->segments));
    vt_set(json, KEY_piece_count, vt_json_known(surveyed, pool->pieces));
    return json;
}

static const struct vt_failure_record *failure_of(const struct vt_ledger *ledger,
                                                  const struct vt_pool_state_record *state) {
    if (!state || state->head.size < sizeof *state || !state->stamp)
        return NULL;
    const struct vt_failure_record *failure =
        vt_ledger_at(ledger, state->failure, VT_RECORD_FAILURE);
    return failure && failure->account ? failure : NULL;
}

static json_t *failure_json(const struct source *source, const struct vt_failure_record *wanted) {
    size_t index = 0;
    VT_EACH_RECORD(source->ledger, failure, VT_RECORD_FAILURE, failure) {
        if (failure == wanted)
            break;
        index++;
    }
    return json_array_get(json_object_get(source->process, KEY_failures), index);
}

/* Sites keep their shares at the first lack of memory and at the last. A pool's own failure comes
 * just after that of its segment, when its blocks are still the same. */
static const char *instant_of(const struct vt_ledger *ledger,
                              const struct vt_pool_state_record *state) {
    if (state->stamp == ledger->header->last_oom_stamp)
        return KEY_last_oom;
    return state->since_stamp == 1 ? KEY_oom : NULL;
}

static void add_facts(const struct source *source, const struct vt_pool_state_record *state) {
    const struct vt_failure_record *failure = failure_of(source->ledger, state);
    bool last = state->stamp == failure->last_oom_stamp;
    int64_t bytes = last ? failure->last_bytes : failure->bytes,
            free_bytes = last ? failure->last_free : failure->free;
    json_t *figures = json_object();
    for (unsigned kind = 0; kind < VT_FIGURES; kind++)
        vt_set(figures, vt_kind_name(kind), json_integer(size_of(state->figures[kind])));
    json_t *facts = json_pack(
        "{ss? sI so so so so sb so s[] s[] so so}", KEY_instant, instant_of(source->ledger, state),
        KEY_time_us, (json_int_t)(state->time / 1000), KEY_bytes,
        vt_json_known(bytes >= 0, size_of(bytes)), KEY_free,
        vt_json_known(free_bytes >= 0, size_of(free_bytes)), KEY_segment_bytes,
        vt_json_known(state->segment_bytes > 0, size_of(state->segment_bytes)), KEY_pool_limit,
        vt_json_known(state->driver_pool_limit > 0, size_of(state->driver_pool_limit)),
        KEY_in_handler, (state->flags & VT_OOM_IN_HANDLER) != 0, KEY_figures, figures, KEY_pools,
        KEY_segments, KEY_pins,
        parts_json(source, state->pins, VT_MIN(state->pin_count, VT_OOM_PINS), "unused"),
        KEY_survivors,
        parts_json(source, state->survivors, VT_MIN(state->survivor_count, VT_OOM_SURVIVORS),
                   "younger"));
    for (size_t i = 0; i < VT_MIN(state->pool_count, VT_OOM_POOLS); i++)
        vt_append(facts, KEY_pools, pool_json(source, &state->pools[i]));
    for (size_t i = 0; i < VT_MIN(state->segment_count, VT_OOM_SEGMENTS); i++)
        vt_append(facts, KEY_segments, segment_json(source, &state->segments[i]));
    vt_set(failure_json(source, failure), KEY_verdict, facts);
}

/* About what the program has asked for since. A pool's segments are not its own requests. */
static double bytes_since(const struct source *source, const struct vt_pool_state_record *state,
                          const struct vt_failure_record *failure) {
    double bytes = 0;
    VT_EACH_RECORD(source->ledger, site, VT_RECORD_SITE, site) {
        const struct vt_traits_record *traits =
            vt_ledger_at(source->ledger, site->traits, VT_RECORD_TRAITS);
        bool segments = site->kind == VT_ALLOCATED && traits && traits->allocator;
        if (site->account == failure->account && vt_kind_asked(site->kind) && !segments &&
            site->calls && site->last_work >= state->work)
            bytes += (double)site->total / (double)site->calls;
    }
    return bytes;
}

static bool went_on(const struct source *source, const struct vt_pool_state_record *state) {
    const struct vt_failure_record *failure = failure_of(source->ledger, state);
    const struct vt_account_record *account =
        vt_ledger_at(source->ledger, failure->account, VT_RECORD_ACCOUNT);
    uint64_t work = source->ledger->header->work - state->work;
    bool allocated = account->allocations != state->allocations;
    if (allocated && (state->flags & VT_OOM_FOR_SEGMENT))
        return true;
    if (state->flags & VT_OOM_UNCAUGHT)
        return false;
    if (state->flags & VT_OOM_OTHER_UNCAUGHT)
        return allocated || work;
    double enough = VT_MIN(CLEAN_UP_BYTES, (double)VT_MAX(failure->last_bytes / 2, 1));
    return work > CLEAN_UP_WORK || bytes_since(source, state, failure) >= enough;
}

static void convert_states(const struct source *source) {
    const struct vt_ledger *ledger = source->ledger;
    const struct vt_pool_state_record *first = vt_ledger_next(ledger, NULL, VT_RECORD_POOL_STATE);
    const struct vt_pool_state_record *latest =
        first ? vt_ledger_next(ledger, first, VT_RECORD_POOL_STATE) : NULL;
    if (!failure_of(ledger, latest) || latest->stamp != ledger->header->last_oom_stamp)
        return;
    bool running = vt_flag(source->process, KEY_running);
    bool fatal = !running && vt_ending(source->process) && !ledger->header->stopped &&
                 !went_on(source, latest);
    vt_set(failure_json(source, failure_of(ledger, latest)), KEY_fatal, json_boolean(fatal));
    bool told = !(latest->flags & VT_OOM_FOR_SEGMENT);
    bool take_first =
        !fatal && failure_of(ledger, first) && !(told && (running || !instant_of(ledger, first)));
    add_facts(source, take_first ? first : latest);
}

static void convert_growth(const struct source *source) {
    static const char *const causes[VT_BYPASSES] = {"misfit", "streams", "graphs", "withheld"};
    VT_EACH_RECORD(source->ledger, pool_growth, VT_RECORD_POOL_GROWTH, growth) {
        if (growth->head.size < sizeof *growth)
            continue;
        json_t *json = json_pack("{sb}", KEY_delays_frees, growth->delays_frees != 0);
        for (size_t i = 0; i < VT_BYPASSES; i++)
            if (site_index(source, growth->parts[i].site))
                vt_set(json, causes[i],
                       json_pack("{sO sI}", KEY_site, site_index(source, growth->parts[i].site),
                                 KEY_bytes, size_of(growth->parts[i].bytes)));
        json_t *where =
            json_pack("{so}", KEY_device, vt_ordinal_json(source->ledger, growth->account));
        VT_EACH(allocator, vt_device_of(source->process, where), KEY_allocators)
            if (vt_is(allocator, KEY_name, vt_ledger_text(source->ledger, growth->name)))
                json_object_set(allocator, KEY_passed_over, json);
        json_decref(where);
        json_decref(json);
    }
}

/* A pool's request for a segment is known as its segments are: by the stack. */
static void name_pools(json_t *process) {
    VT_EACH(failure, process, KEY_failures) {
        if (!vt_is_oom(failure) || vt_allocator_name(failure) ||
            vt_contains(vt_string(failure, KEY_api), "Async"))
            continue;
        json_t *as_site = json_copy(failure);
        vt_set(as_site, KEY_kind, json_string("allocated"));
        if (vt_pool_by_stack(process, as_site))
            vt_set(failure, KEY_for_pool, json_string(vt_pool_by_stack(process, as_site)));
        json_decref(as_site);
    }
}

/* A context in which an allocation was tried was not made for nothing. */
static void mark_contexts(json_t *process) {
    VT_EACH(failure, process, KEY_failures) {
        const json_t *device =
            vt_int(failure, KEY_bytes) > 0 ? vt_device_of(process, failure) : NULL;
        VT_EACH(site, device ? process : NULL, KEY_sites)
            if (vt_known(site, KEY_used) && vt_is_on(site, device))
                vt_set(site, KEY_used, json_true());
    }
}

void vt_convert_oom(struct vt_conversion *conversion) {
    const struct vt_ledger *ledger = conversion->ledger;
    name_pools(conversion->process);
    mark_contexts(conversion->process);
    if (!vt_ledger_next(ledger, NULL, VT_RECORD_POOL_STATE) &&
        !vt_ledger_next(ledger, NULL, VT_RECORD_POOL_GROWTH))
        return;
    struct source source = {ledger, conversion->process, number_sites(ledger)};
    convert_states(&source);
    convert_growth(&source);
    json_decref(source.site_indexes);
}
