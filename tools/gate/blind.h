/* Why a run cannot be judged, whatever the figure. */
#ifndef VT_BLIND_H
#define VT_BLIND_H

#include "report/model.h"

/* The bits of the flag --allow. */
enum { VT_ALLOW_DEATHS = 1, VT_ALLOW_MISSING_RANKS = 2, VT_ALLOW_DAEMONS = 4 };

/* Returns a list of sentences, each with no capital and no full stop. It is empty if the run was
 * seen whole. */
json_t *vt_blind_reasons(const json_t *report, unsigned allowed);

#endif
