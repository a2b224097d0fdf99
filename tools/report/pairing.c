/* Finds each site of an old run among those of a new one, though the code was rearranged.
 *
 * Every entry starts in the row that its own run shows it in. Rows of the two runs are then joined
 * by the surest evidence first: the same key; the same digest; the same name; and at last, for
 * what is left, a function of one that is on the stack of the other. */
#include <uthash.h>

#include "report/allocators.h"
#include "report/match.h"
#include "report/place.h"

enum side { BEFORE, NOW };

/* Looking for relatives takes a pass over the other run, so only so many entries get one. */
enum { LOOKED_FOR = 500 };

struct row {
    struct row *joined; /* the row that it has become part of */
    double change;
    const json_t *named_by;
    json_t *json;
    UT_hash_handle hh;
};

struct entry {
    json_t *json;
    const char *key;
    enum side side;
    struct row *row; /* NULL for an old entry that has found none yet */
    bool paired;
    struct entry *same_digest; /* the next in a ring of both runs' entries */
    UT_hash_handle hh;
};

struct pairing {
    struct entry *entries[2];
    size_t count[2];
    struct row *rows;
};

static double value_of(const struct entry *entry) {
    return vt_real(entry->json, KEY_value);
}

/* A released baseline has only `kind`, `owner`, `where` and `value`. */
static bool is_released(const json_t *entry) {
    return !vt_known(entry, KEY_functions);
}

static const char *function_of(const json_t *entry) {
    const char *where = vt_or(vt_string(entry, KEY_where), ""), *end = strstr(where, " > ");
    if (!is_released(entry))
        return vt_string(entry, KEY_function);
    return vt_format("%.*s", (int)(end ? (size_t)(end - where) : strlen(where)), where);
}

/* A program that was renamed is still the same owner. */
static const char *row_key(const json_t *entry, bool own) {
    const char *name = vt_or(vt_string(entry, KEY_row), vt_or(vt_string(entry, KEY_where), ""));
    const char *pool = is_released(entry) ? vt_pool_name(entry) : NULL;
    if (pool)
        name = vt_pool_text(pool);
    return vt_format("%s\n%s\n%s", vt_or(vt_string(entry, KEY_kind), ""),
                     own ? "" : vt_or(vt_string(entry, KEY_owner), ""), name);
}

static struct row *find_row(const struct pairing *pairing, const json_t *entry) {
    struct row *row;
    const char *key = row_key(entry, vt_flag(entry, KEY_own));
    HASH_FIND_STR(pairing->rows, key, row);
    if (!row && is_released(entry)) {
        key = row_key(entry, true);
        HASH_FIND_STR(pairing->rows, key, row);
    }
    return row;
}

static struct row *row_of(const struct entry *entry) {
    struct row *row = entry->row;
    while (row && row->joined)
        row = row->joined;
    return row;
}

static void put_in(struct entry *entry, struct row *row) {
    while (row->joined)
        row = row->joined;
    entry->row = row;
    row->change += entry->side == NOW ? value_of(entry) : -value_of(entry);
}

static void put_in_own_row(struct pairing *pairing, struct entry *entry) {
    struct row *row = find_row(pairing, entry->json);
    if (!row) {
        const char *key = row_key(entry->json, vt_flag(entry->json, KEY_own));
        row = vt_keep(sizeof *row);
        row->named_by = entry->json;
        HASH_ADD_KEYPTR(hh, pairing->rows, key, strlen(key), row);
    }
    put_in(entry, row);
}

/* An old entry that stands for several new rows makes them one, which has the old name. */
static void pair(struct entry *old, struct entry *new) {
    struct row *row = row_of(old), *other = row_of(new);
    if (!row) {
        put_in(old, other);
    } else if (row != other) {
        other->joined = row;
        row->change += other->change;
        row->named_by = old->json;
    }
    old->paired = new->paired = true;
}

