#include "ledger/pools.h"

static VT_PER_PROCESS struct vt_pool *pools;

static VT_PER_PROCESS struct {
    struct vt_pool *watched;
    unsigned unasked;
} by_slot[VT_MAX_DEVICES + 1];

static void mark_changed(struct vt_pool *pool) {
    if (!pool->changed)
        LL_PREPEND2(pool->account->pools, pool, next_changed);
    pool->changed = true;
}

static void set_watched(struct vt_pool *pool, bool watched) {
    struct vt_pool **list = &by_slot[pool->account->slot].watched;
    if (watched && !pool->watched)
        DL_APPEND(*list, pool);
    else if (!watched && pool->watched && *list)
        DL_DELETE(*list, pool);
    pool->watched = watched;
}

struct vt_pool *vt_pool_find(void *handle) {
    struct vt_pool *pool;
    VT_FIND(pools, &handle, pool);
    return pool;
}

struct vt_pool *vt_pool_add(void *handle, struct vt_account *account, enum vt_kind kind,
                            struct vt_site *cache_site) {
    struct vt_pool *pool = account ? vt_new(sizeof *pool) : NULL;
    if (!pool)
        return NULL;
    *pool =
        (struct vt_pool){.key = handle, .account = account, .kind = kind, .cache_site = cache_site};
    if (handle)
        VT_ADD(pools, pool);
    if (cache_site) {
        cache_site->record->calls++;
        set_watched(pool, !handle);
        VT_STORE(account->had_pools, true);
    }
    return pool;
}

void vt_pool_add_live(struct vt_pool *pool, int64_t bytes) {
    pool->live += bytes;
    mark_changed(pool);
}

void vt_pool_set_reserved(struct vt_pool *pool, int64_t bytes) {
    if (bytes < pool->reserved)
        pool->most_live = pool->live;
    pool->reserved = bytes;
    mark_changed(pool);
}

void vt_pool_set_unasked(struct vt_pool *pool, bool unasked) {
    by_slot[pool->account->slot].unasked += (unsigned)(unasked - pool->unasked);
    pool->unasked = unasked;
    mark_changed(pool);
}

void vt_pool_set_destroyed(struct vt_pool *pool, bool destroyed) {
    pool->destroyed = destroyed;
    if (destroyed)
        HASH_DEL(pools, pool);
    else
        VT_ADD(pools, pool);
}

void vt_pool_end(struct vt_pool *pool) {
    pool->ended = true;
    vt_pool_set_unasked(pool, false);
}

struct vt_pool *vt_pools_watched(const struct vt_account *account) {
    return by_slot[account->slot].watched;
}

bool vt_pools_unasked(const struct vt_account *account) {
    return by_slot[account->slot].unasked;
}

static void book(struct vt_pool *pool) {
    int64_t cache = VT_MAX(pool->reserved - pool->live, 0);
    vt_site_add(pool->cache_site, cache - pool->cache);
    pool->cache = cache;
    if (pool->user && pool->told != pool->reserved) {
        vt_account_reserve(pool->account, pool->user,
                           VT_MAX(pool->user->reserved + pool->reserved - pool->told, 0));
        pool->told = pool->reserved;
    }
    /* A reader finds its way on through the list from the pool that it has just asked about. */
    set_watched(pool, !pool->ended && (!pool->key || cache || pool->unasked ||
                                       (pool->readers && pool->watched)));
}

void vt_pools_book(struct vt_account *account) {
    while (account->pools) {
        struct vt_pool *pool = account->pools;
        account->pools = pool->next_changed;
        pool->changed = false;
        bool gone = pool->ended && !pool->live;
        if (gone)
            pool->reserved = 0;
        if (pool->cache_site)
            book(pool);
        if (gone)
            free(pool);
    }
}

int64_t vt_pools_release(struct vt_account *account, int64_t bytes) {
    int64_t taken = 0;
    for (struct vt_pool *pool = vt_pools_watched(account); pool && taken < bytes;
         pool = pool->next) {
        if (!pool->key || pool->destroyed || (uint64_t)pool->reserved <= pool->threshold)
            continue;
        int64_t kept = VT_MAX(pool->live, (int64_t)pool->threshold);
        int64_t released = VT_MIN(bytes - taken, VT_MAX(pool->reserved - kept, 0));
        vt_pool_set_reserved(pool, pool->reserved - released);
        vt_pool_set_unasked(pool, true);
        taken += released;
    }
    return taken;
}
