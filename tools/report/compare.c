#include "report/compare.h"

#include <uthash.h>

#include "report/ending.h"
#include "report/match.h"
#include "report/place.h"
#include "report/rows.h"
#include "report/setup.h"

enum { OLD, NEW, SIDES };
enum table { KINDS, OWNERS, SITES, TRAITS, TABLES };

struct row {
    json_t *labels;
    int64_t bytes[SIDES], peak[SIDES];
    bool present[SIDES], unknown[SIDES];
    UT_hash_handle hh;
};

static struct row *row_for(struct row **table, const void *key, size_t size) {
    struct row *row;
    HASH_FIND(hh, *table, key, size, row);
    if (!row) {
        row = vt_keep(sizeof *row + size);
        HASH_ADD_KEYPTR(hh, *table, memcpy(row + 1, key, size), size, row);
    }
    return row;
}

static void add(struct row *row, int side, const json_t *object, const char *key) {
    row->present[side] = true;
    row->unknown[side] |= !vt_known(object, key);
    row->bytes[side] += vt_int(object, key);
}

static struct row *kind_row(struct row **table, const char *kind, bool in_footprint) {
    struct row *row = row_for(table, kind, strlen(kind));
    if (!row->labels)
        row->labels = json_pack("{ss sb}", KEY_kind, kind, KEY_in_footprint, in_footprint);
    return row;
}

struct comparison {
    struct row *tables[TABLES];
    json_t *entries[SIDES]; /* as match.h has them, with each one's `share` too */
    enum vt_by by;
};

/* Tensors lie inside the footprint's blocks, so each of the two has rows of its own. */
static void add_trait(struct comparison *comparison, int side, const char *name, const char *kind,
                      const json_t *object, const char *share) {
    const char *key = vt_format("%s\n%s", kind, vt_or(name, ""));
    struct row *row = row_for(&comparison->tables[TRAITS], key, strlen(key));
    if (!row->labels)
        row->labels = json_pack("{ss? ss sb}", KEY_name, name, KEY_kind, kind, KEY_in_footprint,
                                vt_kind_in_sum(vt_kind_of(object)));
    add(row, side, object, share);
}

static void add_categories(struct comparison *comparison, int side, const json_t *holder) {
    json_t *categories = json_object_get(holder, KEY_categories), *size;
    const char *name;
    json_object_foreach(categories, name, size)
        if (comparison->by == VT_BY_CATEGORY)
            add_trait(comparison, side, name, "tensors", categories, name);
}

static void add_site(struct comparison *comparison, int side, const json_t *process,
                     const json_t *site) {
    struct row **tables = comparison->tables;
    bool in_footprint = vt_kind_in_sum(vt_kind_of(site));
    const char *share = in_footprint || !vt_known(site, KEY_at_max) ? KEY_at_peak : KEY_at_max;
    const char *kind = vt_string(site, KEY_kind);
    add(kind_row(&tables[KINDS], kind, in_footprint), side, site, share);
    if (comparison->by > VT_BY_KIND && comparison->by != VT_BY_CATEGORY)
        add_trait(comparison, side, vt_trait_of(site, comparison->by), kind, site, share);

    json_t *entry = vt_match_add(comparison->entries[side], process, site, vt_int(site, KEY_peak));
    bool known = vt_known(site, share) && !json_is_null(json_object_get(entry, KEY_share));
    vt_set(entry, KEY_share, vt_json_known(known, vt_int(entry, KEY_share) + vt_int(site, share)));
    vt_set(entry, KEY_in_footprint, json_boolean(in_footprint));
    if (!in_footprint)
        return;

    const char *library = vt_or(vt_string(site, KEY_library), vt_shown_owner(process, site));
    const char *key = vt_is(process, KEY_program, library) ? "" : library;
    struct row *row = row_for(&tables[OWNERS], key, strlen(key));
    if (!row->present[side]) {
        json_decref(row->labels);
        row->labels = json_pack("{ss}", KEY_owner, library);
    }
    add(row, side, site, share);
}

static void match_sites(struct comparison *comparison) {
    json_t *matches = json_pack("{so}", KEY_rows,
                                vt_match_rows(comparison->entries[OLD], comparison->entries[NEW]));
    VT_EACH(match, matches, KEY_rows) {
        struct row *row = row_for(&comparison->tables[SITES], &match_index, sizeof match_index);
        bool in_footprint = false;
        for (int side = 0; side < SIDES; side++) {
            VT_EACH(entry, match, side == OLD ? KEY_before : KEY_now) {
                add(row, side, entry, KEY_share);
                row->peak[side] += vt_int(entry, KEY_value);
                in_footprint = vt_flag(entry, KEY_in_footprint);
            }
        }
        row->labels =
            json_pack("{ss sb ss ss ss?}", KEY_kind, vt_string(match, KEY_kind), KEY_in_footprint,
                      in_footprint, KEY_owner, vt_string(match, KEY_owner), KEY_where,
                      vt_string(match, KEY_where), KEY_line, vt_string(match, KEY_line));
    }
    json_decref(matches);
}