static int by_value(const void *left, const void *right) {
    const struct entry *a = left, *b = right;
    return value_of(a) != value_of(b) ? (value_of(a) < value_of(b)) - (value_of(a) > value_of(b))
                                      : strcmp(a->key, b->key);
}

static void read_side(struct pairing *pairing, enum side side, json_t *entries) {
    struct entry *all = pairing->entries[side] = vt_keep(json_object_size(entries) * sizeof *all);
    const char *key;
    json_t *json;
    json_object_foreach(entries, key, json)
        all[pairing->count[side]++] = (struct entry){.json = json, .key = key, .side = side};
    qsort(all, pairing->count[side], sizeof *all, by_value);
}

#define EACH_ENTRY(item, pairing, which)                                                           \
    for (struct entry *item = (pairing)->entries[which];                                           \
         item < (pairing)->entries[which] + (pairing)->count[which]; item++)

static void link_digests(struct pairing *pairing) {
    struct entry *firsts = NULL, *first;
    for (int side = BEFORE; side <= NOW; side++) {
        EACH_ENTRY(entry, pairing, side) {
            HASH_FIND(hh, firsts, entry->key, strcspn(entry->key, "-"), first);
            if (!first)
                HASH_ADD_KEYPTR(hh, firsts, entry->key, strcspn(entry->key, "-"), entry);
            entry->same_digest = first ? first->same_digest : entry;
            if (first)
                first->same_digest = entry;
        }
    }
    HASH_CLEAR(hh, firsts);
}

/* A run of an older release knows no layers or labels, and has one entry for several of them. */
static void pair_by_digest(struct entry *old) {
    bool detailed[2] = {vt_known(old->json, KEY_traits), false};
    for (struct entry *other = old->same_digest; other != old; other = other->same_digest) {
        detailed[other->side] |= vt_known(other->json, KEY_traits);
        if (other->side == NOW && vt_equal(other->key, old->key))
            pair(old, other);
    }
    bool coarser = is_released(old->json) || (!detailed[BEFORE] && detailed[NOW]);
    bool finer = detailed[BEFORE] && !detailed[NOW];
    for (struct entry *other = old->same_digest; other != old; other = other->same_digest)
        if (other->side == NOW && (coarser || (finer && !old->paired)))
            pair(old, other);
}

/* How far out on the stack of `entry` the function lies; -1 if it is not there. */
static int depth_of(const char *function, const json_t *entry) {
    VT_EACH(name, entry, KEY_functions)
        if (vt_equal(function, json_string_value(name)))
            return (int)name_index;
    return -1;
}

/* 0 for entries that could not be one site; else it is higher for a closer likeness. */
static int kinship(const json_t *a, const json_t *b) {
    bool unsure = is_released(a) || is_released(b);
    bool same_owner = vt_is(a, KEY_owner, vt_string(b, KEY_owner)) ||
                      vt_flag(a, KEY_own) + vt_flag(b, KEY_own) + unsure > 1;
    if (!vt_is(a, KEY_kind, vt_string(b, KEY_kind)) || !same_owner ||
        (!unsure &&
         !vt_equal(vt_or(vt_string(a, KEY_traits), ""), vt_or(vt_string(b, KEY_traits), ""))))
        return 0;
    struct vt_kept mark = vt_keep_mark();
    int inward = depth_of(function_of(a), b), outward = depth_of(function_of(b), a);
    vt_keep_release(mark);
    int depth = inward < 0 || (outward >= 0 && outward < inward) ? outward : inward;
    return depth < 0 ? 0 : INT16_MAX - depth;
}

/* Code that moved into or out of a function takes its bytes with it, to the byte. */
static void pair_by_size(struct pairing *pairing, struct entry *entry) {
    double change = entry->side == NOW ? row_of(entry)->change : -value_of(entry);
    EACH_ENTRY(other, pairing, entry->side == NOW ? BEFORE : NOW) {
        if (!other->row || row_of(other)->change != -change || !kinship(entry->json, other->json))
            continue;
        const json_t *name = row_of(other)->named_by;
        pair(entry->side == NOW ? other : entry, entry->side == NOW ? entry : other);
        row_of(other)->named_by = name;
        return;
    }
}

