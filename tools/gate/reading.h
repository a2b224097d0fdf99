/* How `check` and `baseline` read a run, so that the two are judged alike. */
#ifndef VT_GATE_READING_H
#define VT_GATE_READING_H

#include "report/model.h"

struct vt_reading {
    unsigned allowed;    /* VT_ALLOW_* */
    char **suppressions; /* the paths of files that name leaks to leave out */
    int suppression_count;
};

/* Takes the leaks that those files name out of the report. On failure, says why. */
bool vt_apply_suppressions(json_t *report, const struct vt_reading *reading);

#endif
