/* Splits a large row at the frame, inside a library, where its stacks part. */
#include "report/allocators.h"
#include "report/digest.h"
#include "report/splitting.h"

/* A row is split if it holds this share of its table, and no part has nearly all of it. */
static const double large = 0.1, nearly_all = 0.95;

/* A split into parts of which the largest is below this share would push all of them off the
 * screen. */
static const double crumb = 0.1;

/* The next of a library's lines inward, or -1. Constructors are passed over: a model that is being
 * built parts at every member, and the line that builds it tells more than any of those. */
static int next_inward(const struct vt_splitting *splitting, const struct vt_split *split, int at) {
    const struct vt_frame_facts *line = vt_facts_at(splitting, split, split->at);
    bool python = line && vt_flag(line->json, KEY_python);
    while (--at >= 0) {
        const struct vt_frame_facts *facts = vt_facts_at(splitting, split, at);
        if (facts->role == VT_ROLE_PACKAGE && !facts->skipped && !facts->function->wrapper &&
            (!python || vt_flag(facts->json, KEY_python)) && !vt_frame_is_decoration(facts->json) &&
            !vt_is(facts->json, KEY_function, "__init__"))
            return at;
    }
    return -1;
}

static void move_cursor(const struct vt_splitting *splitting, struct vt_split *split, int to) {
    split->cursor = to;
    split->key = to < 0 ? 0 : (uintptr_t)vt_facts_at(splitting, split, to)->line;
}

/* Sorts the run by its keys. */
static struct vt_run heaviest_part(struct vt_run run) {
    struct vt_run heaviest = {0}, rest = vt_sort_run(run);
    for (struct vt_run part; (part = vt_next_run(&rest)).count;)
        if (!heaviest.count || part.weight > heaviest.weight)
            heaviest = part;
    return heaviest;
}

static bool parts_well(struct vt_run run, struct vt_run heaviest) {
    return heaviest.weight < nearly_all * run.weight && heaviest.weight >= crumb * run.weight;
}

static void split_by_operator(struct vt_run run) {
    for (size_t i = 0; i < run.count; i++)
        run.splits[i]->key =
            vt_digest(VT_DIGEST_START, vt_string(run.splits[i]->item, KEY_operator));
    bool splits = parts_well(run, heaviest_part(run));
    for (size_t i = 0; i < run.count; i++)
        run.splits[i]->by_operator = splits;
}

static void split_at_cursors(struct vt_run run) {
    for (size_t i = 0; i < run.count; i++)
        if (run.splits[i]->cursor >= 0)
            run.splits[i]->inner = run.splits[i]->cursor;
}

/* The stacks of one layer part wherever the model uses it. The line that calls the layer, or the
 * layer's own line, is the one that tells its uses apart. */
static void split_layer(const struct vt_splitting *splitting, struct vt_run run) {
    for (size_t i = 0; i < run.count; i++) {
        int innermost = -1;
        for (int at = run.splits[i]->at; (at = next_inward(splitting, run.splits[i], at)) >= 0;)
            innermost = at;
        move_cursor(splitting, run.splits[i], innermost);
    }
    if (parts_well(run, heaviest_part(run)))
        split_at_cursors(run);
}

/* Follows the bulk of the run inward until it parts, and then each large part in turn. */
static void descend(const struct vt_splitting *splitting, struct vt_run run) {
    struct vt_run bulk = run, heaviest;
    for (;; bulk = heaviest) {
        for (size_t i = 0; i < bulk.count; i++)
            move_cursor(splitting, bulk.splits[i],
                        next_inward(splitting, bulk.splits[i], bulk.splits[i]->cursor));
        heaviest = heaviest_part(bulk);
        if (heaviest.weight < nearly_all * bulk.weight || !heaviest.splits[0]->key)
            break;
    }
    if (!parts_well(bulk, heaviest)) {
        split_by_operator(run);
        return;
    }
    split_at_cursors(bulk);
    for (struct vt_run part, rest = bulk; (part = vt_next_run(&rest)).count;)
        if (part.weight >= large)
            descend(splitting, part);
}

static uint64_t row_key(const struct vt_splitting *splitting, const struct vt_split *split) {
    static const char *const traits[] = {KEY_kind, KEY_layer, KEY_label, KEY_pool};
    uint64_t key = VT_DIGEST_START + vt_int(split->item, KEY_device);
    for (size_t i = 0; i < VT_COUNT(traits); i++)
        key = vt_digest(key, vt_string(split->item, traits[i]));
    key = vt_digest(key, vt_length(split->item, KEY_forward) ? "backward" : "");
    const struct vt_frame_facts *facts = vt_facts_at(splitting, split, split->at);
    return key + (facts ? (uint64_t)(facts->line - splitting->frames) + 1 : 0);
}

void vt_split_inward(const struct vt_splitting *splitting) {
    for (size_t i = 0; i < splitting->count; i++) {
        splitting->splits[i]->key = row_key(splitting, splitting->splits[i]);
        splitting->splits[i]->cursor = splitting->splits[i]->at;
    }
    struct vt_run rest = vt_sort_run((struct vt_run){splitting->splits, splitting->count, 0});
    for (struct vt_run run; (run = vt_next_run(&rest)).count;) {
        const json_t *site = run.splits[0]->item;
        enum vt_kind kind = vt_kind_of(site);
        if (run.weight < large || vt_known(site, KEY_label) || vt_pool_name(site) ||
            !(vt_kind_asked(kind) || kind == VT_TENSORS))
            continue;
        if (vt_known(site, KEY_layer))
            split_layer(splitting, run);
        else
            descend(splitting, run);
    }
}
