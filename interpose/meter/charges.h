/* What windows have charged, so that it can be given back. Locked. Callers commit the account.
 *
 * A window that overlapped other calls charges only what is surely its own, and leaves its charge
 * pending. The next clean reading settles the pending charges with the difference that it finds,
 * so the doubt about who took the bytes does not turn into `unexplained`. */
#ifndef VT_CHARGES_H
#define VT_CHARGES_H

#include "base/groups.h"
#include "meter/device.h"

struct vt_charge_key {
    struct vt_site *site;
    const struct vt_context *context; /* The charge is refunded when this ends, */
    const void *object;               /* or when this does, unless it is NULL. */
};

struct vt_charge {
    struct vt_member of_object;
    struct vt_charge_key key;
    int64_t bytes;
    int64_t wanted; /* while it is pending: how much more may be its own */
    int64_t lent;   /* what was taken from it for a drop that may have been another charge's */
    bool pending;   /* A pending charge is soft too. */
    bool soft;      /* It may include bytes that belong to some other object. */
    struct vt_charge *prev, *next; /* among the soft ones */
    UT_hash_handle hh;
};

/* Adds to the charge that has the same key, or makes it. */
void vt_charge(struct vt_device *device, const struct vt_charge *charge);

static inline bool vt_has_charges(const struct vt_device *device, const void *object) {
    return vt_group_first(&device->charges_by_object, object) != NULL;
}

/* Refunds up to `bytes` of an object's charges, and returns what is left of `bytes`. If the object
 * has `ended`, the rest of its charges stay with the context. */
int64_t vt_refund(struct vt_device *device, const void *object, int64_t bytes, bool ended);

/* Some of an object's charges may have gone, by an amount that the next clean reading will show. */
void vt_doubt(struct vt_device *device, const void *object);

void vt_refund_context(struct vt_device *device, const struct vt_context *context);

/* Corrects the soft charges by as much of a clean reading's drift as they can account for, and
 * returns the rest. With `to_the_last_byte`, one of them takes any growth that none has asked for.
 */
int64_t vt_charges_correct(struct vt_device *device, int64_t drift, bool to_the_last_byte);

#endif
