#include "view/oom.h"

#include "base/text.h"
#include "diagnose/leaks.h"
#include "diagnose/oom.h"
#include "report/allocators.h"
#include "report/ending.h"

enum { HOLDERS = 5, NAMED = 2, HOLDER_WIDTH = 70, PIN_WIDTH = 52, LEAST_WIDTH = 24 };

static const json_t *verdict_of(const json_t *failure) {
    return json_object_get(failure, KEY_verdict);
}

static const char *amount(const json_t *object, const char *key) {
    return vt_known(object, key) ? vt_size(vt_real(object, key)) : "an unknown amount";
}

const char *vt_request_text(const json_t *failure, const json_t *facts) {
    const char *text = vt_string(failure, KEY_api), *allocator = vt_allocator_name(failure);
    if (allocator)
        text = vt_format("a request to %s", vt_allocator_row(allocator)->title);
    if (vt_known(facts, KEY_bytes))
        text = vt_format("%s %s %s", text, allocator ? "for" : "of", amount(facts, KEY_bytes));
    if (vt_known(failure, KEY_device))
        text = vt_format("%s on GPU %lld", text, (long long)vt_int(failure, KEY_device));
    return text;
}

/* One process at the instant of a failure. */
struct scene {
    const json_t *process, *device, *verdict;
    const char *instant; /* "oom" or "last_oom"; NULL if the sites' shares were not kept */
};

static struct scene scene_of(const json_t *process, const json_t *failure) {
    const json_t *verdict = verdict_of(failure);
    const char *instant = vt_flag(failure, KEY_fatal) ? KEY_last_oom : KEY_oom;
    return (struct scene){process, vt_device_of(process, failure), verdict,
                          verdict ? vt_string(verdict, KEY_instant) : instant};
}

static struct vt_rows rows_by(const struct scene *scene, vt_measure *measure, const void *context) {
    struct vt_member member = {.process = scene->process, .device = scene->device};
    return vt_measured_rows(&(struct vt_group){.members = &member}, measure, context, VT_BY_SITE);
}

/* One figure of the entries of a verdict's list. */
struct listed {
    const json_t *verdict;
    const char *list, *key;
};

static double listed_for(const json_t *process, const json_t *site, const void *context) {
    const struct listed *listed = context;
    const json_t *sites = json_object_get(process, KEY_sites);
    VT_EACH(entry, listed->verdict, listed->list)
        if (json_array_get(sites, (size_t)vt_int(entry, KEY_site)) == site)
            return vt_real(entry, listed->key);
    return 0;
}

static double sum_over(const struct vt_row *row, const struct listed *listed) {
    double sum = 0;
    for (const struct vt_part *part = row->parts; part; part = part->next)
        sum += listed_for(part->process, part->site, listed);
    return sum;
}

static bool is_seen_into(const struct scene *scene, const json_t *site) {
    const char *pool = vt_pool_name(site);
    VT_EACH(entry, scene->verdict, KEY_pools)
        if (vt_is(entry, KEY_name, pool))
            return true;
    bool unlisted = !pool || !vt_known(scene->verdict, KEY_pools);
    return unlisted && vt_is_pool(site) &&
           vt_figure(scene->device, scene->instant, KEY_tensors) > 0;
}

/* A pool that we see into is shown as its blocks and its unused part, and not as its segments. */
static double held_by(const json_t *process, const json_t *site, const void *context) {
    const struct scene *scene = context;
    enum vt_kind kind = vt_kind_of(site);
    if ((!vt_kind_in_sum(kind) && kind != VT_TENSORS) || is_seen_into(scene, site))
        return 0;
    return vt_real(site, vt_equal(scene->instant, KEY_oom) ? KEY_at_oom : KEY_at_last_oom) -
           listed_for(process, site, &(struct listed){scene->verdict, KEY_held_over, KEY_bytes});
}

/* With its line, in about `width` columns. */
static const char *place_of(const struct vt_row *row, int width) {
    const char *line = vt_row_line(row);
    const char *text =
        vt_row_text(row, VT_MAX(width - vt_width(vt_printable(line)) - 3, LEAST_WIDTH));
    return *line ? vt_format("%s (%s)", text, line) : text;
}

struct holder {
    double bytes;
    const char *kind, *place;
};

struct holders {
    struct holder *at;
    size_t count;
};

static void add_rows(struct holders *holders, struct vt_rows rows, const char *remark) {
    for (size_t i = 0; i < rows.count; i++) {
        const struct vt_row *row = rows.rows[i];
        bool grows = false;
        for (const struct vt_part *part = row->parts; part; part = part->next)
            grows |= vt_grown(part->site) > 0;
        const char *allocator = vt_allocator_name(row->site);
        const char *tail = vt_or(remark, grows ? ", growing" : "");
        holders->at[holders->count++] = (struct holder){
            row->bytes, allocator ? vt_allocator_row(allocator)->blocks : row->kind,
            vt_format("%s%s", place_of(row, HOLDER_WIDTH - (int)strlen(tail)), tail)};
    }
}

