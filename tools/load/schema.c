#include "load/schema.h"

enum type { TEXT, NUMBER, FLAG, FRAME, STACK, FIGURES, COLUMN, COLUMNS, OBJECT, LIST };
enum need { OPTIONAL, NULLABLE, REQUIRED }; /* the second: it must be there, but may be null */

struct field {
    const char *name;
    enum type type;
    enum need need;
    const struct field *fields; /* of an OBJECT, or of each element of a LIST */
};

// clang-format off
#define F(name, type, need) {name, type, need, NULL}
#define END {0}
#define MAYBE(name, type) F(name, type, OPTIONAL)
#define LIST_OF(name, fields) {name, LIST, OPTIONAL, fields}
#define OBJECT_OF(name, fields) {name, OBJECT, OPTIONAL, fields}

static const struct field frame[] = {
    MAYBE(KEY_function, TEXT), MAYBE(KEY_name, TEXT), MAYBE(KEY_file, TEXT),
    MAYBE(KEY_line, NUMBER), MAYBE(KEY_module, TEXT), MAYBE(KEY_offset, NUMBER), END};
static const struct field module[] = {
    F(KEY_name, TEXT, REQUIRED), MAYBE(KEY_build_id, TEXT), MAYBE(KEY_is_program, FLAG), END};
static const struct field passed_over[] = {
    MAYBE(KEY_misfit, FIGURES), MAYBE(KEY_streams, FIGURES), MAYBE(KEY_graphs, FIGURES),
    MAYBE(KEY_withheld, FIGURES), MAYBE(KEY_delays_frees, FLAG), END};
static const struct field allocator[] = {
    F(KEY_name, TEXT, REQUIRED), MAYBE(KEY_peak, NUMBER), MAYBE(KEY_current, NUMBER),
    MAYBE(KEY_reserved, NUMBER), MAYBE(KEY_reserved_now, NUMBER),
    OBJECT_OF(KEY_passed_over, passed_over), END};
static const struct field device[] = {
    F(KEY_ordinal, NUMBER, REQUIRED), MAYBE(KEY_id, TEXT), MAYBE(KEY_name, TEXT),
    F(KEY_meter, TEXT, REQUIRED), F(KEY_peak, FIGURES, REQUIRED), F(KEY_current, FIGURES, REQUIRED),
    F(KEY_max, FIGURES, REQUIRED), MAYBE(KEY_oom, FIGURES), MAYBE(KEY_last_oom, FIGURES),
    MAYBE(KEY_total, NUMBER), LIST_OF(KEY_allocators, allocator), MAYBE(KEY_categories, FIGURES),
    MAYBE(KEY_peak_is_bound, FLAG), MAYBE(KEY_at_most, NUMBER), MAYBE(KEY_full_in_s, NUMBER),
    MAYBE(KEY_at_time, FIGURES), END};
static const struct field site[] = {
    F(KEY_device, NUMBER, NULLABLE), F(KEY_kind, TEXT, REQUIRED), MAYBE(KEY_api, TEXT),
    MAYBE(KEY_owner, TEXT), F(KEY_stack, STACK, REQUIRED), MAYBE(KEY_headline, FRAME),
    MAYBE(KEY_entry, TEXT), MAYBE(KEY_kernel, TEXT), MAYBE(KEY_library, TEXT),
    F(KEY_calls, NUMBER, REQUIRED), F(KEY_current, NUMBER, NULLABLE), F(KEY_peak, NUMBER, NULLABLE),
    F(KEY_at_peak, NUMBER, NULLABLE), F(KEY_total, NUMBER, NULLABLE),
    F(KEY_leaked, NUMBER, NULLABLE), MAYBE(KEY_at_max, NUMBER), MAYBE(KEY_at_oom, NUMBER),
    MAYBE(KEY_at_last_oom, NUMBER), MAYBE(KEY_at_time, NUMBER), MAYBE(KEY_estimate, FLAG),
    MAYBE(KEY_allocator, TEXT), MAYBE(KEY_pool, TEXT), MAYBE(KEY_label, TEXT),
    MAYBE(KEY_layer, TEXT), MAYBE(KEY_operator, TEXT), MAYBE(KEY_pass, TEXT),
    MAYBE(KEY_forward, STACK), MAYBE(KEY_category, TEXT), MAYBE(KEY_categories, FIGURES),
    MAYBE(KEY_growth, FIGURES), MAYBE(KEY_collected, FIGURES), MAYBE(KEY_stretch, FIGURES), END};
