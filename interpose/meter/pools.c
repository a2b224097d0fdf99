#include "meter/pools.h"

#include <sched.h>

#include "base/driver.h"

static VT_PER_PROCESS uint64_t tickets;

struct question {
    struct vt_pool *pool;
    uint64_t ticket, reserved;
    bool answered;
};

typedef bool pool_filter(const struct vt_pool *pool);

/* Locked. An allocation that comes while the question is out marks the pool as unasked again. */
static struct question begin_question(struct vt_pool *pool) {
    __atomic_add_fetch(&pool->readers, 1, __ATOMIC_ACQ_REL);
    vt_pool_set_unasked(pool, false);
    return (struct question){.pool = pool, .ticket = ++tickets};
}

static void ask(const struct vt_device *device, struct question *question) {
    void *handle = question->pool->key;
    question->answered = handle
                             ? !VT_ASK(cuMemPoolGetAttribute, handle,
                                       CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, &question->reserved)
                             : !VT_ASK(cuDeviceGetGraphMemAttribute, device->ordinal,
                                       CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT, &question->reserved);
}

static void end_question(const struct question *question) {
    if (question->pool)
        __atomic_sub_fetch(&question->pool->readers, 1, __ATOMIC_ACQ_REL);
}

/* Locked. Returns by how much the pool has grown. Of two questions, the one that began later wins.
 */
static int64_t take_answer(struct vt_device *device, const struct question *question) {
    struct vt_pool *pool = question->pool;
    if (!pool || !question->answered || question->ticket < pool->read_at)
        return 0;
    int64_t growth = (int64_t)question->reserved - pool->reserved;
    device->changes += growth != 0;
    pool->read_at = question->ticket;
    vt_pool_set_reserved(pool, (int64_t)question->reserved);
    return growth;
}

/* Locked. The sampler cannot ask pools, so a change in one may be in `unexplained` already. It must
 * leave that as it enters the pool's books, or it would count twice. */
static void explain_drift(struct vt_device *device, int64_t growth) {
    int64_t drift = device->unasked_drift;
    int64_t shared =
        growth > 0 ? VT_MIN(growth, VT_MAX(drift, 0)) : VT_MAX(growth, VT_MIN(drift, 0));
    if (shared)
        vt_account_set(device->account, VT_UNEXPLAINED, vt_unexplained(device) - shared);
    device->unasked_drift = 0;
}

static bool any(const struct vt_pool *pool) {
    (void)pool;
    return true;
}

static bool is_unasked(const struct vt_pool *pool) {
    return pool->unasked;
}

/* An unasked pool may have any size that the device has room for. */
static bool may_release(const struct vt_pool *pool) {
    uint64_t most =
        pool->unasked ? (pool->account->record->total ?: UINT64_MAX) : (uint64_t)pool->reserved;
    return pool->key && most > pool->threshold;
}

/* Returns by how much the pools have grown in all. */
static int64_t read_watched(struct vt_device *device, pool_filter *wanted) {
    struct question question = {0};
    int64_t growth = 0;
    while (VT_LOAD(device->account->had_pools) && !vt_exiting() && vt_lock()) {
        if (!question.pool && device->unasked_drift)
            wanted = any;
        growth += take_answer(device, &question);
        struct vt_pool *pool =
            question.pool ? question.pool->next : vt_pools_watched(device->account);
        while (pool && (pool->destroyed || !device->contexts || !wanted(pool)))
            pool = pool->next;
        end_question(&question);
        question = pool ? begin_question(pool) : (struct question){0};
        if (!pool && wanted == any)
            explain_drift(device, growth);
        vt_unlock();
        if (!pool)
            break;
        ask(device, &question);
    }
    end_question(&question);
    return growth;
}

void vt_pools_read(struct vt_device *device) {
    (void)read_watched(device, any);
}

void vt_pools_read_before_peak(struct vt_device *device, int64_t growth) {
    if (!VT_LOAD(device->account->had_pools) || !vt_lock())
        return;
    const struct vt_account_record *record = device->account->record;
    bool peaks = growth > record->max[VT_FOOTPRINT] - record->current[VT_FOOTPRINT];
    vt_unlock();
    if (peaks)
        vt_pools_read(device);
}

void vt_pool_read(struct vt_device *device, void *handle) {
    if (vt_exiting() || !vt_lock())
        return;
    struct vt_pool *pool = handle ? vt_pool_find(handle) : device->graph_pool;
    struct question question = {0};
    if (pool && pool->cache_site && device->contexts)
        question = begin_question(pool);
    vt_unlock();
    if (!question.pool)
        return;
    ask(device, &question);
    bool locked = vt_lock();
    int64_t growth = locked ? take_answer(device, &question) : 0;
    end_question(&question);
    if (locked)
        vt_unlock();
    if (growth > 0)
        vt_pools_read_before_peak(device, growth);
}

static void update(struct vt_device *device, pool_filter *wanted) {
    int64_t growth = read_watched(device, wanted);
    if (growth > 0 && wanted != any)
        vt_pools_read_before_peak(device, growth);
    if (!vt_lock())
        return;
    vt_commit(device->account);
    vt_unlock();
}

void vt_pools_update(struct vt_device *device) {
    update(device, any);
}

void vt_pools_update_unasked(struct vt_device *device) {
    update(device, is_unasked);
}

void vt_pools_update_after_wait(struct vt_device *device) {
    update(device, may_release);
}

bool vt_pools_may_release(const struct vt_device *device) {
    const struct vt_pool *pool = vt_pools_watched(device->account);
    while (pool && !may_release(pool))
        pool = pool->next;
    return pool != NULL;
}

void vt_pool_wait_for_readers(const struct vt_pool *pool) {
    while (VT_LOAD(pool->readers))
        sched_yield();
}