static json_t *add_side(struct comparison *comparison, int side, const json_t *report) {
    struct row **tables = comparison->tables;
    int64_t footprint = 0, peaks = 0;
    bool whole = true, bound = false;
    VT_EACH(process, report, KEY_processes) {
        VT_EACH(site, process, KEY_sites)
            add_site(comparison, side, process, site);
        add_categories(comparison, side, json_object_get(process, KEY_host));
        VT_EACH(device, process, KEY_devices) {
            add_categories(comparison, side, device);
            const json_t *peak = json_object_get(device, KEY_peak);
            footprint += vt_int(peak, KEY_footprint);
            peaks++;
            bound |= vt_flag(device, KEY_peak_is_bound);
            whole &= vt_known(peak, KEY_unexplained);
            add(kind_row(&tables[KINDS], "unexplained", true), side, peak, KEY_unexplained);
        }
    }
    const json_t *first = json_array_get(json_object_get(report, KEY_processes), 0);
    return json_pack("{ss? sI sI sI sb sb}", KEY_program, vt_string(first, KEY_program),
                     KEY_processes, (json_int_t)vt_length(report, KEY_processes), KEY_peaks,
                     (json_int_t)peaks, KEY_footprint, (json_int_t)footprint, KEY_whole, whole,
                     KEY_peak_is_bound, bound);
}

static bool is_known(const struct row *row) {
    return !row->unknown[OLD] && !row->unknown[NEW];
}

static double change(const struct row *row) {
    return is_known(row) ? (double)row->bytes[NEW] - (double)row->bytes[OLD] : 0;
}

static double peak_change(const struct row *row) {
    return is_known(row) ? (double)row->peak[NEW] - (double)row->peak[OLD] : 0;
}

/* NULL for no change. */
static const char *state_of(const struct row *row) {
    double by = change(row) != 0 ? change(row) : peak_change(row);
    if (by == 0 && is_known(row))
        return NULL;
    if (row->present[OLD] != row->present[NEW])
        return row->present[NEW] ? "new" : "gone";
    if (by != 0)
        return by > 0 ? "grown" : "shrunk";
    return row->unknown[OLD] && row->unknown[NEW] ? NULL : "unknown";
}

static int by_change(const struct row *a, const struct row *b) {
    double left = change(a) * change(a), right = change(b) * change(b);
    if (left == right) {
        left = peak_change(a) * peak_change(a);
        right = peak_change(b) * peak_change(b);
    }
    return (left < right) - (left > right);
}

static json_t *changed_rows(struct row *table, bool with_peaks) {
    json_t *list = json_array();
    struct row *row, *next;
    HASH_SORT(table, by_change);
    HASH_ITER(hh, table, row, next) {
        json_t *json = row->labels;
        if (!state_of(row)) {
            json_decref(json);
            continue;
        }
        vt_set(json, KEY_state, json_string(state_of(row)));
        vt_set(json, KEY_old, vt_json_known(!row->unknown[OLD], row->bytes[OLD]));
        vt_set(json, KEY_new, vt_json_known(!row->unknown[NEW], row->bytes[NEW]));
        vt_set(json, KEY_change, vt_json_known(is_known(row), row->bytes[NEW] - row->bytes[OLD]));
        if (with_peaks) {
            vt_set(json, KEY_old_peak, vt_json_known(!row->unknown[OLD], row->peak[OLD]));
            vt_set(json, KEY_new_peak, vt_json_known(!row->unknown[NEW], row->peak[NEW]));
        }
        json_array_append_new(list, json);
    }
    HASH_CLEAR(hh, table);
    return list;
}

static void note_gaps(json_t *diff, const json_t *report, const char *side) {
    const char *gap = vt_missing_ranks(report);
    VT_EACH(process, report, KEY_processes)
        if (!gap && vt_ending(process))
            gap = vt_format("%s %s", vt_process_name(process), vt_ending(process));
    VT_EACH(process, report, KEY_processes)
        VT_EACH(device, process, KEY_devices)
            if (!gap && vt_flag(device, KEY_peak_is_bound))
                gap = "the peak is only a lower bound, so its change is not certain";
    if (vt_length(report, KEY_unreadable))
        gap = "a file could not be read";
    if (gap)
        vt_append(diff, KEY_notes, vt_json_text(vt_format("In the %s run, %s.", side, gap)));
}

static void add_notes(json_t *diff, const json_t *old, const json_t *new) {
    json_t *was = vt_setup_json(old), *is = vt_setup_json(new);
    const char *difference = vt_setup_difference(was, is);
    if (difference && vt_known(was, KEY_meter) && vt_known(is, KEY_meter))
        vt_append(diff, KEY_notes,
                  vt_json_text(vt_format("Only what the program asked for can be compared, for %s.",
                                         difference)));
    json_decref(was);
    json_decref(is);
    note_gaps(diff, old, "old");
    note_gaps(diff, new, "new");
}

json_t *vt_compare_by(const json_t *old, const json_t *new, enum vt_by by) {
    static const char *const names[TABLES] = {KEY_kinds, "owners", KEY_sites, KEY_rows};
    struct comparison comparison = {.entries = {json_object(), json_object()}, .by = by};
    json_t *diff = json_pack("{ss si}", KEY_format, "vramtrack-diff", KEY_version, 1);
    vt_set(diff, KEY_old, add_side(&comparison, OLD, old));
    vt_set(diff, KEY_new, add_side(&comparison, NEW, new));
    vt_set(diff, KEY_notes, json_array());
    add_notes(diff, old, new);
    match_sites(&comparison);
    if (by > VT_BY_KIND)
        vt_set(diff, KEY_by, json_string(vt_by_name(by)));
    for (int i = 0; i < (by > VT_BY_KIND ? TABLES : TRAITS); i++)
        vt_set(diff, names[i], changed_rows(comparison.tables[i], i == SITES));
    json_decref(comparison.entries[OLD]);
    json_decref(comparison.entries[NEW]);
    return diff;
}

json_t *vt_compare(const json_t *old, const json_t *new) {
    return vt_compare_by(old, new, VT_BY_SITE);
}
