#include "report/split.h"

#include <uthash.h>

#include "report/digest.h"
#include "report/names.h"
#include "report/splitting.h"

struct entry {
    struct vt_split split;
    UT_hash_handle hh;
};

/* It holds references to its process and to that one's sites and failures, whose addresses
 * therefore cannot come to mean others. */
static struct decided {
    json_t *process;
    size_t frame_count;
    struct vt_splitting splitting;
    struct entry *entries, *by_item;
    UT_hash_handle hh;
} * decisions;

const json_t *vt_split_frame(const json_t *process, const struct vt_split *split, int position) {
    const json_t *index = json_array_get(split->stack, (size_t)position);
    return index ? json_array_get(json_object_get(process, KEY_frames),
                                  (size_t)json_integer_value(index))
                 : NULL;
}

struct first {
    uint64_t digest;
    struct vt_frame_facts *facts;
    UT_hash_handle hh;
};

static struct vt_frame_facts *first_with(struct first **table, uint64_t digest,
                                         struct vt_frame_facts *facts) {
    struct first *first;
    HASH_FIND(hh, *table, &digest, sizeof digest, first);
    if (!first) {
        first = vt_keep(sizeof *first);
        *first = (struct first){.digest = digest, .facts = facts};
        HASH_ADD(hh, *table, digest, sizeof digest, first);
    }
    return first->facts;
}

/* The instances of one template are one function. Without a symbol, each address is one. */
static struct vt_frame_facts *study_frames(const json_t *process) {
    struct vt_frame_facts *all =
        vt_checked(calloc(vt_length(process, KEY_frames) + 1, sizeof *all));
    struct first *functions = NULL, *lines = NULL;
    VT_EACH(frame, process, KEY_frames) {
        struct vt_frame_facts *facts = &all[frame_index];
        *facts = (struct vt_frame_facts){.json = frame,
                                         .role = vt_frame_role(frame),
                                         .skipped = vt_frame_is_skipped(frame),
                                         .mine = vt_frame_is_mine(frame)};
        const char *name = facts->role == VT_ROLE_HIDDEN ? vt_string(frame, KEY_function)
                                                         : vt_readable_frame(frame);
        uint64_t function = vt_digest(vt_digest(VT_DIGEST_START, name), vt_string(frame, KEY_file));
        int64_t line = vt_int(frame, vt_known(frame, KEY_line) ? KEY_line : KEY_offset);
        facts->function = first_with(&functions, function, facts);
        facts->line = first_with(&lines, function + (uint64_t)line, facts);
    }
    HASH_CLEAR(hh, functions);
    HASH_CLEAR(hh, lines);
    return all;
}

/* The innermost of the frames that tell the most. Code made from a string may be anyone's. */
static int best_frame(const struct vt_splitting *splitting, const struct vt_split *split) {
    int best = -1;
    enum vt_frame_role most = VT_ROLE_HIDDEN;
    const struct vt_frame_facts *facts;
    for (int i = 0; (facts = vt_facts_at(splitting, split, i)); i++) {
        bool has_file = *vt_or(vt_string(facts->json, KEY_file), "<") != '<';
        enum vt_frame_role role = has_file ? facts->role : VT_MIN(facts->role, VT_ROLE_FRAMEWORK);
        if (role > most) {
            most = role;
            best = i;
        }
    }
    return best;
}

static int stored_headline(const struct vt_split *split) {
    const json_t *headline = json_object_get(split->item, KEY_headline);
    for (size_t i = 0; i < json_array_size(split->stack); i++)
        if (!headline || json_equal(headline, json_array_get(split->stack, i)))
            return (int)i;
    return -1;
}

/* nvcc wraps each launch in a host function with the kernel's name, and the stored headline lies
 * beyond the frame that called the stub. Where that function was inlined and left no trace, the
 * frame that called the stub is the one that launched. */
static bool launches(const struct vt_splitting *splitting, const struct vt_split *split, int at) {
    const struct vt_frame_facts *facts = vt_facts_at(splitting, split, at);
    const char *kernel =
        at ? vt_stub_kernel(vt_string(vt_facts_at(splitting, split, at - 1)->json, KEY_function))
           : NULL;
    return kernel && facts->role == VT_ROLE_OWN &&
           !vt_equal(vt_unqualified(kernel), vt_unqualified(vt_readable_frame(facts->json)));
}

static struct vt_split start(const struct vt_splitting *splitting, const json_t *item) {
    bool forward = vt_length(item, KEY_forward);
    struct vt_split split = {.item = item,
                             .stack = json_object_get(item, forward ? KEY_forward : KEY_stack),
                             .moved = forward,
                             .inner = -1};
    split.at = forward ? best_frame(splitting, &split) : stored_headline(&split);
    const struct vt_frame_facts *facts;
    for (int i = 0; i != split.at && (facts = vt_facts_at(splitting, &split, i)); i++) {
        if (facts->mine || (facts->role == VT_ROLE_OWN && launches(splitting, &split, i))) {
            split.at = i;
            split.moved = true;
            break;
        }
    }
    return split;
}

