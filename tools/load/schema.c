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
    MAYBE("function", TEXT), MAYBE("name", TEXT), MAYBE("file", TEXT), MAYBE("line", NUMBER),
    MAYBE("module", TEXT), MAYBE("offset", NUMBER), END};
static const struct field module[] = {
    F("name", TEXT, REQUIRED), MAYBE("build_id", TEXT), MAYBE("is_program", FLAG), END};
static const struct field passed_over[] = {
    MAYBE("misfit", FIGURES), MAYBE("streams", FIGURES), MAYBE("graphs", FIGURES),
    MAYBE("withheld", FIGURES), MAYBE("delays_frees", FLAG), END};
static const struct field allocator[] = {
    F("name", TEXT, REQUIRED), MAYBE("peak", NUMBER), MAYBE("current", NUMBER),
    MAYBE("reserved", NUMBER), MAYBE("reserved_now", NUMBER), OBJECT_OF("passed_over", passed_over), END};
static const struct field device[] = {
    F("ordinal", NUMBER, REQUIRED), MAYBE("id", TEXT), MAYBE("name", TEXT),
    F("meter", TEXT, REQUIRED), F("peak", FIGURES, REQUIRED), F("current", FIGURES, REQUIRED),
    F("max", FIGURES, REQUIRED), MAYBE("oom", FIGURES), MAYBE("last_oom", FIGURES),
    MAYBE("total", NUMBER), LIST_OF("allocators", allocator), MAYBE("categories", FIGURES),
    MAYBE("peak_is_bound", FLAG), MAYBE("at_most", NUMBER), MAYBE("full_in_s", NUMBER),
    MAYBE("at_time", FIGURES), END};
static const struct field site[] = {
    F("device", NUMBER, NULLABLE), F("kind", TEXT, REQUIRED), MAYBE("api", TEXT),
    MAYBE("owner", TEXT), F("stack", STACK, REQUIRED), MAYBE("headline", FRAME),
    MAYBE("entry", TEXT), MAYBE("kernel", TEXT), MAYBE("library", TEXT),
    F("calls", NUMBER, REQUIRED), F("current", NUMBER, NULLABLE), F("peak", NUMBER, NULLABLE),
    F("at_peak", NUMBER, NULLABLE), F("total", NUMBER, NULLABLE), F("leaked", NUMBER, NULLABLE),
    MAYBE("at_max", NUMBER), MAYBE("at_oom", NUMBER), MAYBE("at_last_oom", NUMBER),
    MAYBE("at_time", NUMBER), MAYBE("estimate", FLAG), MAYBE("allocator", TEXT), MAYBE("pool", TEXT),
    MAYBE("label", TEXT), MAYBE("layer", TEXT), MAYBE("operator", TEXT), MAYBE("pass", TEXT),
    MAYBE("forward", STACK), MAYBE("category", TEXT), MAYBE("categories", FIGURES),
    MAYBE("growth", FIGURES), MAYBE("collected", FIGURES), MAYBE("stretch", FIGURES), END};
static const struct field holding[] = {
    MAYBE("site", NUMBER), MAYBE("blocks", NUMBER), F("bytes", NUMBER, REQUIRED),
    MAYBE("unused", NUMBER), MAYBE("failure", NUMBER), END};
static const struct field segment[] = {F("bytes", NUMBER, REQUIRED), {"runs", LIST, REQUIRED, holding}, END};
static const struct field pool[] = {
    F("name", TEXT, REQUIRED), MAYBE("refused", FLAG), MAYBE("pictured", FLAG), MAYBE("in_use", NUMBER),
    MAYBE("unused", NUMBER), MAYBE("limit", NUMBER), MAYBE("largest_free", NUMBER),
    MAYBE("segment_count", NUMBER), MAYBE("piece_count", NUMBER), END};
static const struct field other_process[] = {
    MAYBE("program", TEXT), MAYBE("pid", NUMBER), MAYBE("rank", NUMBER), MAYBE("bytes", NUMBER), END};
static const struct field limit[] = {MAYBE("name", TEXT), MAYBE("bytes", NUMBER), END};
static const struct field verdict[] = {
    F("cause", TEXT, REQUIRED), F("text", TEXT, REQUIRED), MAYBE("remedy", TEXT), MAYBE("bytes", NUMBER),
    MAYBE("total", NUMBER), MAYBE("time_us", NUMBER), MAYBE("sizes", FIGURES), MAYBE("instant", TEXT),
    MAYBE("allocator", TEXT), MAYBE("largest_free", NUMBER), OBJECT_OF("limit", limit),
    LIST_OF("pools", pool), LIST_OF("pins", holding), LIST_OF("segments", segment),
    LIST_OF("held_over", holding), LIST_OF("neighbours", other_process), END};
static const struct field failure[] = {
    F("api", TEXT, REQUIRED), F("error", NUMBER, REQUIRED), MAYBE("bytes", NUMBER),
    F("count", NUMBER, REQUIRED), F("stack", STACK, REQUIRED), MAYBE("headline", FRAME),
    MAYBE("entry", TEXT), MAYBE("device", NUMBER), MAYBE("free", NUMBER), MAYBE("others", NUMBER),
    MAYBE("last", FIGURES), MAYBE("allocator", TEXT), MAYBE("for_pool", TEXT), MAYBE("layer", TEXT),
    MAYBE("operator", TEXT), MAYBE("forward", STACK), OBJECT_OF("verdict", verdict), END};
