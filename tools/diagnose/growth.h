/* Decides which sites grow. A rising floor alone is not enough: weights rise while they are
 * loaded, activations during one pass, and a cache until it is full. What the other sites did in
 * the meantime tells those from a leak. */
#ifndef VT_GROWTH_H
#define VT_GROWTH_H

#include "ledger/past.h"
#include "report/model.h"

/* A site in the ledger and in the model. */
struct vt_site_pair {
    const struct vt_site_record *record;
    json_t *json;
};

/* Sets `growth`, `only_grows` and `collected` on the sites that have them, and takes the first two
 * from the others. The sites are all those of one process. */
void vt_find_growth(const struct vt_past *past, const struct vt_site_pair *sites, size_t count);

/* Returns the seconds until the GPU is full, at the rate at which this process's sites grow on it,
 * or -1 if none does or the GPU's size is unknown. `others` is what other processes hold there. */
double vt_seconds_until_full(const json_t *process, const json_t *device, double others);

#endif
