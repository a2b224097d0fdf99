/* Finds the functions that only allocate on behalf of their callers.
 *
 * The sign of one is its shape: few of its lines allocate, and more lines than that call it.
 * checked_malloc has one line and thirty callers. A load_model with five lines and two callers is
 * no wrapper, for its own lines tell more than its callers do. Once a wrapper's sites have moved to
 * its callers, those are judged in turn, so a wrapper of a wrapper is found too. */
#include "report/allocators.h"
#include "report/names.h"
#include "report/splitting.h"

/* Each round passes at least one wrapper of every stack that still has any. */
enum { ROUNDS = 16 };

/* The next frame outward that could be a row's line, or -1. */
static int caller_of(const struct vt_splitting *splitting, const struct vt_split *split, int at) {
    const struct vt_frame_facts *facts = vt_facts_at(splitting, split, at);
    enum vt_frame_role least = facts->role == VT_ROLE_HIDDEN ? VT_ROLE_PACKAGE : facts->role;
    for (int i = at + 1; (facts = vt_facts_at(splitting, split, i)); i++)
        if (facts->role >= least)
            return i;
    return -1;
}

void vt_leave_wrappers(const struct vt_splitting *splitting, struct vt_split *split) {
    for (const struct vt_frame_facts *facts; (facts = vt_facts_at(splitting, split, split->at));) {
        if (!facts->skipped && !facts->function->wrapper && facts->role != VT_ROLE_HIDDEN)
            return;
        int caller = caller_of(splitting, split, split->at);
        if (caller < 0)
            return;
        split->at = caller;
        split->moved = true;
    }
}

/* A context or a module's code comes with whichever call is first, and tells nothing of the
 * function that made that call. Where that has no name, only its callers tell sites apart. */
static bool is_evidence(const struct vt_splitting *splitting, const struct vt_split *split) {
    enum vt_kind kind = vt_kind_of(split->item);
    if (split->at < 0 || vt_pool_name(split->item))
        return false;
    if (kind == VT_FIGURES) /* a request that was refused */
        return vt_is_oom(split->item) && vt_known(split->item, KEY_bytes) &&
               !vt_known(split->item, KEY_for_pool);
    return vt_kind_asked(kind) || kind == VT_TENSORS || kind == VT_GRAPHS || kind == VT_OBJECTS ||
           !vt_known(vt_facts_at(splitting, split, split->at)->json, KEY_function);
}

static void count_lines(const struct vt_splitting *splitting, const struct vt_split *split) {
    struct vt_frame_facts *facts;
    for (int i = split->at; (facts = vt_facts_at(splitting, split, i)); i++) {
        facts->function->lines += !facts->line->counted;
        facts->line->counted = true;
    }
}

/* A name such as checked_malloc or Pool::allocate says that it allocates, and not what. */
static bool only_says_allocate(const char *name) {
    const char *method = vt_unqualified(name);
    bool is_method = method != name;
    return strcasestr(method, "malloc") || vt_starts(method, "operator new") ||
           (is_method && (!strcasecmp(method, "alloc") || !strcasecmp(method, "allocate") ||
                          vt_equal(method, "do_allocate")));
}

struct callers {
    int count, holding; /* lines that call; those of them whose sites hold much */
};

/* Moves every cursor to its caller. The stacks that end count as one caller. */
static struct callers step_outward(const struct vt_splitting *splitting, struct vt_run run) {
    for (size_t i = 0; i < run.count; i++) {
        struct vt_split *split = run.splits[i];
        split->cursor = split->cursor < 0 ? -1 : caller_of(splitting, split, split->cursor);
        const struct vt_frame_facts *caller = vt_facts_at(splitting, split, split->cursor);
        split->key = caller ? (uintptr_t)caller->line : 0;
    }
    struct callers callers = {0};
    struct vt_run rest = vt_sort_run(run);
    for (struct vt_run part; (part = vt_next_run(&rest)).count; callers.count++)
        callers.holding += part.weight > run.weight / 20;
    return callers;
}

/* `run` has the sites whose row is now named after one function. While they all have the same
 * caller, and that does nothing else, the two are judged as one function. Returns how many
 * functions, from this one outward, are wrappers. */
static int count_wrappers(const struct vt_splitting *splitting, struct vt_run run) {
    const struct vt_frame_facts *function =
        vt_facts_at(splitting, run.splits[0], run.splits[0]->at)->function;
    const char *name = vt_readable_frame(function->json);
    bool direct = true, in_layer = false;
    for (size_t i = 0; i < run.count; i++) {
        run.splits[i]->cursor = run.splits[i]->at;
        direct &= !run.splits[i]->moved;
        in_layer |= vt_known(run.splits[i]->item, KEY_layer);
    }
    if (only_says_allocate(name) || (vt_is_constructor(name) && function->lines == 1 && direct))
        return 1;
    /* A line of a model tells more than the lines that call the model. */
    if (in_layer && (vt_equal(name, "forward") || function->lines > 1))
        return 0;
    for (int length = 1;; length++) {
        struct callers callers = step_outward(splitting, run);
        if (callers.count > 1) {
            /* Two callers, of which one holds nothing, are often a warm-up and the real work. */
            bool telling = (direct && length == 1) || callers.count > 2 || callers.holding > 1 ||
                           !vt_known(function->json, KEY_function);
            bool narrow = callers.count > function->lines || vt_is_constructor(name);
            return telling && narrow ? length : 0;
        }
        const struct vt_frame_facts *caller =
            vt_facts_at(splitting, run.splits[0], run.splits[0]->cursor);
        if (caller && caller->skipped)
            return length;
        if (!caller || caller->function->lines > 1)
            return 0;
    }
}

static bool judge_functions(const struct vt_splitting *splitting, struct vt_run all) {
    for (size_t i = 0; i < all.count; i++)
        all.splits[i]->key =
            (uintptr_t)vt_facts_at(splitting, all.splits[i], all.splits[i]->at)->function;
    bool found = false;
    struct vt_run rest = vt_sort_run(all);
    for (struct vt_run run; (run = vt_next_run(&rest)).count;) {
        int count = count_wrappers(splitting, run);
        for (int at = run.splits[0]->at; count-- && at >= 0;
             at = caller_of(splitting, run.splits[0], at)) {
            struct vt_frame_facts *function = vt_facts_at(splitting, run.splits[0], at)->function;
            found |= !function->wrapper;
            function->wrapper = true;
        }
    }
    return found;
}

void vt_find_wrappers(const struct vt_splitting *splitting) {
    struct vt_run evidence = {.splits = vt_keep(splitting->count * sizeof(void *))};
    for (size_t i = 0; i < splitting->count; i++) {
        if (!is_evidence(splitting, splitting->splits[i]))
            continue;
        evidence.splits[evidence.count++] = splitting->splits[i];
        count_lines(splitting, splitting->splits[i]);
    }
    int round = 0;
    do
        for (size_t i = 0; i < splitting->count; i++)
            vt_leave_wrappers(splitting, splitting->splits[i]);
    while (round++ < ROUNDS && judge_functions(splitting, evidence));
}
