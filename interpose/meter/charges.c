#include "meter/charges.h"

static void adjust(struct vt_charge *charge, int64_t bytes) {
    struct vt_site *site = charge->key.site;
    charge->bytes += bytes;
    vt_site_add(site, bytes);
    if (bytes > 0 && site->record->calls <= 1)
        vt_site_set_unmeasured(site, false);
}

static void soften(struct vt_device *device, struct vt_charge *charge) {
    if (!charge->soft)
        DL_APPEND(device->soft_charges, charge);
    charge->soft = true;
}

/* Gives the charge with the key of `like` the doubts of `like`, but none of its bytes. Returns that
 * charge, which is made if need be, or NULL after giving up. */
static struct vt_charge *join(struct vt_device *device, const struct vt_charge *like) {
    struct vt_charge *charge;
    VT_FIND(device->charges, &like->key, charge);
    if (!charge) {
        if (!(charge = vt_new(sizeof *charge)))
            return NULL;
        charge->key = like->key;
        VT_ADD(device->charges, charge);
        vt_group_join(&device->charges_by_object, like->key.object, &charge->of_object);
    }
    charge->wanted = VT_MAX(charge->wanted, like->wanted);
    charge->pending |= like->pending;
    if (like->soft)
        soften(device, charge);
    return charge;
}

void vt_charge(struct vt_device *device, const struct vt_charge *charge) {
    struct vt_charge *kept = charge->key.site ? join(device, charge) : NULL;
    if (!kept)
        return;
    adjust(kept, charge->bytes);
    if (charge->pending)
        device->unsettled = true;
}

static int64_t take_from(struct vt_charge *charge, int64_t bytes) {
    int64_t taken = VT_MIN(bytes, charge->bytes);
    adjust(charge, -taken);
    return bytes - taken;
}

static void discard(struct vt_device *device, struct vt_charge *charge) {
    if (charge->soft && device->soft_charges)
        DL_DELETE(device->soft_charges, charge);
    vt_group_leave(&device->charges_by_object, &charge->of_object);
    if (device->charges && charge->hh.tbl) /* It is in no table if memory ran out for that. */
        HASH_DEL(device->charges, charge);
    free(charge);
}

/* What is left of an ended object's charge moves to its site's charge for the whole context. */
static void leave_to_context(struct vt_device *device, struct vt_charge *charge) {
    struct vt_charge like = *charge;
    like.key.object = NULL;
    struct vt_charge *heir = charge->bytes || charge->soft ? join(device, &like) : NULL;
    if (heir) {
        heir->bytes += charge->bytes;
        heir->lent += charge->lent;
    }
    discard(device, charge);
}

int64_t vt_refund(struct vt_device *device, const void *object, int64_t bytes, bool ended) {
    struct vt_member *first = vt_group_first(&device->charges_by_object, object), *member, *next;
    DL_FOREACH_SAFE(first, member, next) {
        bytes = take_from((struct vt_charge *)member, bytes);
        if (ended)
            leave_to_context(device, (struct vt_charge *)member);
    }
    return bytes;
}

void vt_doubt(struct vt_device *device, const void *object) {
    struct vt_member *first = vt_group_first(&device->charges_by_object, object), *member;
    DL_FOREACH(first, member) {
        struct vt_charge *charge = (struct vt_charge *)member;
        charge->pending = true;
        soften(device, charge);
        charge->key.site->record->flags |= VT_SITE_ESTIMATE;
    }
    device->unsettled = true;
}

void vt_refund_context(struct vt_device *device, const struct vt_context *context) {
    struct vt_charge *charge, *next;
    HASH_ITER(hh, device->charges, charge, next) {
        if (charge->key.context != context)
            continue;
        adjust(charge, -charge->bytes);
        discard(device, charge);
    }
}

/* Contexts come first, because they are by far the largest thing that a window can miss. */
static int64_t hand_out(struct vt_device *device, int64_t bytes) {
    struct vt_charge *charge;
    for (int contexts = 1; contexts >= 0; contexts--) {
        DL_FOREACH(device->soft_charges, charge) {
            if (!charge->pending || (charge->key.site->key.kind == VT_CONTEXT) != contexts)
                continue;
            int64_t share = VT_MIN(bytes, charge->wanted);
            adjust(charge, share);
            bytes -= share;
        }
    }
    DL_FOREACH(device->soft_charges, charge) {
        int64_t share = VT_MIN(bytes, charge->lent);
        adjust(charge, share);
        charge->lent -= share;
        bytes -= share;
    }
    return bytes;
}

/* The largest estimate takes the bytes, and a pending one comes before any other. */
static int64_t hand_to_heir(struct vt_device *device, int64_t bytes) {
    struct vt_charge *charge, *heir = NULL;
    DL_FOREACH(device->soft_charges, charge)
        if ((charge->key.site->record->flags & VT_SITE_ESTIMATE) &&
            (!heir || charge->pending > heir->pending ||
             (charge->pending == heir->pending && charge->bytes > heir->bytes)))
            heir = charge;
    if (heir)
        adjust(heir, bytes);
    return heir ? 0 : bytes;
}

static int64_t take_back(struct vt_device *device, int64_t bytes) {
    struct vt_charge *charge;
    DL_FOREACH(device->soft_charges, charge)
        if (charge->pending)
            bytes = take_from(charge, bytes);
    DL_FOREACH(device->soft_charges, charge) {
        int64_t rest = take_from(charge, bytes);
        charge->lent += bytes - rest;
        bytes = rest;
    }
    return bytes;
}

int64_t vt_charges_correct(struct vt_device *device, int64_t drift, bool to_the_last_byte) {
    int64_t left = drift > 0 ? hand_out(device, drift) : -take_back(device, -drift);
    if (left > 0 && to_the_last_byte)
        left = hand_to_heir(device, left);
    struct vt_charge *charge;
    DL_FOREACH(device->soft_charges, charge) {
        charge->pending = false;
        charge->wanted = 0;
    }
    return left;
}