static double most_held(const json_t *site) {
    static const char *const instants[] = {KEY_at_peak, KEY_at_max, KEY_current, KEY_at_last_oom,
                                           KEY_at_time};
    double most = 0;
    for (size_t i = 0; i < VT_COUNT(instants); i++)
        most = VT_MAX(most, vt_real(site, instants[i]));
    return most;
}

/* Sites are weighed against the others of their kind on their device. */
static void weigh(const struct vt_splitting *splitting) {
    for (size_t i = 0; i < splitting->count; i++) {
        struct vt_split *split = splitting->splits[i];
        split->weight = most_held(split->item);
        split->key = vt_digest(VT_DIGEST_START, vt_string(split->item, KEY_kind)) +
                     (vt_known(split->item, KEY_device) ? vt_int(split->item, KEY_device) + 1 : 0);
    }
    struct vt_run rest = vt_sort_run((struct vt_run){splitting->splits, splitting->count, 0});
    for (struct vt_run run; (run = vt_next_run(&rest)).count;)
        for (size_t i = 0; i < run.count; i++)
            run.splits[i]->weight /= VT_MAX(run.weight, 1);
}

static void add_item(struct decided *decided, const json_t *item) {
    struct vt_splitting *splitting = &decided->splitting;
    struct entry *entry = &decided->entries[splitting->count];
    entry->split = start(splitting, json_incref((json_t *)item));
    splitting->splits[splitting->count++] = &entry->split;
    HASH_ADD_PTR(decided->by_item, split.item, entry);
}

static size_t item_count(const json_t *process) {
    return vt_length(process, KEY_sites) + vt_length(process, KEY_failures);
}

static struct decided *decide(const json_t *process) {
    struct vt_kept mark = vt_keep_mark();
    struct decided *decided = vt_checked(calloc(1, sizeof *decided));
    decided->process = json_incref((json_t *)process);
    decided->frame_count = vt_length(process, KEY_frames);
    decided->entries = vt_checked(calloc(item_count(process) + 1, sizeof *decided->entries));
    decided->splitting.splits = vt_checked(calloc(item_count(process) + 1, sizeof(void *)));
    decided->splitting.frames = study_frames(process);
    VT_EACH(site, process, KEY_sites)
        add_item(decided, site);
    VT_EACH(failure, process, KEY_failures)
        add_item(decided, failure);
    weigh(&decided->splitting);
    vt_find_wrappers(&decided->splitting);
    vt_split_inward(&decided->splitting);
    vt_keep_release(mark);
    return decided;
}

static void forget(struct decided *decided) {
    HASH_DEL(decisions, decided);
    HASH_CLEAR(hh, decided->by_item);
    for (size_t i = 0; i < decided->splitting.count; i++)
        json_decref((json_t *)decided->entries[i].split.item);
    json_decref(decided->process);
    free(decided->entries);
    free(decided->splitting.splits);
    free(decided->splitting.frames);
    free(decided);
}

/* A command that runs on, such as `serve`, converts ledgers again and again. */
static void forget_unused(void) {
    static unsigned limit;
    if (HASH_COUNT(decisions) < limit)
        return;
    struct decided *decided, *next;
    HASH_ITER(hh, decisions, decided, next)
        if (decided->process->refcount == 1)
            forget(decided);
    limit = 2 * HASH_COUNT(decisions) + 1;
}

void vt_split_again(const json_t *process) {
    struct decided *decided;
    HASH_FIND_PTR(decisions, &process, decided);
    if (decided)
        forget(decided);
}

/* To change a site is to put a copy in its place, and the copy stays in the same row. */
static struct entry *follow_copies(struct decided *decided, const json_t *wanted) {
    const json_t *sites = json_object_get(decided->process, KEY_sites);
    const json_t *failures = json_object_get(decided->process, KEY_failures);
    struct entry *found = NULL;
    for (size_t i = 0, count = json_array_size(sites); i < decided->splitting.count; i++) {
        struct entry *entry = &decided->entries[i];
        json_t *item = i < count ? json_array_get(sites, i) : json_array_get(failures, i - count);
        if (item == entry->split.item)
            continue;
        HASH_DEL(decided->by_item, entry);
        json_decref((json_t *)entry->split.item);
        entry->split.item = json_incref(item);
        entry->split.stack =
            json_object_get(item, vt_length(item, KEY_forward) ? KEY_forward : KEY_stack);
        HASH_ADD_PTR(decided->by_item, split.item, entry);
        found = item == wanted ? entry : found;
    }
    return found;
}

struct vt_split vt_split_of(const json_t *process, const json_t *item) {
    if (!process || !item)
        return (struct vt_split){.at = -1, .inner = -1};
    struct decided *decided;
    HASH_FIND_PTR(decisions, &process, decided);
    if (!decided || decided->splitting.count != item_count(process) ||
        decided->frame_count != vt_length(process, KEY_frames)) {
        vt_split_again(process);
        forget_unused();
        decided = decide(process);
        HASH_ADD_PTR(decisions, process, decided);
    }
    struct entry *entry;
    HASH_FIND_PTR(decided->by_item, &item, entry);
    if (entry || (entry = follow_copies(decided, item)))
        return entry->split;
    struct vt_split split = start(&decided->splitting, item);
    vt_leave_wrappers(&decided->splitting, &split);
    return split;
}
