/* Asks the driver what pools have reserved. That is the only question that a pool gets: its
 * high-water marks are the program's, which may reset them.
 *
 * A pool's reserved size rises only in its own allocations, and falls only where memory is
 * released. So an allocation that fits into what the pool has served before asks nothing, and
 * leaves the pool unasked. Should it have grown even so, it has not shrunk again by the next call
 * that can lower the footprint, and asking just before that call still finds the peak. */
#ifndef VT_METER_POOLS_H
#define VT_METER_POOLS_H

#include "ledger/pools.h"
#include "meter/device.h"

/* Updates the reserved size of each watched pool, and leaves it to the next commit to book that.
 * Pools give memory back within calls that have no hook too, so any of them may have changed. */
void vt_pools_read(struct vt_device *device);

/* The same, but only if `growth` more bytes would make a new peak, which no stale cache may do. */
void vt_pools_read_before_peak(struct vt_device *device, int64_t growth);

/* The same for one pool; a null handle stands for the pool for graphs. */
void vt_pool_read(struct vt_device *device, void *handle);

/* Each of these reads some pools and commits: all watched ones; the unasked ones; and those that a
 * synchronization may have made smaller. */
void vt_pools_update(struct vt_device *device);
void vt_pools_update_unasked(struct vt_device *device);
void vt_pools_update_after_wait(struct vt_device *device);

/* Locked. Whether a synchronization could make any of the device's pools smaller. */
bool vt_pools_may_release(const struct vt_device *device);

/* Waits until no thread is asking about a pool that has been marked as destroyed. */
void vt_pool_wait_for_readers(const struct vt_pool *pool);

#endif