static const struct field holding[] = {
    MAYBE(KEY_site, NUMBER), MAYBE(KEY_blocks, NUMBER), F(KEY_bytes, NUMBER, REQUIRED),
    MAYBE(KEY_unused, NUMBER), MAYBE(KEY_failure, NUMBER), END};
static const struct field segment[] = {
    F(KEY_bytes, NUMBER, REQUIRED), {KEY_runs, LIST, REQUIRED, holding}, END};
static const struct field pool[] = {
    F(KEY_name, TEXT, REQUIRED), MAYBE(KEY_refused, FLAG), MAYBE(KEY_pictured, FLAG),
    MAYBE(KEY_in_use, NUMBER), MAYBE(KEY_unused, NUMBER), MAYBE(KEY_limit, NUMBER),
    MAYBE(KEY_largest_free, NUMBER), MAYBE(KEY_segment_count, NUMBER),
    MAYBE(KEY_piece_count, NUMBER), END};
static const struct field other_process[] = {
    MAYBE(KEY_program, TEXT), MAYBE(KEY_pid, NUMBER), MAYBE(KEY_rank, NUMBER),
    MAYBE(KEY_bytes, NUMBER), END};
static const struct field limit[] = {
    MAYBE(KEY_name, TEXT), MAYBE(KEY_bytes, NUMBER), END};
static const struct field verdict[] = {
    F(KEY_cause, TEXT, REQUIRED), F(KEY_text, TEXT, REQUIRED), MAYBE(KEY_remedy, TEXT),
    MAYBE(KEY_bytes, NUMBER), MAYBE(KEY_total, NUMBER), MAYBE(KEY_time_us, NUMBER),
    MAYBE(KEY_sizes, FIGURES), MAYBE(KEY_instant, TEXT), MAYBE(KEY_allocator, TEXT),
    MAYBE(KEY_largest_free, NUMBER), OBJECT_OF(KEY_limit, limit), LIST_OF(KEY_pools, pool),
    LIST_OF(KEY_pins, holding), LIST_OF(KEY_segments, segment), LIST_OF(KEY_held_over, holding),
    LIST_OF(KEY_neighbours, other_process), END};
static const struct field failure[] = {
    F(KEY_api, TEXT, REQUIRED), F(KEY_error, NUMBER, REQUIRED), MAYBE(KEY_bytes, NUMBER),
    F(KEY_count, NUMBER, REQUIRED), F(KEY_stack, STACK, REQUIRED), MAYBE(KEY_headline, FRAME),
    MAYBE(KEY_entry, TEXT), MAYBE(KEY_device, NUMBER), MAYBE(KEY_free, NUMBER),
    MAYBE(KEY_others, NUMBER), MAYBE(KEY_last, FIGURES), MAYBE(KEY_allocator, TEXT),
    MAYBE(KEY_for_pool, TEXT), MAYBE(KEY_layer, TEXT), MAYBE(KEY_operator, TEXT),
    MAYBE(KEY_forward, STACK), OBJECT_OF(KEY_verdict, verdict), END};
static const struct field moments_of_phase[] = {
    F(KEY_name, TEXT, REQUIRED), MAYBE(KEY_start, NUMBER), MAYBE(KEY_peak, NUMBER),
    MAYBE(KEY_end, NUMBER), END};
static const struct field changes[] = {
    MAYBE(KEY_site, NUMBER), MAYBE(KEY_device, NUMBER), MAYBE(KEY_kind, TEXT),
    F(KEY_changes, COLUMN, REQUIRED), END};
