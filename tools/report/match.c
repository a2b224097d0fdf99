#include "report/match.h"

#include "report/digest.h"
#include "report/names.h"
#include "report/place.h"

/* The names in the C library depend on its version, and on whether its debug files are there. */
static bool is_start_up_code(const json_t *frame) {
    const char *module = vt_string(frame, KEY_module);
    return vt_starts(module, "libc.") || vt_starts(module, "libc-") ||
           vt_starts(module, "libpthread") || vt_starts(module, "libstdc++") ||
           vt_starts(module, "ld-") || vt_is(frame, KEY_function, "_start");
}

uint64_t vt_site_id(const json_t *process, const json_t *site) {
    const char *owner = vt_string(site, KEY_owner);
    uint64_t hash = vt_digest(VT_DIGEST_START, vt_string(site, KEY_kind));
    hash = vt_digest(hash, vt_is(process, KEY_program, owner) ? NULL : owner);
    hash = vt_digest(hash, vt_or(vt_string(site, KEY_entry), vt_string(site, KEY_api)));
    hash = vt_digest(hash, vt_string(site, KEY_kernel));
    const json_t *frames = json_object_get(process, KEY_frames);
    const json_t *headline = vt_stored_headline(process, site);
    bool reached = false;
    VT_EACH(index, site, KEY_stack) {
        const json_t *frame = json_array_get(frames, (size_t)json_integer_value(index));
        reached |= frame == headline;
        const char *function = reached ? vt_string(frame, KEY_function) : NULL;
        if (function && !is_start_up_code(frame))
            hash = vt_digest(hash, function);
    }
    return hash;
}

static const json_t *frame_of(const json_t *process, const json_t *index) {
    return json_array_get(json_object_get(process, KEY_frames), (size_t)json_integer_value(index));
}

static const char *stack_key(const json_t *site) {
    return vt_length(site, KEY_forward) ? KEY_forward : KEY_stack;
}

/* What sets sites apart that no change to the stack could explain; NULL if there is nothing. */
static const char *traits_of(const json_t *site) {
    const char *traits = NULL;
    for (const char *const *key = (const char *[]){KEY_label, KEY_layer, KEY_operator, NULL}; *key;
         key++)
        if (vt_known(site, *key))
            traits =
                vt_format("%s%s%s", vt_or(traits, ""), traits ? " " : "", vt_string(site, *key));
    return vt_length(site, KEY_forward) ? vt_format("backward %s", vt_or(traits, "")) : traits;
}

/* It tells apart all sites that may be in different rows, whichever way a run's rows are split. */
static const char *key_of(const json_t *process, const json_t *site) {
    const char *traits = traits_of(site);
    uint64_t detail = traits ? vt_digest(VT_DIGEST_START, traits) : 0;
    const json_t *headline =
        vt_length(site, KEY_forward) ? NULL : vt_stored_headline(process, site);
    bool inside = true;
    VT_EACH(index, site, stack_key(site)) {
        const json_t *frame = frame_of(process, index);
        inside &= frame != headline;
        if (inside && vt_known(frame, KEY_function) && vt_frame_role(frame) >= VT_ROLE_PACKAGE &&
            (vt_known(frame, KEY_library) || !headline))
            detail = vt_digest(detail, vt_string(frame, KEY_function));
    }
    const char *id = vt_format("%016llx", (unsigned long long)vt_site_id(process, site));
    return detail ? vt_format("%s-%016llx", id, (unsigned long long)detail) : id;
}

/* The user's own functions on the stack, innermost first. */
static json_t *functions_of(const json_t *process, const json_t *site) {
    enum { MOST = 24 };
    json_t *names = json_array();
    const json_t *shown = vt_headline_frame(process, site);
    VT_EACH(index, site, stack_key(site)) {
        const json_t *frame = frame_of(process, index);
        if (json_array_size(names) < MOST && vt_known(frame, KEY_function) &&
            (frame == shown || vt_frame_role(frame) == VT_ROLE_OWN))
            json_array_append_new(names, vt_json_text(vt_readable_frame(frame)));
    }
    return names;
}

static void describe(json_t *entry, const json_t *process, const json_t *site) {
    struct vt_naming naming = vt_naming_of(process, site);
    const char *owner = vt_shown_owner(process, site), *line = vt_frame_line(naming.frame);
    const char *where = vt_naming_text(naming, naming.operator, 80);
    bool named = vt_known(naming.frame, KEY_function);
    const char *function = named ? vt_readable_frame(naming.frame) : NULL;
    naming.inner = NULL;
    naming.caller = function;
    const char *row = vt_naming_text(naming, naming.operator, 4096);
    json_t *facts = json_pack(
        "{ss ss ss ss? ss? ss? ss? ss? sb so}", KEY_kind, vt_string(site, KEY_kind), KEY_owner,
        owner, KEY_where, where, KEY_line, *line ? line : NULL, KEY_row,
        vt_equal(row, where) ? NULL : row, KEY_function, function, KEY_entry,
        vt_or(vt_string(site, KEY_entry), vt_string(site, KEY_api)), KEY_traits, traits_of(site),
        KEY_own, vt_is(process, KEY_program, owner), KEY_functions, functions_of(process, site));
    json_object_update(entry, facts);
    json_decref(facts);
}

json_t *vt_match_add(json_t *entries, const json_t *process, const json_t *site, int64_t value) {
    struct vt_kept mark = vt_keep_mark();
    const char *key = key_of(process, site);
    json_t *entry = json_object_get(entries, key);
    if (!entry)
        vt_set(entries, key, entry = json_object());
    int64_t sum = vt_int(entry, KEY_value);
    if (!json_object_size(entry) || value > sum)
        describe(entry, process, site);
    vt_set(entry, KEY_value,
           json_integer(__builtin_add_overflow(sum, value, &sum) ? INT64_MAX : sum));
    vt_keep_release(mark);
    return entry;
}
