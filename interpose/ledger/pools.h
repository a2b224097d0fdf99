/* The books of stream-ordered pools, and of each device's pool for graphs. Locked.
 *
 * No call may cost more for the pools that it does not touch. So a commit books only the pools that
 * have changed, and a reading asks only about the watched ones: those that can differ from the
 * books without a call of their own, because they have a cache to release or are unasked. */
#ifndef VT_LEDGER_POOLS_H
#define VT_LEDGER_POOLS_H

#include "ledger/sites.h"

struct vt_pool {
    void *key; /* the driver's handle; NULL for the pool for graphs */
    struct vt_account *account;
    enum vt_kind kind;          /* of its blocks */
    struct vt_site *cache_site; /* NULL where its cache is no part of a footprint */
    int64_t reserved, live, cache;
    int64_t most_live;  /* the most live bytes for which `reserved` is known to have been enough */
    uint64_t threshold; /* what it keeps at a synchronization */
    int64_t limit;      /* its maxSize; 0 if it has none */
    uint64_t read_at;   /* the ticket of the question that gave `reserved` */
    int readers;        /* threads that are asking the driver about it */
    bool unasked;       /* It may have grown since the driver was last asked. */
    bool destroyed;     /* Its handle must not be used. */
    bool ended;         /* The driver has destroyed it, and it lingers while it has blocks. */
    bool changed, watched;
    struct vt_allocator_record *user; /* the framework's allocator that takes its blocks, or NULL */
    int64_t told;                     /* its part of what that allocator has reserved */
    struct vt_pool *next_changed;
    struct vt_pool *prev, *next; /* among the watched */
    UT_hash_handle hh;
};

struct vt_pool *vt_pool_find(void *handle);

/* Returns NULL after giving up. */
struct vt_pool *vt_pool_add(void *handle, struct vt_account *account, enum vt_kind kind,
                            struct vt_site *cache_site);

/* Each of these changes a pool, and leaves it to the next commit to book the change. */
void vt_pool_add_live(struct vt_pool *pool, int64_t bytes);
void vt_pool_set_reserved(struct vt_pool *pool, int64_t bytes);
void vt_pool_set_unasked(struct vt_pool *pool, bool unasked);

/* Takes the handle out of the index, for the driver may give it out again; or puts it back. */
void vt_pool_set_destroyed(struct vt_pool *pool, bool destroyed);

/* For a destroyed pool. The commit that follows its last block frees it. */
void vt_pool_end(struct vt_pool *pool);

/* The first of an account's watched pools, which are linked by `next`. */
struct vt_pool *vt_pools_watched(const struct vt_account *account);

/* Whether any of an account's pools is unasked. */
bool vt_pools_unasked(const struct vt_account *account);

/* Sets the cache of each pool that has changed to its reserved size less its live bytes. */
void vt_pools_book(struct vt_account *account);

/* Takes up to `bytes` out of the caches that a synchronization may have released, as a guess that
 * the next question to those pools corrects. Returns how much it took. */
int64_t vt_pools_release(struct vt_account *account, int64_t bytes);

#endif