static int largest_first(const void *left, const void *right) {
    const struct holder *a = left, *b = right;
    return a->bytes != b->bytes ? (a->bytes < b->bytes ? 1 : -1) : strcmp(a->place, b->place);
}

static struct holders holders_in(const struct scene *scene) {
    struct vt_rows rows = rows_by(scene, held_by, scene);
    struct vt_rows left =
        rows_by(scene, listed_for, &(struct listed){scene->verdict, KEY_held_over, KEY_bytes});
    size_t most = rows.count + left.count + vt_length(scene->verdict, KEY_pools) + 1;
    struct holders holders = {vt_keep(most * sizeof *holders.at), 0};
    add_rows(&holders, rows, NULL);
    add_rows(&holders, left, ", left over");
    double unused = vt_figure(scene->verdict, KEY_sizes, KEY_unused) -
                    vt_figure(scene->device, scene->instant, KEY_pool_cache);
    VT_EACH(pool, scene->verdict, KEY_pools) {
        const struct vt_allocator_row *row = vt_allocator_row(vt_string(pool, KEY_name));
        double bytes = VT_MIN(vt_real(pool, KEY_unused), unused);
        if (bytes > 0)
            holders.at[holders.count++] =
                (struct holder){bytes, "unused", vt_format("in %s's %s", row->title, row->pool)};
    }
    double unexplained = vt_figure(scene->device, scene->instant, KEY_unexplained);
    if (unexplained > 0)
        holders.at[holders.count++] = (struct holder){unexplained, "unexplained", ""};
    qsort(holders.at, holders.count, sizeof *holders.at, largest_first);
    return holders;
}

static void show_table(const struct vt_view *view, const struct scene *scene, double footprint) {
    struct holders holders = holders_in(scene);
    struct vt_table table = {.alignment = "lrll"};
    size_t shown = VT_MIN(holders.count, view->options.top ? view->top : HOLDERS);
    shown += shown + 1 == holders.count;
    for (size_t i = 0; i < shown; i++) {
        VT_ROW(&table, "", vt_size(holders.at[i].bytes), holders.at[i].kind, holders.at[i].place);
        footprint -= holders.at[i].bytes;
    }
    if (footprint > 0)
        VT_ROW(&table, "", vt_size(footprint), "the rest",
               shown < holders.count ? vt_format("%zu more rows (--top N)", holders.count - shown)
                                     : "");
    vt_table_print(view->out, &table);
}

void vt_show_holders(const struct vt_view *view, const json_t *process, const json_t *failure) {
    struct scene scene = scene_of(process, failure);
    const json_t *held = json_object_get(scene.device, vt_or(scene.instant, "")),
                 *sizes = json_object_get(scene.verdict, KEY_sizes);
    double footprint = vt_real(held, KEY_footprint);
    if (json_is_object(sizes))
        footprint = vt_real(scene.verdict, KEY_total) - vt_real(sizes, KEY_free) -
                    vt_real(sizes, KEY_others);
    else if (held)
        sizes = vt_flag(failure, KEY_fatal) ? json_object_get(failure, KEY_last) : failure;
    else
        return;
    const char *about = vt_is(scene.device, KEY_meter, "process") ? "" : "about ";
    vt_paragraph(
        view->out,
        vt_format("Of the GPU's %s, %s was free, other processes held %s%s%s, and this one %s%s%s",
                  vt_known(scene.device, KEY_total) ? amount(scene.device, KEY_total) : "memory",
                  amount(sizes, KEY_free), vt_known(sizes, KEY_others) ? about : "",
                  amount(sizes, KEY_others),
                  vt_int(held, KEY_managed) ? " (with this one's managed memory)" : "", about,
                  vt_size(footprint), held && footprint > 0 ? ":" : "."));
    if (held)
        show_table(view, &scene, footprint);
}

static void show_pins(const struct vt_view *view, const struct scene *scene) {
    struct vt_rows rows =
        rows_by(scene, listed_for, &(struct listed){scene->verdict, KEY_pins, KEY_unused});
    if (!rows.count)
        return;
    vt_paragraph(view->out, "These lines' blocks lie between the free pieces, and pin them:");
    struct vt_table table = {.alignment = "lrll"};
    for (size_t i = 0; i < VT_MIN(rows.count, view->options.top ? view->top : NAMED + 1); i++) {
        const struct vt_row *row = rows.rows[i];
        int64_t blocks = (int64_t)VT_MIN(
            sum_over(row, &(struct listed){scene->verdict, KEY_pins, KEY_blocks}), 1e15);
        VT_ROW(
            &table, "", vt_size(row->bytes),
            vt_format("by %s in %lld block%s",
                      vt_size(sum_over(row, &(struct listed){scene->verdict, KEY_pins, KEY_bytes})),
                      (long long)blocks, vt_plural(blocks)),
            place_of(row, PIN_WIDTH));
    }
    vt_table_print(view->out, &table);
}

