/* Makes the books equal to a clean reading of the process meter. Locked. */
#ifndef VT_SETTLE_H
#define VT_SETTLE_H

#include "meter/device.h"

/* `excess` is what the meter showed beyond the sites. Its difference from `unexplained` is the
 * drift, which goes to the pending charges, then to the calls of a gap, and last to `unexplained`.
 * Commits the account. */
void vt_settle(struct vt_device *device, int64_t excess);

#endif