static const struct field moments_of_phase[] = {
    F("name", TEXT, REQUIRED), MAYBE("start", NUMBER), MAYBE("peak", NUMBER), MAYBE("end", NUMBER), END};
static const struct field changes[] = {
    MAYBE("site", NUMBER), MAYBE("device", NUMBER), MAYBE("kind", TEXT), F("changes", COLUMN, REQUIRED), END};
static const struct field history[] = {
    F("from_us", COLUMN, REQUIRED), F("until_us", COLUMN, REQUIRED), LIST_OF("phases", moments_of_phase),
    LIST_OF("sites", changes), LIST_OF("rest", changes), END};
static const struct field stretch[] = {
    F("device", NUMBER, NULLABLE), F("figure", TEXT, REQUIRED), MAYBE("duration_us", NUMBER),
    F("low", COLUMN, REQUIRED), F("high", COLUMN, REQUIRED), END};
static const struct field run[] = {
    F("id", TEXT, REQUIRED), MAYBE("pid", NUMBER), MAYBE("program", TEXT), MAYBE("exit_status", NUMBER),
    MAYBE("signal", NUMBER), MAYBE("stop_signal", NUMBER), LIST_OF("lost", other_process),
    LIST_OF("survivors", other_process), MAYBE("unfinished", FLAG), END};
static const struct field phase_use[] = {
    F("device", NUMBER, NULLABLE), F("peak", FIGURES, REQUIRED), F("growth", FIGURES, REQUIRED), END};
static const struct field phase[] = {
    F("name", TEXT, REQUIRED), F("calls", NUMBER, REQUIRED), {"devices", LIST, REQUIRED, phase_use}, END};
static const struct field sentence[] = {F("text", TEXT, REQUIRED), MAYBE("device", NUMBER), END};
static const struct field host[] = {F("max", FIGURES, REQUIRED), MAYBE("categories", FIGURES), END};
static const struct field line[] = {
    F("where", TEXT, REQUIRED), MAYBE("line", TEXT), F("bytes", COLUMN, REQUIRED), END};
static const struct field track[] = {
    F("device", NUMBER, NULLABLE), F("figure", TEXT, REQUIRED), MAYBE("resolution_us", NUMBER),
    MAYBE("peak_us", NUMBER), F("time_us", COLUMN, REQUIRED), F("high", COLUMN, REQUIRED),
    MAYBE("low", COLUMN), MAYBE("kinds", COLUMNS), LIST_OF("lines", line), END};
static const struct field marks[] = {
    F("start_us", COLUMN, REQUIRED), F("duration_us", COLUMN, REQUIRED), F("index", COLUMN, REQUIRED),
    F("count", COLUMN, REQUIRED), F("others", COLUMN, REQUIRED), END};
static const struct field timeline[] = {
    F("start_us", NUMBER, REQUIRED), F("duration_us", NUMBER, REQUIRED), {"tracks", LIST, REQUIRED, track},
    LIST_OF("phases", marks), LIST_OF("failures", marks), END};
static const struct field process[] = {
    F("pid", NUMBER, REQUIRED), F("program", TEXT, REQUIRED), MAYBE("rank", NUMBER),
    F("complete", FLAG, REQUIRED), MAYBE("host_id", TEXT), MAYBE("start_ms", NUMBER),
    MAYBE("world_size", NUMBER), MAYBE("exit_status", NUMBER), MAYBE("signal", NUMBER),
    OBJECT_OF("host", host), {"devices", LIST, REQUIRED, device},
    {"frames", LIST, REQUIRED, frame}, {"sites", LIST, REQUIRED, site},
    {"failures", LIST, REQUIRED, failure}, LIST_OF("phases", phase),
    LIST_OF("notes", sentence), LIST_OF("advice", sentence),
    OBJECT_OF("timeline", timeline), OBJECT_OF("history", history), LIST_OF("modules", module),
    LIST_OF("stretch", stretch), MAYBE("run", TEXT), MAYBE("suppressed", FIGURES), END};
static const struct field top[] = {
    {"processes", LIST, REQUIRED, process}, LIST_OF("runs", run), MAYBE("vramtrack_version", TEXT), END};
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
        frames = vt_length(object, "frames");
    for (const struct field *field = fields; field->name; field++) {
        const char *fault = check_field(object, field, frames);
        if (fault)
            return vt_format(".%s%s", field->name, fault);
    }
    return NULL;
}

bool vt_check_report(json_t *report, const char *path) {
    if (!vt_is(report, "format", "vramtrack"))
        return vt_error(
            "%s is JSON, but not a vramtrack report: it lacks \"format\": \"vramtrack\"", path);
    if (check_number(report, "version") || vt_int(report, "version") < 1)
        return vt_error("%s is damaged: version is not a whole number from 1 up", path);
    if (vt_int(report, "version") > VT_REPORT_VERSION)
        return vt_error(
            "%s has format version %lld, and this vramtrack reads up to %d: use a newer one", path,
            (long long)vt_int(report, "version"), VT_REPORT_VERSION);
    const char *fault = check_object(report, top, 0);
    return !fault || vt_error("%s is damaged: %s", path, fault + 1);
}
