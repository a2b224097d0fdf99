/* Whether the floor of one series rises. The floor at a moment is the least that is held from then
 * until the last allocation, so neither temporaries nor the frees of a shutdown move it. */
#ifndef VT_FLOOR_H
#define VT_FLOOR_H

#include "ledger/past.h"

/* A floor that rises fewer times than this is no trend. */
enum { VT_LEAST_STEPS = 10 };

/* A series, and the indexes of the moments that follow its first and its last allocation. */
struct vt_life {
    const struct vt_series *series;
    const double *progress; /* of the program, at each moment */
    int first, last;
};

struct vt_rise {
    int onset;    /* the moment at which the floor began to rise */
    int from, to; /* the steady part, without the warm-up and the last step's temporaries */
    int64_t bytes, blocks; /* gained in that part; no blocks means that they got larger */
    double patience;       /* with so much progress and no further step, the rise has ended */
};

/* Returns whether the floor rose steadily, and was still rising at the last allocation. */
bool vt_floor_rises(struct vt_life life, struct vt_rise *rise);

#endif