static const struct field history[] = {
    F(KEY_from_us, COLUMN, REQUIRED), F(KEY_until_us, COLUMN, REQUIRED),
    LIST_OF(KEY_phases, moments_of_phase), LIST_OF(KEY_sites, changes), LIST_OF(KEY_rest, changes),
    END};
static const struct field stretch[] = {
    F(KEY_device, NUMBER, NULLABLE), F(KEY_figure, TEXT, REQUIRED), MAYBE(KEY_duration_us, NUMBER),
    F(KEY_low, COLUMN, REQUIRED), F(KEY_high, COLUMN, REQUIRED), END};
static const struct field run[] = {
    F(KEY_id, TEXT, REQUIRED), MAYBE(KEY_pid, NUMBER), MAYBE(KEY_program, TEXT),
    MAYBE(KEY_exit_status, NUMBER), MAYBE(KEY_signal, NUMBER), MAYBE(KEY_stop_signal, NUMBER),
    LIST_OF(KEY_lost, other_process), LIST_OF(KEY_survivors, other_process),
    MAYBE(KEY_unfinished, FLAG), END};
static const struct field phase_use[] = {
    F(KEY_device, NUMBER, NULLABLE), F(KEY_peak, FIGURES, REQUIRED),
    F(KEY_growth, FIGURES, REQUIRED), END};
static const struct field phase[] = {
    F(KEY_name, TEXT, REQUIRED), F(KEY_calls, NUMBER, REQUIRED),
    {KEY_devices, LIST, REQUIRED, phase_use}, END};
static const struct field sentence[] = {
    F(KEY_text, TEXT, REQUIRED), MAYBE(KEY_device, NUMBER), END};
static const struct field host[] = {
    F(KEY_max, FIGURES, REQUIRED), MAYBE(KEY_categories, FIGURES), END};
static const struct field line[] = {
    F(KEY_where, TEXT, REQUIRED), MAYBE(KEY_line, TEXT), F(KEY_bytes, COLUMN, REQUIRED), END};
static const struct field track[] = {
    F(KEY_device, NUMBER, NULLABLE), F(KEY_figure, TEXT, REQUIRED),
    MAYBE(KEY_resolution_us, NUMBER), MAYBE(KEY_peak_us, NUMBER), F(KEY_time_us, COLUMN, REQUIRED),
    F(KEY_high, COLUMN, REQUIRED), MAYBE(KEY_low, COLUMN), MAYBE(KEY_kinds, COLUMNS),
    LIST_OF(KEY_lines, line), END};
static const struct field marks[] = {
    F(KEY_start_us, COLUMN, REQUIRED), F(KEY_duration_us, COLUMN, REQUIRED),
    F(KEY_index, COLUMN, REQUIRED), F(KEY_count, COLUMN, REQUIRED), F(KEY_others, COLUMN, REQUIRED),
    END};
static const struct field timeline[] = {
    F(KEY_start_us, NUMBER, REQUIRED), F(KEY_duration_us, NUMBER, REQUIRED),
    {KEY_tracks, LIST, REQUIRED, track}, LIST_OF(KEY_phases, marks), LIST_OF(KEY_failures, marks),
    END};
static const struct field process[] = {
    F(KEY_pid, NUMBER, REQUIRED), F(KEY_program, TEXT, REQUIRED), MAYBE(KEY_rank, NUMBER),
    F(KEY_complete, FLAG, REQUIRED), MAYBE(KEY_host_id, TEXT), MAYBE(KEY_start_ms, NUMBER),
    MAYBE(KEY_world_size, NUMBER), MAYBE(KEY_exit_status, NUMBER), MAYBE(KEY_signal, NUMBER),
    OBJECT_OF(KEY_host, host), {KEY_devices, LIST, REQUIRED, device},
    {KEY_frames, LIST, REQUIRED, frame}, {KEY_sites, LIST, REQUIRED, site},
    {KEY_failures, LIST, REQUIRED, failure}, LIST_OF(KEY_phases, phase),
    LIST_OF(KEY_notes, sentence), LIST_OF(KEY_advice, sentence), OBJECT_OF(KEY_timeline, timeline),
    OBJECT_OF(KEY_history, history), LIST_OF(KEY_modules, module), LIST_OF(KEY_stretch, stretch),
    MAYBE(KEY_run, TEXT), MAYBE(KEY_suppressed, FIGURES), END};
