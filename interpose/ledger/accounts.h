/* Accounts and their sites. Everything here is Locked, and nothing here is ever freed.
 *
 * There is one account a device and one for the host. An event changes one or more sites, and then
 * commits the account: only then are rounding and pool caches brought up to date and a peak
 * looked for, so that no half-booked event can be a peak. */
#ifndef VT_ACCOUNTS_H
#define VT_ACCOUNTS_H

#include "base/base.h"
#include "ledger/allocators.h"

/* The driver's page for plain allocations. If it is wrong, the error lands in `unexplained`. */
#define VT_PAGE ((int64_t)2 << 20)

struct vt_account {
    struct vt_account_record *record;
    vt_ref ref;
    int slot;       /* the ordinal plus one */
    unsigned risen; /* a bit for each figure that has risen since the last commit */
    int64_t since_reset[VT_FIGURES];
    unsigned unmeasured[VT_FIGURES]; /* how many sites of each kind have unknown sizes */

    bool peak_read;   /* the meter has confirmed the peak */
    int64_t highest;  /* the largest footprint since the meter last set this figure back */
    int64_t rounding; /* touched pages less plain blocks; booked at the commit */
    struct vt_site *rounding_site;
    struct vt_pool *pools; /* those that have changed since the last commit */
    bool had_pools;        /* may be read without the lock */
    struct vt_site *last_changed;
    int64_t logged;
    struct vt_account *next;
};

struct vt_site_key {
    vt_ref account, api, stack, owner, kernel, traits;
    uint32_t kind;
};

struct vt_site {
    struct vt_site_key key;
    struct vt_site_record *record;
    vt_ref ref;
    struct vt_account *account;
    struct vt_allocator *allocator; /* that gave these tensors or took these segments, or NULL */
    struct vt_allocator_record *allocator_figures; /* on this account */
    struct vt_history *history;
    uint64_t stamps;     /* the sum of those with which its shares were last kept */
    int64_t *line_bytes; /* the sum of its line of Python; NULL if it has none */
    char *place;         /* its headline, once the log has asked for it */
};

/* Makes it if need be; NULL after giving up. */
struct vt_account *vt_account(int ordinal);

/* The first of all accounts, linked by `next`. */
struct vt_account *vt_accounts(void);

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

/* The sum of the sites in the footprint, with rounding and pool caches up to date. */
int64_t vt_account_known(struct vt_account *account);

static inline bool vt_at_peak(const struct vt_account *account) {
    return account->record->current[VT_FOOTPRINT] == account->record->max[VT_FOOTPRINT];
}

void vt_commit(struct vt_account *account);

/* Commits, and makes this instant the peak even if it is no higher: the figures that were taken
 * for the peak have just been corrected. */
void vt_commit_as_peak(struct vt_account *account);

#endif
