/* What the steps of split.h share. */
#ifndef VT_SPLITTING_H
#define VT_SPLITTING_H

#include "report/split_result.h"

struct vt_frame_facts {
    const json_t *json;
    enum vt_frame_role role;
    bool skipped, mine;
    /* The first frame of the same function, and of the same line. Those hold what follows. */
    struct vt_frame_facts *function, *line;
    bool wrapper;
    int lines;    /* of a function: how many of its lines lead to an allocation */
    bool counted; /* of a line: it is among those */
};

struct vt_splitting {
    struct vt_frame_facts *frames; /* as many as the process has */
    struct vt_split **splits;      /* in any order */
    size_t count;
};

static inline struct vt_frame_facts *vt_facts_at(const struct vt_splitting *splitting,
                                                 const struct vt_split *split, int position) {
    const json_t *index = json_array_get(split->stack, (size_t)position);
    return index ? &splitting->frames[json_integer_value(index)] : NULL;
}

static inline int vt_by_split_key(const void *left, const void *right) {
    const struct vt_split *a = *(void *const *)left, *b = *(void *const *)right;
    return (a->key > b->key) - (a->key < b->key);
}

/* Splits that lie side by side. */
struct vt_run {
    struct vt_split **splits;
    size_t count;
    double weight;
};

/* Sorts the splits by `key`, so that vt_next_run can go through those that share one. */
static inline struct vt_run vt_sort_run(struct vt_run all) {
    qsort(all.splits, all.count, sizeof(void *), vt_by_split_key);
    return all;
}

/* Takes the first splits that share a key off `rest`. The result is empty at the end. */
static inline struct vt_run vt_next_run(struct vt_run *rest) {
    struct vt_run run = {.splits = rest->splits};
    for (; run.count < rest->count && run.splits[run.count]->key == run.splits[0]->key; run.count++)
        run.weight += run.splits[run.count]->weight;
    rest->splits += run.count;
    rest->count -= run.count;
    return run;
}

/* wrappers.c */
void vt_find_wrappers(const struct vt_splitting *splitting);
void vt_leave_wrappers(const struct vt_splitting *splitting, struct vt_split *split);

/* inward.c */
void vt_split_inward(const struct vt_splitting *splitting);

#endif
