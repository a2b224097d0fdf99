/* Many processes at a glance: those that are alike share a row, so that the others stand out. */
#include "base/text.h"
#include "report/compare.h"
#include "report/ending.h"
#include "report/runs.h"
#include "view/parts.h"

enum { ROWS = 6, IDLE_ROWS = 3 };

/* Peaks within this factor of a row's least are alike. */
#define ALIKE 1.1

struct peer {
    json_t *process;
    const char *shape; /* what must be equal within a row */
    double peak;       /* summed over its GPUs */
    bool bound;        /* the peak may have been higher */
    int64_t contexts, idle;
};

struct fold {
    const struct peer *peers; /* by peak */
    size_t count;
};

static bool is_idle(const json_t *site) {
    return json_is_false(json_object_get(site, KEY_used));
}

static struct peer peer_of(json_t *process) {
    struct peer peer = {.process = process};
    VT_EACH(device, process, KEY_devices) {
        peer.peak += vt_figure(device, KEY_peak, KEY_footprint);
        peer.bound |= vt_flag(device, KEY_peak_is_bound);
    }
    VT_EACH(site, process, KEY_sites) {
        if (!vt_is(site, KEY_kind, "context"))
            continue;
        peer.contexts += vt_int(site, KEY_calls);
        peer.idle += is_idle(site) ? vt_int(site, KEY_calls) : 0;
    }
    peer.shape =
        vt_format("%s\n%d %lld %lld %s", vt_string(process, KEY_program), peer.bound,
                  (long long)peer.contexts, (long long)peer.idle, vt_or(vt_ending(process), ""));
    return peer;
}

static int by_shape(const void *left, const void *right) {
    const struct peer *a = left, *b = right;
    int order = strcmp(a->shape, b->shape);
    return order ? order : (a->peak > b->peak) - (a->peak < b->peak);
}

static double most(const struct fold *fold) {
    return fold->peers[fold->count - 1].peak;
}

static int by_most(const void *left, const void *right) {
    const struct fold *a = left, *b = right;
    return most(a) != most(b) ? (most(a) < most(b)) - (most(a) > most(b))
                              : (a->peers > b->peers) - (a->peers < b->peers);
}

static const char *ranks_of(const struct fold *fold) {
    int64_t *ranks = vt_keep(fold->count * sizeof *ranks);
    size_t count = 0;
    for (size_t i = 0; i < fold->count; i++)
        if (vt_known(fold->peers[i].process, KEY_rank))
            ranks[count++] = vt_int(fold->peers[i].process, KEY_rank);
    vt_sort_numbers(ranks, count);
    if (!count)
        return vt_format("pid %lld%s", (long long)vt_int(fold->peers->process, KEY_pid),
                         fold->count > 1 ? ", ..." : "");
    return vt_format("rank%s %s", ranks[0] == ranks[count - 1] ? "" : "s", vt_ranges(ranks, count));
}

static const char *ending_of(const json_t *process) {
    if (vt_flag(process, KEY_running))
        return "running";
    if (!vt_ending(process))
        return "";
    if (vt_known(process, KEY_signal))
        return vt_format("signal %lld", (long long)vt_int(process, KEY_signal));
    return vt_known(process, KEY_exit_status)
               ? vt_format("status %lld", (long long)vt_int(process, KEY_exit_status))
               : "no normal end";
}

static void add_row(struct vt_table *table, const struct fold *fold) {
    const struct peer *first = fold->peers;
    VT_ROW(table, vt_format("%zu", fold->count),
           vt_shorten(vt_string(first->process, KEY_program), 20),
           vt_format("%s%s", first->bound ? ">" : "", vt_size(first->peak)),
           vt_format("%s%s", first->bound ? ">" : "", vt_size(most(fold))),
           vt_format("%lld%s", (long long)first->contexts,
                     first->idle ? vt_format(" (%lld idle)", (long long)first->idle) : ""),
           ranks_of(fold), ending_of(first->process));
}

/* The site in which `odd` exceeds `usual` the most. */
static const char *largest_excess(const struct peer *usual, const struct peer *odd) {
    json_t *old = json_pack("{s[O]}", KEY_processes, usual->process);
    json_t *new = json_pack("{s[O]}", KEY_processes, odd->process), *diff = vt_compare(old, new);
    const char *text = NULL;
    VT_EACH(site, diff, KEY_sites)
        if (!text && vt_int(site, KEY_change) > 0 && vt_flag(site, KEY_in_footprint))
            text = vt_format(
                "; %s at %s%s", vt_signed_size(vt_real(site, KEY_change)),
                vt_string(site, KEY_where),
                vt_known(site, KEY_line) ? vt_format(" (%s)", vt_string(site, KEY_line)) : "");
    json_decref(old);
    json_decref(new);
    json_decref(diff);
    return vt_or(text, "");
}

/* Among ranks, which are meant to be equal: the highest row, if most of them are well below it. */
static void show_outlier(const struct vt_view *view, const struct fold *folds, size_t count,
                         size_t peers) {
    const struct fold *usual = folds;
    for (size_t i = 1; i < count; i++)
        usual = folds[i].count > usual->count ? &folds[i] : usual;
    const struct peer *odd = &folds->peers[folds->count - 1],
                      *typical = &usual->peers[usual->count / 2];
    if (usual->count * 2 <= peers || odd->peak <= most(usual) * ALIKE ||
        !vt_known(odd->process, KEY_rank) ||
        vt_int(odd->process, KEY_rank) == vt_int(typical->process, KEY_rank))
        return;
    fputc('\n', view->out);
    vt_styled_paragraph(view->out, VT_YELLOW,
                        vt_format("Outlier: rank %lld peaks %s above the usual %s%s.",
                                  (long long)vt_int(odd->process, KEY_rank),
                                  vt_size(odd->peak - typical->peak), vt_size(typical->peak),
                                  largest_excess(typical, odd)));
}

