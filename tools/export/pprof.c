/* pprof's gzipped profile.proto, with a sample for each site.
 *
 * Tensors lie inside the footprint, and managed or pinned memory outside it, so one sum over all
 * sites would mean nothing. Each of the three has its own sample types, and a sample's values are 0
 * in the others. Every profile has the same types, because pprof compares only such profiles. */
#include <utlist.h>

#include "base/text.h"
#include "export/export.h"
#include "export/protobuf.h"
#include "report/allocators.h"
#include "report/roles.h"
#include "report/timeline.h"

/* The numbers of the fields in profile.proto. */
enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE,
    PROFILE_MAPPING,
    PROFILE_LOCATION,
    PROFILE_FUNCTION,
    PROFILE_STRING,
    PROFILE_TIME = 9,
    PROFILE_PERIOD_TYPE = 11,
    PROFILE_PERIOD,
    PROFILE_COMMENT,
    PROFILE_DEFAULT_SAMPLE_TYPE
};
enum { SAMPLE_LOCATION = 1, SAMPLE_VALUE, SAMPLE_LABEL };
enum { PAIR_FIRST = 1, PAIR_SECOND }; /* A type's name and unit, or a label's key and text. */
enum { MAPPING_ID = 1, MAPPING_FILE = 5, MAPPING_HAS_FUNCTIONS = 7, MAPPING_HAS_INLINED = 10 };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_LINE = 4 };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_FILE = 4 };

enum { THE_MAPPING = 1, MOST_COMMENTS = 8 };

enum account { FOOTPRINT, TENSORS, OTHER, ACCOUNTS };
static const char *const prefixes[ACCOUNTS] = {"", "tensor_", "other_"};

/* The first three have the names of Go's heap profiles, which continuous profilers know. */
enum figure { CALLS, CUMULATIVE, IN_USE, PEAK, FIGURES };
static const char *const figure_names[FIGURES] = {"alloc_objects", "alloc_space", "inuse_space",
                                                  "peak_space"};

struct profile {
    struct vt_message message;
    json_t *strings, *functions, *locations; /* Each maps a key to the number that it was given. */
};

static int64_t string_index(struct profile *profile, const char *text) {
    text = vt_printable(text);
    if (!vt_known(profile->strings, text)) {
        vt_set(profile->strings, text,
               json_integer((json_int_t)json_object_size(profile->strings)));
        vt_put_text(&profile->message, PROFILE_STRING, text);
    }
    return vt_int(profile->strings, text);
}

/* Sets the id that `key` has in the table, counting from 1. Returns whether the key is new. */
static bool enter(json_t *table, const char *key, int64_t *id) {
    bool is_new = !vt_known(table, key);
    if (is_new)
        vt_set(table, key, json_integer((json_int_t)json_object_size(table) + 1));
    *id = vt_int(table, key);
    return is_new;
}

/* A function gets no system name. With one, pprof would demangle it again, and cut out <module>. */
static int64_t function_id(struct profile *profile, const char *name, const char *file) {
    int64_t id, name_index = string_index(profile, name), file_index = string_index(profile, file);
    if (enter(profile->functions,
              vt_format("%lld %lld", (long long)name_index, (long long)file_index), &id)) {
        struct vt_message function = {0};
        vt_put_number(&function, FUNCTION_ID, id);
        vt_put_number(&function, FUNCTION_NAME, name_index);
        vt_put_number(&function, FUNCTION_FILE, file_index);
        vt_put_message(&profile->message, PROFILE_FUNCTION, &function);
    }
    return id;
}

static int64_t location_id(struct profile *profile, const char *name, const json_t *frame) {
    const char *file = vt_or(vt_string(frame, KEY_file), vt_or(vt_string(frame, KEY_module), ""));
    /* pprof joins functions by name, and the top level of every Python file has the same. */
    if (vt_flag(frame, KEY_python) && *name == '<')
        name = vt_format("%s %s", name, file);
    int64_t id, function = function_id(profile, name, file), number = vt_int(frame, KEY_line);
    if (enter(profile->locations, vt_format("%lld %lld", (long long)function, (long long)number),
              &id)) {
        struct vt_message location = {0}, line = {0};
        vt_put_number(&line, LINE_FUNCTION, function);
        vt_put_number(&line, LINE_NUMBER, number);
        vt_put_number(&location, LOCATION_ID, id);
        vt_put_number(&location, LOCATION_MAPPING, THE_MAPPING);
        vt_put_message(&location, LOCATION_LINE, &line);
        vt_put_message(&profile->message, PROFILE_LOCATION, &location);
    }
    return id;
}

