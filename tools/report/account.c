#include "report/account.h"

#include <utlist.h>

#include "base/text.h"
#include "report/place.h"

static struct vt_pool *pool_named(struct vt_pool **pools, const char *name) {
    struct vt_pool *pool;
    DL_FOREACH(*pools, pool)
        if (vt_equal(pool->words->name, vt_or(name, "?")))
            return pool;
    pool = vt_keep(sizeof *pool);
    *pool = (struct vt_pool){.words = vt_allocator_row(name ? vt_format("%s", name) : NULL),
                             .reserved = NAN,
                             .peak = NAN,
                             .current = NAN};
    DL_APPEND(*pools, pool);
    return pool;
}

static void add_known(double *sum, const json_t *object, const char *key) {
    if (vt_known(object, key))
        *sum = (isnan(*sum) ? 0 : *sum) + vt_real(object, key);
}

/* An allocator that does not tell what it reserved still has segments, which are sites. */
static void add_member(struct vt_pool **pools, const struct vt_member *member) {
    json_t *told = json_object(),
           *holder = json_pack("{so}", KEY_all, vt_allocators_of(member->device));
    VT_EACH(allocator, holder, KEY_all) {
        struct vt_pool *pool = pool_named(pools, vt_string(allocator, KEY_name));
        add_known(&pool->reserved, allocator, KEY_reserved);
        add_known(&pool->peak, allocator, KEY_peak);
        add_known(&pool->current, allocator, KEY_current);
        vt_set(told, pool->words->name, json_boolean(vt_known(allocator, KEY_reserved)));
    }
    VT_EACH(site, member->process, KEY_sites) {
        if (!vt_is_on(site, member->device))
            continue;
        const char *name = vt_pool_name(site);
        if (vt_kind_of(site) == VT_TENSORS)
            pool_named(pools, vt_allocator_name(site))->total += vt_real(site, KEY_total);
        else if (name && vt_kind_in_sum(vt_kind_of(site)) && !vt_flag(told, name))
            add_known(&pool_named(pools, name)->reserved, site, KEY_at_peak);
    }
    json_decref(holder);
    json_decref(told);
}

static int by_size(const struct vt_pool *a, const struct vt_pool *b) {
    double one = a->reserved > 0 ? a->reserved : a->peak;
    double other = b->reserved > 0 ? b->reserved : b->peak;
    return (one < other) - (one > other);
}

struct vt_pool *vt_pools(const struct vt_group *group) {
    struct vt_pool *pools = NULL, *pool, *next;
    const struct vt_member *member;
    DL_FOREACH(group->members, member)
        add_member(&pools, member);
    DL_FOREACH_SAFE(pools, pool, next)
        if (!(pool->reserved > 0 || pool->peak > 0))
            DL_DELETE(pools, pool);
    DL_SORT(pools, by_size);
    return pools;
}

/* Whether the user has already made this setting, which is "NAME=value". */
static bool is_set(const struct vt_group *group, const char *setting) {
    const char *name = vt_format("%.*s", (int)strcspn(setting, "="), setting);
    const char *value = vt_string(json_object_get(group->members->process, KEY_settings), name);
    return value && !strcasecmp(setting, vt_format("%s=%s", name, value));
}

static bool has_advice(const struct vt_group *group, const char *pool) {
    const struct vt_member *member;
    DL_FOREACH(group->members, member)
        VT_EACH(advice, member->process, KEY_advice)
            if (vt_starts(vt_string(advice, KEY_text), pool))
                return true;
    return false;
}

const char *vt_unseen_pool_text(const struct vt_group *group, const struct vt_pool *pool) {
    const char *name = vt_pool_text(pool->words->name), *shrink = pool->words->shrink;
    if (!isnan(pool->peak) || has_advice(group, name))
        return NULL;
    return vt_format(
        "%s holds %s, and how much of that was in use is unknown.%s", name, vt_size(pool->reserved),
        shrink && !is_set(group, shrink) ? vt_format(" To make it smaller, set %s.", shrink) : "");
}

const char *vt_blocks_word(const struct vt_group *group) {
    const char *word = NULL;
    const struct vt_pool *pool;
    DL_FOREACH(vt_pools(group), pool)
        if (pool->peak > 0)
            word = !word || vt_equal(word, pool->words->blocks) ? pool->words->blocks : "tensors";
    return vt_or(word, "tensors");
}

static json_t *largest_first(json_t *sizes) {
    json_t *sorted = json_object(), *size;
    for (const char *largest = "", *name; largest;) {
        largest = NULL;
        json_object_foreach(sizes, name, size)
            if (!vt_known(sorted, name) &&
                json_integer_value(size) > (largest ? vt_int(sizes, largest) : 0))
                largest = name;
        if (largest)
            json_object_set(sorted, largest, json_object_get(sizes, largest));
    }
    return sorted;
}

json_t *vt_categories(const struct vt_group *group) {
    json_t *sums = json_object(), *size;
    bool whole = true, telling = false;
    const struct vt_member *member;
    DL_FOREACH(group->members, member) {
        const json_t *figures = member->device ?: json_object_get(member->process, KEY_host);
        whole &= vt_known(figures, KEY_categories) || !vt_figure(figures, KEY_max, KEY_tensors);
        const char *name;
        json_object_foreach(json_object_get(figures, KEY_categories), name, size) {
            int64_t sum;
            whole &= !__builtin_add_overflow(vt_int(sums, name), json_integer_value(size), &sum);
            vt_set(sums, name, json_integer(sum));
            telling |= sum > 0 && !vt_equal(name, "other");
        }
    }
    json_t *sorted = whole && telling ? largest_first(sums) : json_object();
    json_decref(sums);
    return sorted;
}

bool vt_peak_is_bound(const struct vt_group *group) {
    const struct vt_member *member;
    DL_FOREACH(group->members, member)
        if (vt_flag(member->device, KEY_peak_is_bound))
            return true;
    return false;
}

double vt_peak_at_most(const struct vt_group *group) {
    double sum = 0;
    const struct vt_member *member;
    DL_FOREACH(group->members, member) {
        if (!vt_flag(member->device, KEY_peak_is_bound))
            sum += vt_figure(member->device, KEY_peak, KEY_footprint);
        else
            sum +=
                vt_known(member->device, KEY_at_most) ? vt_real(member->device, KEY_at_most) : NAN;
    }
    return sum;
}