static void show_held_over(const struct vt_view *view, const struct scene *scene) {
    double bytes = 0;
    const json_t *earlier = NULL;
    VT_EACH(part, scene->verdict, KEY_held_over) {
        bytes += vt_real(part, KEY_bytes);
        earlier = earlier
                      ?: json_array_get(json_object_get(scene->process, KEY_failures),
                                        (size_t)vt_int(part, KEY_failure));
    }
    if (earlier)
        vt_paragraph(
            view->out,
            vt_format("%s is still held from an earlier attempt, whose failure was caught: "
                      "its request for %s at %s.",
                      vt_size(bytes), amount(earlier, KEY_bytes),
                      vt_place_text(scene->process, earlier)));
}

static double grown_by(const json_t *process, const json_t *site, const void *context) {
    return held_by(process, site, context) > 0 ? (double)vt_grown(site) : 0;
}

static void show_growth(const struct vt_view *view, const struct scene *scene) {
    struct vt_rows rows = rows_by(scene, grown_by, scene);
    const char *text = "";
    for (size_t i = 0; i < VT_MIN(rows.count, NAMED); i++)
        text = vt_format("%s%s%s, by %s", text, i ? "; " : "", place_of(rows.rows[i], HOLDER_WIDTH),
                         vt_size(rows.rows[i]->bytes));
    if (rows.count)
        vt_paragraph(view->out, vt_format("It kept growing at %s%s.", text,
                                          rows.count > NAMED ? "; --leaks lists all" : ""));
}

static void show_neighbours(const struct vt_view *view, const json_t *verdict) {
    size_t count = vt_length(verdict, KEY_neighbours),
           most = view->options.top ? view->top : NAMED + 1;
    const char *text = "";
    VT_EACH(other, verdict, KEY_neighbours)
        if (other_index < most && vt_string(other, KEY_program))
            text = vt_format("%s%s%s with %s", text, *text ? ", " : "", vt_process_name(other),
                             amount(other, KEY_bytes));
    if (count)
        vt_paragraph(view->out,
                     vt_format("Of the others, this report has %s%s.", text,
                               count > most ? vt_format(", and %zu more", count - most) : ""));
}

static void show_verdict(const struct vt_view *view, const json_t *verdict) {
    if (vt_string(verdict, KEY_cause))
        vt_styled_paragraph(view->out, VT_BOLD,
                            vt_format("Verdict: %s. %s",
                                      vt_is(verdict, KEY_cause, "too_large")
                                          ? "too large"
                                          : vt_string(verdict, KEY_cause),
                                      vt_or(vt_string(verdict, KEY_text), "")));
}

static void show_remedy(const struct vt_view *view, const json_t *verdict) {
    if (vt_string(verdict, KEY_remedy))
        vt_paragraph(view->out, vt_string(verdict, KEY_remedy));
}

void vt_show_cause(const struct vt_view *view, const json_t *failure) {
    show_verdict(view, verdict_of(failure));
    show_remedy(view, verdict_of(failure));
}

void vt_show_oom(const struct vt_view *view, const json_t *process, const json_t *failure) {
    struct scene scene = scene_of(process, failure);
    const json_t *facts = vt_known(scene.verdict, KEY_bytes) ? scene.verdict
                          : vt_known(failure, KEY_last)      ? json_object_get(failure, KEY_last)
                                                             : failure;
    vt_paragraph(view->out, vt_format("Failed: %s, at %s.", vt_request_text(failure, facts),
                                      vt_place_text(process, failure)));
    struct vt_table stack = {.alignment = ""};
    if (view->options.stacks)
        vt_add_stack(&stack, process, failure);
    vt_table_print(view->out, &stack);
    show_verdict(view, scene.verdict);
    vt_show_holders(view, process, failure);
    if (vt_is(scene.verdict, KEY_cause, "fragmented") && vt_known(scene.verdict, KEY_allocator))
        show_pins(view, &scene);
    show_neighbours(view, scene.verdict);
    show_held_over(view, &scene);
    if (scene.instant)
        show_growth(view, &scene);
    show_remedy(view, scene.verdict);
}

bool vt_write_oom(FILE *out, const json_t *process) {
    const json_t *failure = vt_judged_failure(process);
    if (failure)
        vt_show_oom(&(struct vt_view){.out = out, .options = VT_TEXT_DEFAULTS}, process, failure);
    return failure != NULL;
}