static const struct field top[] = {
    {KEY_processes, LIST, REQUIRED, process}, LIST_OF(KEY_runs, run),
    MAYBE(KEY_vramtrack_version, TEXT), END};
// clang-format on

/* The checks return NULL, or the rest of the way to the fault and what it is. */

static const char *check_number(json_t *object, const char *key) {
    return json_is_integer(json_object_get(object, key)) ? NULL : " is not a whole number";
}

static const char *check_column(json_t *column) {
    if (!json_is_array(column))
        return " is not a list";
    size_t i;
    json_t *value;
    json_array_foreach(column, i, value) {
        if (!json_is_integer(value) && !json_is_null(value))
            return vt_format("[%zu] is not a whole number", i);
    }
    return NULL;
}

static const char *check_frame(const json_t *index, size_t frames) {
    bool sound = json_is_integer(index) && (uint64_t)json_integer_value(index) < frames;
    return sound ? NULL : " names a frame that is not there";
}

static const char *check_object(json_t *object, const struct field *fields, size_t frames);

static const char *check_list(json_t *list, const struct field *field, size_t frames) {
    if (!json_is_array(list))
        return " is not a list";
    for (size_t i = 0; i < json_array_size(list); i++) {
        json_t *item = json_array_get(list, i);
        const char *fault = field->type == STACK ? check_frame(item, frames)
                                                 : check_object(item, field->fields, frames);
        if (fault)
            return vt_format("[%zu]%s", i, fault);
    }
    return NULL;
}

static const char *check_figures(json_t *figures, bool columns) {
    if (!json_is_object(figures))
        return " is not an object";
    const char *key, *fault;
    json_t *value;
    json_object_foreach(figures, key, value)
        if (!json_is_null(value) &&
            (fault = columns ? check_column(value) : check_number(figures, key)))
            return vt_format(".%s%s", key, fault);
    return NULL;
}

static const char *check_field(json_t *object, const struct field *field, size_t frames) {
    json_t *value = json_object_get(object, field->name);
    if (!value)
        return field->need == OPTIONAL ? NULL : " is missing";
    if (json_is_null(value))
        return field->need == REQUIRED ? " is null" : NULL;
    switch (field->type) {
    case TEXT:
        return json_is_string(value) ? NULL : " is not text";
    case NUMBER:
        return check_number(object, field->name);
    case FLAG:
        return json_is_boolean(value) ? NULL : " is not true or false";
    case FRAME:
        return check_frame(value, frames);
    case FIGURES:
    case COLUMNS:
        return check_figures(value, field->type == COLUMNS);
    case COLUMN:
        return check_column(value);
    case OBJECT:
        return check_object(value, field->fields, frames);
    default:
        return check_list(value, field, frames);
    }
}

static const char *check_object(json_t *object, const struct field *fields, size_t frames) {
    if (!json_is_object(object))
        return " is not an object";
    if (fields == process)
        frames = vt_length(object, KEY_frames);
    for (const struct field *field = fields; field->name; field++) {
        const char *fault = check_field(object, field, frames);
        if (fault)
            return vt_format(".%s%s", field->name, fault);
    }
    return NULL;
}

bool vt_check_report(json_t *report, const char *path) {
    if (!vt_is(report, KEY_format, "vramtrack"))
        return vt_error(
            "%s is JSON, but not a vramtrack report: it lacks \"format\": \"vramtrack\"", path);
    if (check_number(report, KEY_version) || vt_int(report, KEY_version) < 1)
        return vt_error("%s is damaged: version is not a whole number from 1 up", path);
    if (vt_int(report, KEY_version) > VT_REPORT_VERSION)
        return vt_error(
            "%s has format version %lld, and this vramtrack reads up to %d: use a newer one", path,
            (long long)vt_int(report, KEY_version), VT_REPORT_VERSION);
    const char *fault = check_object(report, top, 0);
    return !fault || vt_error("%s is damaged: %s", path, fault + 1);
}
