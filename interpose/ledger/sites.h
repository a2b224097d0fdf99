/* Finds sites, and changes their figures and their accounts'. Everything here is Locked. A change
 * counts once its account is committed; see accounts.h. */
#ifndef VT_SITES_H
#define VT_SITES_H

#include "ledger/registry.h"

/* Finds or makes a site; `key.account` is filled here. NULL after giving up. */
struct vt_site *vt_site_of(struct vt_account *account, vt_ref api, vt_ref stack, vt_ref owner,
                           vt_ref kernel, vt_ref traits, uint32_t kind);

VT_INLINE struct vt_site *vt_site(struct vt_account *account, struct vt_site_key key) {
    return vt_site_of(account, key.api, key.stack, key.owner, key.kernel, key.traits, key.kind);
}

void vt_site_add(struct vt_site *site, int64_t bytes);

/* The stamps of an account's instants at some moment: an instant with another stamp came later. */
struct vt_stamps {
    uint32_t peak, max, oom;
};

struct vt_stamps vt_stamps_now(const struct vt_site *site);

/* Rebooks one allocation, made at `since`, as if it had been made at another site of the same
 * account and kind. */
void vt_site_transfer(struct vt_site *from, struct vt_site *to, int64_t bytes,
                      struct vt_stamps since);

/* Sets what an allocator has reserved, and so the account's sum over its allocators. */
void vt_account_reserve(struct vt_account *account, struct vt_allocator_record *figures,
                        int64_t bytes);

void vt_site_set_unmeasured(struct vt_site *site, bool unmeasured);

/* For the figures that have no sites: VT_UNEXPLAINED and VT_RESERVED. */
void vt_account_set(struct vt_account *account, enum vt_kind figure, int64_t bytes);

#endif
