/* Gaps: the spells in which a device's meter is too slow to be read, or does not answer. Locked.
 *
 * In a gap the books lack whatever the unread calls took, so they give a lower bound. The clean
 * reading that ends the gap shows how much that was. If none of it can have been given back in
 * between, the footprint was never above the books' highest figure in the gap plus that amount,
 * which is the gap's upper bound. So one reading before the first release makes a peak exact,
 * however many windows went unread. A release that goes unread after growth leaves no upper bound.
 */
#ifndef VT_GAPS_H
#define VT_GAPS_H

#include "meter/device.h"

/* A call that may have taken memory went unread. `site` is NULL if it is not known. */
void vt_gap_grew(struct vt_device *device, const struct vt_site_key *site,
                 const struct vt_context *context);

/* A call that may have given memory back went unread. */
void vt_gap_shrank(struct vt_device *device);

/* The meter was asked, and did not answer. */
void vt_gap_silent(struct vt_device *device);

/* Takes up to `bytes` out of what earlier gaps were found to have taken. Returns the rest. */
int64_t vt_gap_refund(struct vt_device *device, int64_t bytes);

/* For when a new peak is near, and an unread release may have freed memory that has no object in
 * the books. Takes all such memory out of them, so that they remain a lower bound. Commits. */
void vt_gap_drop_guesses(struct vt_device *device);

/* For a clean reading that is `drift` above the books: records the bound of the gap, if any. */
void vt_gap_bound(struct vt_device *device, int64_t drift);

/* Ends the gap, if any. Growth goes to the site of the unread calls, as an estimate, if they all
 * had the same one. Returns the part of `drift` that no site has taken. */
int64_t vt_gap_end(struct vt_device *device, int64_t drift);

#endif
