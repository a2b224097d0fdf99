/* The books of stream-ordered pools, and of each device's pool for graphs. Locked. */
#ifndef VT_LEDGER_POOLS_H
#define VT_LEDGER_POOLS_H

#include "ledger/accounts.h"

struct vt_pool {
    void *key; /* the driver's handle; NULL for the pool for graphs */
    struct vt_account *account;
    enum vt_kind kind;          /* of its blocks */
    struct vt_site *cache_site; /* NULL where its cache is no part of a footprint */
    int64_t reserved, live, cache;
    uint64_t threshold;          /* what it keeps at a synchronization */
    int64_t limit;               /* its maxSize; 0 if it has none */
    uint64_t read_at;            /* the ticket of the reading that gave `reserved` */
    int readers;                 /* threads that are asking the driver about it */
    bool destroyed;              /* its handle must not be used; it lingers while blocks live */
    struct vt_pool *prev, *next; /* in its account, if it has a cache site */
    UT_hash_handle hh;
};

struct vt_pool *vt_pool_find(void *handle);

/* NULL after giving up. */
struct vt_pool *vt_pool_add(void *handle, struct vt_account *account, enum vt_kind kind,
                            struct vt_site *cache_site);

/* Takes the handle out of the index, for the driver may give it out again; or puts it back. */
void vt_pool_set_destroyed(struct vt_pool *pool, bool destroyed);

/* Lets a destroyed pool go once its last block has. */
void vt_pool_retire(struct vt_pool *pool);

/* Sets each pool's cache to its reserved size less its live bytes. */
void vt_pools_book(struct vt_account *account);

/* Takes up to `bytes` out of the caches that a synchronization may have released. */
void vt_pools_release(struct vt_account *account, int64_t bytes);

#endif
