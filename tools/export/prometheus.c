/* Prometheus's text exposition format. A figure that is unknown has no series.
 *
 * The format wants all series of a metric together, and no two with the same labels. So the values
 * are first added up in a table, by metric and by the text of their labels, and written after. */
#include <utlist.h>

#include "base/text.h"
#include "export/export.h"
#include "report/allocators.h"
#include "report/place.h"

enum { DEFAULT_SITES = 10, LABEL_WIDTH = 160 };

/* X(ID, name after "vramtrack_", help). A name that ends in _total is a counter's. */
// clang-format off
#define METRICS(X) \
    X(FOOTPRINT, "footprint_bytes", "GPU memory that the process holds now.") \
    X(PEAK, "footprint_peak_bytes", "The most GPU memory that the process has held.") \
    X(KIND, "kind_bytes", "The footprint by kind. The kinds add up to it.") \
    X(OTHER, "other_bytes", "Managed, pinned and imported memory, outside the footprint.") \
    X(IN_USE, "allocator_bytes", "Blocks that an allocator has handed out of its pool.") \
    X(IN_USE_PEAK, "allocator_peak_bytes", "The most that an allocator has had handed out.") \
    X(RESERVED, "allocator_reserved_bytes", "The size of an allocator's pool.") \
    X(RESERVED_PEAK, "allocator_reserved_peak_bytes", "The largest size of an allocator's pool.") \
    X(SITE, "site_bytes", "The footprint by its largest sites. They add up to it.") \
    X(SITE_AT_PEAK, "site_at_peak_bytes", "The peak footprint by its largest sites.") \
    X(TENSOR_SITE, "tensor_site_bytes", "The allocators' blocks by their largest sites.") \
    X(TENSOR_SITE_AT_PEAK, "tensor_site_at_peak_bytes", "The peak of those by its largest sites.") \
    X(OTHER_SITE, "other_site_bytes", "Managed, pinned and imported memory by its largest sites.") \
    X(GROWTH, "site_growth_bytes", "What the floor of a leaking site has gained since warm-up.") \
    X(FULL_IN, "gpu_full_in_seconds", "When the GPU will be full, if leaks go on at their rate.") \
    X(CATEGORY, "category_at_peak_bytes", "The peak of the allocators' blocks by their use.") \
    X(OOM, "out_of_memory_total", "Requests that failed for lack of memory.") \
    X(FAILURES, "failures_total", "Failed calls, by call and CUDA error code.") \
    X(GPU, "gpu_info", "The GPU, and the meter: only with process is the footprint nvidia-smi's.") \
    X(CAPACITY, "gpu_capacity_bytes", "All the memory of the GPU.") \
    X(LOWER_BOUND, "footprint_peak_is_bound", "1 if the true peak may have been higher.") \
    X(RUNNING, "running", "1 if the process was seen running on this machine.") \
    X(STOPPED, "tracking_stopped", "1 if tracking has stopped, so that the figures are old.") \
    X(PROCESSES, "processes", "Processes that were read.") \
    X(UNREADABLE, "unreadable_files", "Ledgers and reports that could not be read.")
// clang-format on

#define METRIC_ID(id, name, help) id,
#define METRIC_ROW(id, name, help) {"vramtrack_" name, help},
enum metric { METRICS(METRIC_ID) METRIC_COUNT };
static const struct { const char *name, *help; } metrics[] = {METRICS(METRIC_ROW)};

/* The metrics by site: which kinds each counts, and which figure of a site. */
static const struct site_metric {
    enum metric metric;
    unsigned kinds;
    const char *field;
    const char *instant; /* If not NULL, the footprint's remainder at this instant is a row too. */
    bool present;        /* It describes the present moment. */
} site_metrics[] = {
    {SITE, VT_SUM_KINDS, "current", "current", true},
    {SITE_AT_PEAK, VT_SUM_KINDS, "at_peak", "peak", false},
    {TENSOR_SITE, VT_KIND_BIT(VT_TENSORS), "current", NULL, true},
    {TENSOR_SITE_AT_PEAK, VT_KIND_BIT(VT_TENSORS), "at_peak", NULL, false},
    {OTHER_SITE, VT_OTHER_KINDS, "current", NULL, true},
    {GROWTH, VT_SUM_KINDS | VT_OTHER_KINDS | VT_KIND_BIT(VT_TENSORS), "growth.bytes", NULL, false},
};

