/* Finds the instant that a user's time names, in each process of a report. */
#ifndef VT_TIMES_H
#define VT_TIMES_H

#include "report/model.h"

/* An instant of one process: one that every site has a key for, or a moment of its history. */
struct vt_when {
    const char *field, *figures; /* a site's key and a device's; NULL for a moment */
    int64_t moment;              /* an index; -1 where the process held nothing or did not run */
};

struct vt_time {
    struct vt_when *whens; /* one for each process */
    double us;             /* since the first process began */
    const char *text;      /* "1.5 s", "the end", "the peak of phase load" */
};

/* A phase's bare name is its peak, or with `as_start` its start. On failure, says why. */
bool vt_find_time(const json_t *report, const char *word, bool as_start, struct vt_time *time);

#endif