/* The frames of the driver and of allocators at the inner end are left out, as Go leaves out its
 * allocator's, because pprof charges the bytes to the innermost frame. For that reason too, what
 * other flame graphs show further in is left to the labels. `known` has the location of each of the
 * process's frames, or 0 until that is needed. */
static void put_stack(struct profile *profile, struct vt_message *sample, const json_t *process,
                      const json_t *site, int64_t *known) {
    struct vt_flame flame = vt_flame_of(site);
    bool begun = false;
    for (size_t i = 0; i < json_array_size(flame.stack); i++) {
        size_t at = (size_t)json_integer_value(json_array_get(flame.stack, i));
        const json_t *frame = json_array_get(json_object_get(process, KEY_frames), at);
        if (!frame || (!begun && vt_frame_role(frame) == VT_ROLE_HIDDEN))
            continue;
        if (!known[at])
            known[at] = location_id(profile, vt_frame_name(frame), frame);
        vt_put_number(sample, SAMPLE_LOCATION, known[at]);
        begun = true;
    }
    if (!begun)
        vt_put_number(
            sample, SAMPLE_LOCATION,
            location_id(profile,
                        vt_or(flame.names[0], vt_format("[%s]", vt_string(site, KEY_kind))), NULL));
}

/* A label, or a sample type: a message of two strings. It is left out if the second is missing. */
static void put_pair(struct profile *profile, struct vt_message *message, int field,
                     const char *first, const char *second) {
    if (!second || !*second)
        return;
    struct vt_message pair = {0};
    vt_put_number(&pair, PAIR_FIRST, string_index(profile, first));
    vt_put_number(&pair, PAIR_SECOND, string_index(profile, second));
    vt_put_message(message, field, &pair);
}

static void put_labels(struct profile *profile, struct vt_message *sample,
                       const struct vt_member *member, const json_t *site) {
    static const char *const keys[] = {"kind",  "api",   "owner",    "kernel",
                                       "label", "layer", "operator", "category"};
    const json_t *process = member->process;
    const char *const labels[][2] = {
        {"program", vt_string(process, KEY_program)},
        {"pid", vt_number_text(process, KEY_pid)},
        {"rank", vt_number_text(process, KEY_rank)},
        {"device", member->device ? vt_number_text(member->device, KEY_ordinal) : "cpu"},
        {"allocator", vt_site_allocator(site)},
        {"pass", vt_flag(site, KEY_backward) || vt_length(site, KEY_forward) ? "backward" : NULL},
        {"site", vt_length(site, KEY_stack) ? vt_place_text(process, site) : NULL},
        {"growing", vt_known(site, KEY_growth) ? "yes" : NULL}};
    for (size_t i = 0; i < VT_COUNT(labels); i++)
        put_pair(profile, sample, SAMPLE_LABEL, labels[i][0], labels[i][1]);
    for (size_t i = 0; i < VT_COUNT(keys); i++)
        put_pair(profile, sample, SAMPLE_LABEL, keys[i], vt_string(site, keys[i]));
}

static enum account account_of(const json_t *site) {
    enum vt_kind kind = vt_kind_of(site);
    if (vt_kind_in_sum(kind) || vt_is(site, KEY_kind, "unexplained"))
        return FOOTPRINT;
    return kind == VT_TENSORS ? TENSORS : OTHER;
}

static void put_sample(struct profile *profile, const struct vt_member *member, const json_t *site,
                       const int64_t values[FIGURES], int64_t *known) {
    struct vt_message sample = {0};
    put_stack(profile, &sample, member->process, site, known);
    for (enum account account = 0; account < ACCOUNTS; account++)
        for (int figure = 0; figure < FIGURES; figure++)
            vt_put_number(&sample, SAMPLE_VALUE, account == account_of(site) ? values[figure] : 0);
    put_labels(profile, &sample, member, site);
    vt_put_message(&profile->message, PROFILE_SAMPLE, &sample);
}

