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

static const struct field frame[] = {
    F("function", TEXT, OPTIONAL), F("file", TEXT, OPTIONAL), F("line", NUMBER, OPTIONAL),
    F("module", TEXT, OPTIONAL), F("offset", NUMBER, OPTIONAL), END};
static const struct field allocator[] = {
    F("name", TEXT, REQUIRED), F("peak", NUMBER, OPTIONAL), F("current", NUMBER, OPTIONAL),
    F("reserved", NUMBER, OPTIONAL), END};
static const struct field device[] = {
    F("ordinal", NUMBER, REQUIRED), F("id", TEXT, OPTIONAL), F("name", TEXT, OPTIONAL),
    F("meter", TEXT, REQUIRED), F("peak", FIGURES, REQUIRED), F("current", FIGURES, REQUIRED),
    F("max", FIGURES, REQUIRED), F("oom", FIGURES, OPTIONAL), F("last_oom", FIGURES, OPTIONAL),
    F("total", NUMBER, OPTIONAL), {"allocators", LIST, OPTIONAL, allocator},
    F("categories", FIGURES, OPTIONAL), F("at_most", NUMBER, OPTIONAL), END};
static const struct field site[] = {
    F("device", NUMBER, NULLABLE), F("kind", TEXT, REQUIRED), F("api", TEXT, OPTIONAL),
    F("owner", TEXT, OPTIONAL), F("stack", STACK, REQUIRED), F("headline", FRAME, OPTIONAL),
    F("entry", TEXT, OPTIONAL), F("kernel", TEXT, OPTIONAL), F("library", TEXT, OPTIONAL),
    F("calls", NUMBER, REQUIRED), F("current", NUMBER, NULLABLE), F("peak", NUMBER, NULLABLE),
    F("at_peak", NUMBER, NULLABLE), F("total", NUMBER, NULLABLE), F("leaked", NUMBER, NULLABLE),
    F("at_max", NUMBER, OPTIONAL), F("at_oom", NUMBER, OPTIONAL), F("at_last_oom", NUMBER, OPTIONAL),
    F("estimate", FLAG, OPTIONAL), F("allocator", TEXT, OPTIONAL), F("pool", TEXT, OPTIONAL),
    F("label", TEXT, OPTIONAL), F("layer", TEXT, OPTIONAL), F("operator", TEXT, OPTIONAL),
    F("forward", STACK, OPTIONAL), END};
static const struct field failure[] = {
    F("api", TEXT, REQUIRED), F("error", NUMBER, REQUIRED), F("bytes", NUMBER, OPTIONAL),
    F("count", NUMBER, REQUIRED), F("stack", STACK, REQUIRED), F("headline", FRAME, OPTIONAL),
    F("entry", TEXT, OPTIONAL), F("device", NUMBER, OPTIONAL), F("free", NUMBER, OPTIONAL),
    F("others", NUMBER, OPTIONAL), F("last", FIGURES, OPTIONAL), END};
static const struct field phase_use[] = {
    F("device", NUMBER, NULLABLE), F("peak", FIGURES, REQUIRED), F("growth", FIGURES, REQUIRED), END};
static const struct field phase[] = {
    F("name", TEXT, REQUIRED), F("calls", NUMBER, REQUIRED), {"devices", LIST, REQUIRED, phase_use}, END};
static const struct field sentence[] = {F("text", TEXT, REQUIRED), F("device", NUMBER, OPTIONAL), END};
static const struct field host[] = {F("max", FIGURES, REQUIRED), END};
static const struct field line[] = {
    F("where", TEXT, REQUIRED), F("line", TEXT, OPTIONAL), F("bytes", COLUMN, REQUIRED), END};
static const struct field track[] = {
    F("device", NUMBER, NULLABLE), F("figure", TEXT, REQUIRED), F("resolution_us", NUMBER, OPTIONAL),
    F("peak_us", NUMBER, OPTIONAL), F("time_us", COLUMN, REQUIRED), F("high", COLUMN, REQUIRED),
    F("low", COLUMN, OPTIONAL), F("kinds", COLUMNS, OPTIONAL), {"lines", LIST, OPTIONAL, line}, END};
static const struct field marks[] = {
    F("start_us", COLUMN, REQUIRED), F("duration_us", COLUMN, REQUIRED), F("index", COLUMN, REQUIRED),
    F("count", COLUMN, REQUIRED), F("others", COLUMN, REQUIRED), END};
static const struct field timeline[] = {
    F("start_us", NUMBER, REQUIRED), F("duration_us", NUMBER, REQUIRED), {"tracks", LIST, REQUIRED, track},
    {"phases", LIST, OPTIONAL, marks}, {"failures", LIST, OPTIONAL, marks}, END};
static const struct field process[] = {
    F("pid", NUMBER, REQUIRED), F("program", TEXT, REQUIRED), F("rank", NUMBER, OPTIONAL),
    F("complete", FLAG, REQUIRED), F("host_id", TEXT, OPTIONAL), F("start_ms", NUMBER, OPTIONAL),
    F("world_size", NUMBER, OPTIONAL), F("exit_status", NUMBER, OPTIONAL), F("signal", NUMBER, OPTIONAL),
    {"host", OBJECT, OPTIONAL, host}, {"devices", LIST, REQUIRED, device},
    {"frames", LIST, REQUIRED, frame}, {"sites", LIST, REQUIRED, site},
    {"failures", LIST, REQUIRED, failure}, {"phases", LIST, OPTIONAL, phase},
    {"notes", LIST, OPTIONAL, sentence}, {"advice", LIST, OPTIONAL, sentence},
    {"timeline", OBJECT, OPTIONAL, timeline}, END};
static const struct field top[] = {{"processes", LIST, REQUIRED, process}, END};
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
