/* Why a pool grows while it has free bytes. Call these without the lock. */
#ifndef VT_POOL_GROWTH_H
#define VT_POOL_GROWTH_H

#include "ledger/segments.h"

/* The pool has just taken more from the driver, for the block that it has booked at `address`. */
void vt_pool_grew(const struct vt_allocator *allocator, const void *address,
                  struct vt_segment_owner owner);

/* Whether it is still worth finding out who makes an event. It counts the question. */
bool vt_pool_events_matter(void);

/* The code at `stack` makes an event on this device. If it is a pool's, that pool lets freed blocks
 * wait for other streams. */
void vt_pool_event_made(struct vt_account *account, vt_ref stack);

#endif