static void put_member(struct profile *profile, const struct vt_member *member) {
    int64_t *known = vt_checked(calloc(vt_length(member->process, KEY_frames) + 1, sizeof *known));
    int64_t unexplained[FIGURES] = {
        [IN_USE] = vt_int(vt_member_figures(member, KEY_current), KEY_unexplained),
        [PEAK] = vt_int(vt_member_figures(member, KEY_peak), KEY_unexplained)};
    VT_EACH(site, member->process, KEY_sites) {
        if (!vt_is_on(site, member->device))
            continue;
        int64_t values[FIGURES] = {
            vt_int(site, KEY_calls), vt_int(site, KEY_total), vt_int(site, KEY_current),
            vt_int(site, account_of(site) == OTHER ? KEY_at_max : KEY_at_peak)};
        for (int figure = IN_USE; figure <= PEAK; figure++)
            values[figure] = vt_absorb_unexplained(site, values[figure], &unexplained[figure]);
        put_sample(profile, member, site, values, known);
    }
    json_t *remainder = json_pack("{ss}", KEY_kind, "unexplained");
    if (unexplained[IN_USE] || unexplained[PEAK])
        put_sample(profile, member, remainder, unexplained, known);
    json_decref(remainder);
    free(known);
}

/* The mapping says that all frames have their names, so that pprof looks for no binary. */
static void put_mapping(struct profile *profile, const char *program) {
    struct vt_message mapping = {0};
    vt_put_number(&mapping, MAPPING_ID, THE_MAPPING);
    vt_put_number(&mapping, MAPPING_FILE, string_index(profile, program));
    for (int field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINED; field++)
        vt_put_number(&mapping, field, true);
    vt_put_message(&profile->message, PROFILE_MAPPING, &mapping);
}

/* A sample cannot be unknown. So the comments, which `pprof -comments` prints, say what is. */
static void put_comments(struct profile *profile, const json_t *report) {
    json_t *comments = json_object();
    VT_EACH(process, report, KEY_processes) {
        VT_EACH(note, process, KEY_notes)
            vt_set(comments, vt_or(vt_string(note, KEY_text), ""), json_true());
        VT_EACH(device, process, KEY_devices)
            if (!vt_is(device, KEY_meter, "process"))
                vt_set(comments, "The sizes are of known kinds only, and not nvidia-smi's figure.",
                       json_true());
    }
    const char **texts = vt_sorted_keys(comments);
    for (size_t i = 0; i < MOST_COMMENTS && texts[i]; i++)
        vt_put_number(&profile->message, PROFILE_COMMENT, string_index(profile, texts[i]));
    json_decref(comments);
}

static void put_types(struct profile *profile, const json_t *report,
                      struct vt_export_options options) {
    struct vt_message *message = &profile->message;
    for (int account = 0; account < ACCOUNTS; account++)
        for (int figure = 0; figure < FIGURES; figure++)
            put_pair(profile, message, PROFILE_SAMPLE_TYPE,
                     vt_format("%s%s", prefixes[account], figure_names[figure]),
                     figure == CALLS ? "count" : "bytes");
    put_pair(profile, message, PROFILE_PERIOD_TYPE, "space", "bytes");
    vt_put_number(message, PROFILE_PERIOD, 1);

    /* After its end a program holds next to nothing, so pprof then opens with the peak. */
    enum figure figure = PEAK;
    VT_EACH(process, report, KEY_processes)
        if (vt_flag(process, KEY_running))
            figure = IN_USE;
    bool tensors = options.tensors || vt_has_only_cpu_tensors(report, options.text.device);
    const char *name = vt_format("%s%s", prefixes[tensors ? TENSORS : FOOTPRINT],
                                 figure_names[options.cumulative ? CUMULATIVE : figure]);
    vt_put_number(message, PROFILE_DEFAULT_SAMPLE_TYPE, string_index(profile, name));
}

void vt_write_pprof(FILE *out, const json_t *report, struct vt_export_options options) {
    struct profile profile = {
        .strings = json_object(), .functions = json_object(), .locations = json_object()};
    (void)string_index(&profile, ""); /* The format reserves the first string for this. */
    put_types(&profile, report, options);
    const json_t *leading = vt_leading(report, options.text.device, false).process;
    const json_t *timeline = vt_timeline(leading);
    put_mapping(&profile, vt_or(vt_string(leading, KEY_program), ""));
    vt_put_number(&profile.message, PROFILE_TIME,
                  (vt_int(timeline, KEY_start_us) + vt_int(timeline, KEY_duration_us)) * 1000);
    put_comments(&profile, report);
    const struct vt_member *member;
    DL_FOREACH(vt_members(report, options.text.device), member)
        put_member(&profile, member);
    vt_write_gzipped(out, &profile.message);
    json_decref(profile.strings);
    json_decref(profile.functions);
    json_decref(profile.locations);
}
