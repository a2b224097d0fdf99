/* What a rule of advice is. A rule is a file that defines one `struct vt_rule`, and a row in the
 * list of diagnose/advice.c. It reads the model only, where any figure may be unknown. */
#ifndef VT_RULE_H
#define VT_RULE_H

#include "report/model.h"

struct vt_evidence {
    const json_t *process;
    const json_t *device; /* NULL for the host */
    const json_t *site;   /* NULL when the rule is asked about the device as a whole */
    double footprint;     /* the device's peak, or the peak of the host's tensors */
    double bytes;         /* for `say` and `saves`: what `score` returned */
};

/* On each device, and on the host, a rule is asked about the whole and then about each site. It
 * speaks once there, about the one with the highest score. */
struct vt_rule {
    const char *name;
    /* Returns the bytes at stake, or 0 if the rule does not apply. */
    double (*score)(const struct vt_evidence *);
    /* Returns the evidence and the thing to try, or NULL if there is nothing to say after all. */
    const char *(*say)(const struct vt_evidence *);
    /* Returns the bytes that following the advice should save, or 0 if that is unknown. Without
     * this function they are the score. */
    double (*saves)(const struct vt_evidence *);
    /* A score below so many MiB, or below this share of the footprint, counts as healthy. */
    double least_mib, least_share;
};

static inline const char *vt_evidence_place(const struct vt_evidence *e) {
    return vt_place_text(e->process, e->site);
}

/* Adds advice to a process, unless that rule has already spoken about that device. `site` is an
 * index or -1, and `saves` is 0 if unknown. Rules about many processes call this themselves. */
void vt_add_advice(json_t *process, const char *rule, const json_t *device, json_int_t site,
                   double saves, const char *text);

/* Whether this rule has spoken about this device, which lets a later rule give way to it. */
bool vt_has_advice(const json_t *process, const char *rule, const json_t *device);

/* A device's entry of `allocators` by its name, or NULL. */
const json_t *vt_allocator_on(const json_t *device, const char *name);

/* Whether this allocator has refused a request for lack of memory. */
bool vt_has_refused(const json_t *process, const char *allocator);

/* Returns an element of one of the process's lists, fit to be changed. Elements of a loaded report
 * that are spelled alike are one object, so this puts a copy in its place, and earlier pointers to
 * the element go stale. A process and its lists are never shared. */
json_t *vt_edit(json_t *process, const char *list, size_t index);

#endif
