/* What an account and a site are, and the list of accounts. There is one account a device and one
 * for the host. Everything here is Locked, and nothing here is ever freed. */
#ifndef VT_REGISTRY_H
#define VT_REGISTRY_H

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

#endif