static void pair_with_nearest(struct pairing *pairing, struct entry *old) {
    int best = 0;
    for (int pass = 0; pass < 2; pass++) {
        EACH_ENTRY(new, pairing, NOW) {
            bool same_call = is_released(old->json) ||
                             vt_is(old->json, KEY_entry, vt_string(new->json, KEY_entry));
            int likeness = new->paired || !same_call ? 0 : kinship(old->json, new->json);
            best = VT_MAX(best, likeness);
            if (pass && likeness && likeness == best)
                pair(old, new);
        }
    }
}

static void pair_by_name(struct pairing *pairing) {
    EACH_ENTRY(old, pairing, BEFORE)
    if (!old->row && find_row(pairing, old->json))
        put_in(old, find_row(pairing, old->json));
}

/* A new entry whose row has an old one with no twin of its own is that one's successor. */
static void mark_successors(struct pairing *pairing) {
    json_t *inherited = json_object();
    EACH_ENTRY(old, pairing, BEFORE)
    if (old->row && !old->paired)
        vt_set(inherited, vt_format("%p", (void *)row_of(old)), json_true());
    EACH_ENTRY(new, pairing, NOW)
    new->paired |= vt_known(inherited, vt_format("%p", (void *)row_of(new)));
    json_decref(inherited);
}

static void pair_relatives(struct pairing *pairing) {
    size_t left = LOOKED_FOR;
    EACH_ENTRY(old, pairing, BEFORE)
    if (!old->row && left && left--)
        pair_by_size(pairing, old);
    left = LOOKED_FOR;
    EACH_ENTRY(new, pairing, NOW)
    if (!new->paired && value_of(new) > 0 && left &&left--)
        pair_by_size(pairing, new);
    left = LOOKED_FOR;
    EACH_ENTRY(old, pairing, BEFORE)
    if (!old->row && left && left--)
        pair_with_nearest(pairing, old);
}

static void add_to_json(json_t *list, const struct entry *entry) {
    struct row *row = row_of(entry);
    if (!row->json) {
        const json_t *name = row->named_by;
        row->json =
            json_pack("{ss ss? ss ss? si sn s[] s[]}", KEY_kind,
                      vt_or(vt_string(name, KEY_kind), "?"), KEY_owner, vt_string(name, KEY_owner),
                      KEY_where, vt_or(vt_string(name, KEY_where), "?"), KEY_line,
                      vt_string(name, KEY_line), KEY_value, 0, KEY_baseline, KEY_before, KEY_now);
        json_array_append_new(list, row->json);
    }
    const char *key = entry->side == NOW ? KEY_value : KEY_baseline;
    int64_t sum;
    if (__builtin_add_overflow(vt_int(row->json, key), vt_int(entry->json, KEY_value), &sum))
        sum = INT64_MAX;
    vt_set(row->json, key, json_integer(sum));
    vt_append(row->json, entry->side == NOW ? KEY_now : KEY_before, json_incref(entry->json));
}

json_t *vt_match_rows(json_t *before, json_t *now) {
    struct pairing pairing = {0};
    read_side(&pairing, BEFORE, before);
    read_side(&pairing, NOW, now);
    link_digests(&pairing);
    EACH_ENTRY(new, &pairing, NOW)
    put_in_own_row(&pairing, new);
    EACH_ENTRY(old, &pairing, BEFORE)
    pair_by_digest(old);
    pair_by_name(&pairing);
    mark_successors(&pairing);
    pair_relatives(&pairing);
    EACH_ENTRY(old, &pairing, BEFORE)
    if (!old->row)
        put_in_own_row(&pairing, old);

    json_t *list = json_array();
    EACH_ENTRY(new, &pairing, NOW)
    add_to_json(list, new);
    EACH_ENTRY(old, &pairing, BEFORE)
    add_to_json(list, old);
    HASH_CLEAR(hh, pairing.rows);
    return list;
}