struct table {
    json_t *series[METRIC_COUNT]; /* Each maps the text of labels to a value. */
    size_t sites;                 /* How many sites each metric by site names. */
};

/* `labels` with one more. Prometheus treats an empty label as absent, so it is left out. */
static const char *with(const char *labels, const char *name, const char *value) {
    if (!value || !*value)
        return labels;
    value = vt_shorten(vt_printable(value), LABEL_WIDTH);
    char *escaped = vt_keep(strlen(value) * 2 + 1);
    for (char *out = escaped; *value; *out++ = *value++)
        if (*value == '"' || *value == '\\')
            *out++ = '\\';
    return vt_format("%s%s%s=\"%s\"", labels, *labels ? "," : "", name, escaped);
}

static void add(struct table *table, enum metric metric, const char *labels, int64_t value) {
    json_t *series = table->series[metric];
    vt_set(series, labels, json_integer(vt_int(series, labels) + value));
}

static void add_known(struct table *table, enum metric metric, const char *labels,
                      const json_t *object, const char *key) {
    if (vt_known(object, key))
        add(table, metric, labels, vt_int(object, key));
}

static void add_sites(struct table *table, const struct site_metric *metric,
                      const struct vt_member *member, const char *labels) {
    struct vt_member alone = {.process = member->process, .device = member->device};
    struct vt_rows rows = vt_rows(&(struct vt_group){.members = &alone, .count = 1}, metric->kinds,
                                  metric->field, VT_BY_SITE);
    size_t named = 0;
    for (size_t i = 0; i < rows.count; i++) {
        const struct vt_row *row = rows.rows[i];
        if (row->bytes == 0)
            continue;
        const char *all = with(labels, "site", "other sites");
        if (named++ < table->sites) {
            /* A row's usual text lists its largest operators. Those change from one scrape to the
             * next, and each change would start a new series. */
            struct vt_naming naming = vt_naming_of(row->process, row->site);
            all = with(with(labels, "kind", row->kind), "owner", row->owner);
            all = with(with(all, "allocator", vt_site_allocator(row->site)), "label", naming.label);
            all = with(all, "site", vt_naming_text(naming, naming.operator, LABEL_WIDTH));
            all = with(all, "line", vt_row_line(row));
        }
        add(table, metric->metric, all, (int64_t)row->bytes);
    }
    if (metric->instant)
        add_known(table, metric->metric,
                  with(with(labels, "kind", "unexplained"), "site", "unexplained"),
                  vt_member_figures(member, metric->instant), KEY_unexplained);
}

static void add_kinds(struct table *table, const json_t *now, const char *labels) {
    for (unsigned kind = 0; kind < VT_FIGURES; kind++) {
        bool in_sum = vt_kind_in_sum(kind) || kind == VT_UNEXPLAINED;
        if (in_sum || (VT_OTHER_KINDS & VT_KIND_BIT(kind)))
            add_known(table, in_sum ? KIND : OTHER, with(labels, "kind", vt_kind_name(kind)), now,
                      vt_kind_name(kind));
    }
}

static void add_allocators(struct table *table, const struct vt_member *member,
                           const char *labels) {
    bool present = vt_member_figures(member, KEY_current);
    json_t *allocators = member->device ? vt_allocators_of(member->device) : NULL, *allocator;
    size_t index;
    json_array_foreach(allocators, index, allocator) {
        const char *all = with(labels, "allocator", vt_string(allocator, KEY_name));
        add_known(table, IN_USE_PEAK, all, allocator, KEY_peak);
        add_known(table, RESERVED_PEAK, all, allocator, KEY_reserved);
        if (present)
            add_known(table, RESERVED, all, allocator, KEY_reserved_now);
    }
    json_decref(allocators);
    VT_EACH(site, member->process, KEY_sites)
        if (present && vt_is_on(site, member->device) && vt_allocator_name(site))
            add_known(table, IN_USE, with(labels, "allocator", vt_allocator_name(site)), site,
                      KEY_current);
}

