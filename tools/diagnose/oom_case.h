/* What the parts of a verdict share. */
#ifndef VT_OOM_CASE_H
#define VT_OOM_CASE_H

#include "report/model.h"

struct vt_oom_case {
    const json_t *process, *device, *failure;
    json_t *verdict;
    const json_t *refuser; /* the entry of `pools` that refused; NULL if the driver did */
    bool sized;            /* the size of the request is known */
    double request;
    double need; /* what the driver had to find for it: whole pages, or the pool's segment */
    /* These add up to `total`. `overhead` is the context, code and the other kinds. */
    double total, free, others, in_use, unused, overhead;
};

/* Each sets the verdict's `cause`, `text` and `remedy` and returns true, or finds no such cause. */
bool vt_cause_too_large(const struct vt_oom_case *);
bool vt_cause_fragmented(const struct vt_oom_case *);
bool vt_cause_limit(const struct vt_oom_case *);
bool vt_cause_cached(const struct vt_oom_case *);
bool vt_cause_neighbours(const struct vt_oom_case *);
bool vt_cause_full(const struct vt_oom_case *);

/* For those functions. `remedy` may be NULL. Returns true. */
bool vt_give_cause(json_t *verdict, const char *cause, const char *text, const char *remedy);

/* Turns the verdict's `survivors` into `held_over`: what a failed attempt has left behind. */
void vt_find_held_over(const json_t *process, const json_t *failure, json_t *verdict);

#endif