bool vt_show_processes(const struct vt_view *view) {
    size_t room = vt_length(view->report, KEY_processes), count = 0, rows = 0;
    struct peer *peers = vt_keep(room * sizeof *peers);
    struct fold *folds = vt_keep(room * sizeof *folds);
    double sum = 0;
    bool bound = false;
    VT_EACH(process, view->report, KEY_processes) {
        peers[count] = peer_of(process);
        sum += peers[count].peak;
        bound |= peers[count].bound;
        count += peers[count].peak > 0 || peers[count].contexts;
    }
    if (count < 2)
        return false;
    qsort(peers, count, sizeof *peers, by_shape);
    for (const struct peer *peer = peers; peer < peers + count; peer++) {
        const struct peer *first = rows ? folds[rows - 1].peers : NULL;
        if (!first || !vt_equal(first->shape, peer->shape) || peer->peak > first->peak * ALIKE)
            folds[rows++].peers = peer;
        folds[rows - 1].count++;
    }
    qsort(folds, rows, sizeof *folds, by_most);

    vt_paragraph(view->out, vt_format("vramtrack: %zu processes, sum of peaks %s%s", count,
                                      bound ? "at least " : "", vt_size(sum)));
    struct vt_table table = {.alignment = "rlrrlll"};
    VT_ROW(&table, "count", "program", "min peak", "max peak", "contexts", "which");
    vt_table_style(&table, -1, VT_DIM);
    size_t shown = VT_MIN(rows, view->options.top ? view->top : ROWS), rest = count;
    for (size_t i = 0; i < shown; rest -= folds[i++].count)
        add_row(&table, &folds[i]);
    if (rest)
        VT_ROW(&table, vt_format("%zu", rest), "more (--top N)");
    fputc('\n', view->out);
    vt_table_print(view->out, &table);
    show_outlier(view, folds, rows, count);
    fputc('\n', view->out);
    return true;
}

void vt_show_idle_contexts(const struct vt_view *view) {
    json_t *places = json_object(), *entry;
    VT_EACH(process, view->report, KEY_processes) {
        VT_EACH(site, process, KEY_sites) {
            if (!is_idle(site) || !vt_is_selected(view, site))
                continue;
            const char *place = vt_place_text(process, site);
            if (!(entry = json_object_get(places, place)))
                vt_set(places, place,
                       entry = json_pack("{sO}", KEY_device, json_object_get(site, KEY_device)));
            if (vt_int(entry, KEY_device) != vt_int(site, KEY_device))
                vt_set(entry, KEY_several, json_true());
            if (!vt_known(site, KEY_peak))
                vt_set(entry, KEY_unknown, json_true());
            vt_set(entry, KEY_count,
                   json_integer(vt_int(entry, KEY_count) + vt_int(site, KEY_calls)));
            vt_set(entry, KEY_bytes,
                   json_integer(vt_int(entry, KEY_bytes) + vt_int(site, KEY_peak)));
        }
    }
    const char *place;
    size_t shown = 0;
    json_object_foreach(places, place, entry) {
        int64_t count = vt_int(entry, KEY_count);
        if (shown++ == (view->options.top ? view->top : IDLE_ROWS)) {
            fprintf(view->out, "More places made such contexts (--top N).\n");
            break;
        }
        vt_paragraph(
            view->out,
            vt_format("Nothing was allocated or launched in %lld context%s on %s%s, made at %s.",
                      (long long)count, vt_plural(count),
                      vt_flag(entry, KEY_several)
                          ? "several GPUs"
                          : vt_format("GPU %lld", (long long)vt_int(entry, KEY_device)),
                      vt_flag(entry, KEY_unknown)
                          ? ""
                          : vt_format(" (%s)", vt_size(vt_real(entry, KEY_bytes))),
                      place));
    }
    json_decref(places);
}

void vt_show_gaps(const struct vt_view *view) {
    const char *missing = vt_missing_ranks(view->report);
    size_t bad = vt_length(view->report, KEY_unreadable);
    if (missing)
        vt_paragraph(view->out, vt_format("This is not the whole job: %s.", missing));
    if (vt_lost_processes(view->report))
        vt_paragraph(view->out,
                     vt_format("This is not the whole run: %s.", vt_lost_processes(view->report)));
    if (vt_unfinished_runs(view->report))
        vt_paragraph(view->out,
                     vt_format("This is not the whole job: %s.", vt_unfinished_runs(view->report)));
    if (vt_mixed_runs(view->report))
        vt_paragraph(view->out,
                     vt_format("This is more than one job: %s.", vt_mixed_runs(view->report)));
    if (bad)
        vt_paragraph(view->out, vt_format("This is not the whole run: %s%s could not be read.",
                                          json_string_value(json_array_get(
                                              json_object_get(view->report, KEY_unreadable), 0)),
                                          bad > 1 ? vt_format(" and %zu more", bad - 1) : ""));
}