static void add_failures(struct table *table, const struct vt_member *member, const char *labels) {
    /* An alert on a counter's increase misses a series that first appears with the value 1. */
    if (member->device)
        add(table, OOM, labels, 0);
    VT_EACH(failure, member->process, KEY_failures) {
        if (!vt_is_on(failure, member->device) || vt_flag(failure, KEY_probe))
            continue;
        add_known(table, FAILURES,
                  with(with(labels, "api", vt_string(failure, KEY_api)), "error",
                       vt_number_text(failure, KEY_error)),
                  failure, KEY_count);
        if (vt_is_oom(failure))
            add_known(table, OOM, labels, failure, KEY_count);
    }
}

static void add_gpu(struct table *table, const json_t *device, const char *labels) {
    add_known(table, FOOTPRINT, labels, json_object_get(device, KEY_current), KEY_footprint);
    add_known(table, PEAK, labels, json_object_get(device, KEY_peak), KEY_footprint);
    add(table, LOWER_BOUND, labels, vt_flag(device, KEY_peak_is_bound));
    if (vt_known(device, KEY_current))
        add_known(table, FULL_IN, labels, device, KEY_full_in_s);
    json_t *categories = json_object_get(device, KEY_categories);
    for (const char **name = categories ? vt_sorted_keys(categories) : NULL; name && *name; name++)
        add_known(table, CATEGORY, with(labels, "category", *name), categories, *name);
    add_known(table, CAPACITY, labels, device, KEY_total);
    labels =
        with(with(labels, "name", vt_string(device, KEY_name)), "id", vt_string(device, KEY_id));
    add(table, GPU, with(labels, "meter", vt_string(device, KEY_meter)), 1);
}

static void add_member(struct table *table, const struct vt_member *member, const char *labels) {
    labels = with(labels, "device",
                  member->device ? vt_number_text(member->device, KEY_ordinal) : "cpu");
    const json_t *now = vt_member_figures(member, KEY_current);
    if (member->device)
        add_gpu(table, member->device, labels);
    add_kinds(table, now, labels);
    add_allocators(table, member, labels);
    add_failures(table, member, labels);
    for (size_t i = 0; i < VT_COUNT(site_metrics); i++)
        if (now || !site_metrics[i].present)
            add_sites(table, &site_metrics[i], member, labels);
}

/* Adds the process's own series, and returns the labels that all its series start with. */
static const char *add_process(struct table *table, const json_t *process) {
    const char *labels = with("", "program", vt_string(process, KEY_program));
    labels = with(with(labels, "pid", vt_number_text(process, KEY_pid)), "rank",
                  vt_number_text(process, KEY_rank));
    /* A merged report may have the same pid twice, from two machines or from two runs. */
    if (vt_known(table->series[RUNNING], labels))
        labels =
            with(labels, "process", vt_format("%zu", json_object_size(table->series[RUNNING])));
    add(table, RUNNING, labels, vt_flag(process, KEY_running));
    bool stopped = false;
    VT_EACH(note, process, KEY_notes)
        stopped |= vt_is(note, KEY_note, "stopped");
    add(table, STOPPED, labels, stopped);
    return labels;
}

static void write_metric(FILE *out, enum metric metric, json_t *series) {
    const char *name = metrics[metric].name, *labels;
    if (json_object_size(series))
        fprintf(out, "# HELP %s %s\n# TYPE %s %s\n", name, metrics[metric].help, name,
                vt_ends(name, "_total") ? "counter" : "gauge");
    json_t *value;
    json_object_foreach(series, labels, value)
        fprintf(out, *labels ? "%s{%s} %lld\n" : "%s%s %lld\n", name, labels,
                (long long)json_integer_value(value));
}

void vt_write_prometheus(FILE *out, const json_t *report, struct vt_export_options options) {
    struct table table = {.sites = options.text.top ? (size_t)options.text.top : DEFAULT_SITES};
    for (int metric = 0; metric < METRIC_COUNT; metric++)
        table.series[metric] = json_object();
    const json_t *process = NULL;
    const char *labels = "";
    const struct vt_member *member;
    DL_FOREACH(vt_members(report, options.text.device), member) {
        if (member->process != process)
            labels = add_process(&table, process = member->process);
        add_member(&table, member, labels);
    }
    add(&table, PROCESSES, "", (int64_t)json_object_size(table.series[RUNNING]));
    add(&table, UNREADABLE, "", (int64_t)vt_length(report, KEY_unreadable));
    for (int metric = 0; metric < METRIC_COUNT; metric++) {
        write_metric(out, metric, table.series[metric]);
        json_decref(table.series[metric]);
    }
}
