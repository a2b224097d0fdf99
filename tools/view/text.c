/* Lays out the text report: the answer first, and all of it on one screen. */
#include "view/text.h"

#include <utlist.h>

#include "base/text.h"
#include "report/account.h"
#include "report/ending.h"
#include "report/runs.h"
#include "view/leaks.h"

enum { SCREEN_ROWS = 10, GPUS_IN_FULL = 2, GPUS_IN_BRIEF = 15 };

static const char *who(const struct vt_group *group) {
    const json_t *first = group->members->process;
    const char *program = vt_shorten(vt_string(first, KEY_program), 40);
    if (group->count == 1)
        return vt_process_name(first);
    bool alike = true;
    const struct vt_member *member;
    DL_FOREACH(group->members, member)
        alike &= vt_is(member->process, KEY_program, vt_string(first, KEY_program));
    return vt_format("%d processes (%s%s)", group->count, program, alike ? "" : " and others");
}

/* Ordinals belong to processes: where two GPUs of a report have the same, the id tells them apart.
 */
static const char *gpu_name(const struct vt_group *groups, const struct vt_group *group) {
    const json_t *device = group->members->device;
    const char *id = "";
    const struct vt_group *other;
    DL_FOREACH(groups, other)
        if (other != group &&
            vt_int(other->members->device, KEY_ordinal) == vt_int(device, KEY_ordinal))
            id = vt_format(" (id %s)", vt_shorten(vt_or(vt_string(device, KEY_id), "unknown"), 11));
    return vt_format("GPU %lld%s%s%s", (long long)vt_int(device, KEY_ordinal), id,
                     vt_known(device, KEY_name) ? ", " : "",
                     vt_or(vt_string(device, KEY_name), ""));
}

static const char *weakest_meter(const struct vt_group *group) {
    const char *meter = "process";
    const struct vt_member *member;
    DL_FOREACH(group->members, member)
        if (!vt_is(member->device, KEY_meter, "process") && !vt_equal(meter, "none"))
            meter = vt_string(member->device, KEY_meter);
    return meter;
}

static const char *whole_mib(double bytes) {
    return bytes < 10 * VT_MIB ? vt_size(bytes) : vt_format("%.0f MiB", bytes / VT_MIB);
}

static const char *answer(const struct vt_group *group) {
    const char *size = whole_mib(vt_group_figure(group, KEY_peak, KEY_footprint));
    double most = vt_peak_at_most(group);
    if (vt_peak_is_bound(group))
        size = vt_format("at least %s%s", size,
                         isnan(most) ? "" : vt_format(" and at most %s", whole_mib(most)));
    const char *how = "of known kinds";
    if (vt_equal(weakest_meter(group), "process"))
        how = group->count == 1 ? "as nvidia-smi counts this process"
                                : "as nvidia-smi counts each process";
    return vt_format("%s %s, %s", group->count == 1 ? "peak" : "sum of peaks", size, how);
}

static void show_meter(const struct vt_view *view, const struct vt_group *group) {
    const char *meter = weakest_meter(group);
    if (vt_equal(meter, "device"))
        vt_paragraph(
            view->out,
            "Meter: device. NVML has no figure for the process here, so measured sizes are "
            "estimates (~) from the whole GPU's use, which other processes can disturb.");
    else if (!vt_equal(meter, "process"))
        vt_paragraph(view->out, "Meter: none. Only what the program asked for is known.");
    else {
        struct vt_rows rows = vt_rows(group, VT_SUM_KINDS, KEY_at_peak, VT_BY_KIND);
        bool estimate = false;
        for (size_t i = 0; i < rows.count; i++)
            estimate |= rows.rows[i]->estimate;
        if (estimate)
            vt_paragraph(view->out, "~ marks an estimate: it was not measured on its own.");
    }
}

static double cumulative_tensors(const struct vt_group *group) {
    return vt_rows(group, VT_KIND_BIT(VT_TENSORS), KEY_total, VT_BY_KIND).bytes;
}

static void show_inside(const struct vt_view *view, const struct vt_group *group) {
    if (view->options.by != VT_BY_CATEGORY || !vt_show_categories(view, group))
        vt_show_tensors(view, group, VT_AT_PEAK);
    vt_show_phases(view, group);
    fputc('\n', view->out);
    if (view->options.by != VT_BY_CATEGORY)
        vt_show_categories(view, group);
}

/* Where a pool is most of the footprint, the tensors get the rows that the footprint can spare. */
static void show_peak(struct vt_view view, const struct vt_group *group) {
    size_t room = view.top;
    bool shared = !view.options.top && vt_group_figure(group, KEY_max, KEY_tensors) > 0;
    if (shared) {
        struct vt_rows rows = vt_rows(group, VT_SUM_KINDS, KEY_at_peak, VT_BY_SITE);
        view.top = VT_MAX(room / 2, 3);
        while (view.top > 2 &&
               (view.top > rows.count || rows.rows[view.top - 1]->bytes < rows.bytes / 100))
            view.top--;
    }
    vt_show_account(&view, group, vt_equal(weakest_meter(group), "process"));
    bool known = vt_group_knows(group, KEY_peak, KEY_unexplained);
    size_t used = vt_show_sum(&view, group, VT_AT_PEAK,
                              known ? vt_group_figure(group, KEY_peak, KEY_unexplained) : NAN);
    if (shared)
        view.top = VT_MAX(room + 1, used + 3) - used;
    show_inside(&view, group);
}

static void show_gpu(struct vt_view view, const struct vt_group *groups,
                     const struct vt_group *group) {
    vt_paragraph(view.out, vt_format("vramtrack: %s, %s", who(group), gpu_name(groups, group)));
    if (view.options.leaks) {
        vt_show_leaks(&view, group);
        return;
    }
    if (view.options.moment) {
        vt_show_moment(&view, group);
        return;
    }
    vt_styled_paragraph(view.out, VT_BOLD, answer(group));
    vt_show_growth(&view, group);
    show_peak(view, group);
    vt_show_unseen_pools(&view, group);
    vt_show_end(&view, group);
    vt_show_kinds_beside(&view, group);
    show_meter(&view, group);
}

static bool holds_anything(const struct vt_group *group) {
    const struct vt_member *member;
    DL_FOREACH(group->members, member)
        VT_EACH(site, member->process, KEY_sites)
            if (vt_is_on(site, member->device))
                return true;
    return false;
}

/* With many GPUs, the one with the largest peak is shown in full, and the others get a line. */
static int show_gpus(struct vt_view view) {
    struct vt_group *groups = NULL, *group, *next, *largest = NULL;
    int count = 0, busy = 0, shown = 0;
    DL_FOREACH_SAFE(vt_gpu_groups(view.report, view.options.device), group, next) {
        if (!holds_anything(group))
            continue;
        DL_APPEND(groups, group);
        count++;
        busy += vt_group_figure(group, KEY_max, KEY_allocated) +
                    vt_group_figure(group, KEY_max, KEY_managed) >
                0;
        if (!largest || vt_group_figure(group, KEY_peak, KEY_footprint) >
                            vt_group_figure(largest, KEY_peak, KEY_footprint))
            largest = group;
    }
    bool several = vt_length(view.report, KEY_processes) > 1;
    /* Frameworks open every GPU, and then work on one. */
    bool one_works = busy == 1 && vt_group_figure(largest, KEY_max, KEY_allocated) > 0;
    bool all = count <= (several || one_works ? 1 : GPUS_IN_FULL) || view.options.top ||
               view.options.leaks || view.options.stacks || view.options.moment;
    if (!view.options.top && count > 1 && !view.options.leaks && (several || !one_works))
        view.top = VT_MAX(view.top / 2, 3);
    DL_FOREACH(groups, group) {
        if (!all && group != largest)
            continue;
        if (shown++)
            fputc('\n', view.out);
        show_gpu(view, groups, group);
    }
    if (all)
        return count;
    if (several) { /* the table of processes has their peaks */
        fprintf(view.out, "That is the fullest of %d GPUs (--device N shows one, --top N all).\n",
                count);
        return count;
    }
    fputs("\nOther GPUs (--device N shows one, --top N all):\n", view.out);
    struct vt_table table = {.alignment = "lll"};
    DL_FOREACH(groups, group)
        if (group != largest && shown++ <= GPUS_IN_BRIEF) {
            const char *text = answer(group);
            VT_ROW(&table, gpu_name(groups, group),
                   vt_format("%.*s", (int)strcspn(text, ","), text), who(group));
        }
    if (count > GPUS_IN_BRIEF + 1)
        VT_ROW(&table, vt_format("and %d more", count - GPUS_IN_BRIEF - 1));
    vt_table_print(view.out, &table);
    return count;
}

/* A process that had no normal end has not told its own. */
static const char *peak_rss(const struct vt_group *host) {
    int known = 0;
    const struct vt_member *member;
    DL_FOREACH(host->members, member)
        known +=
            vt_known(json_object_get(json_object_get(member->process, KEY_host), KEY_max), KEY_rss);
    if (!known)
        return "unknown";
    return vt_format("%s%s", known < host->count ? "at least " : "",
                     vt_size(vt_group_figure(host, KEY_max, KEY_rss)));
}

static void show_host(const struct vt_view *view, int gpus) {
    const struct vt_group *host = vt_host_group(view->report);
    double tensors = vt_group_figure(host, KEY_max, KEY_tensors);
    bool in_full = view->options.leaks || view->options.moment;
    bool has_rows = view->options.moment ? vt_rows(host, ~0U, KEY_at_time, VT_BY_KIND).count
                                         : in_full && holds_anything(host);
    if (tensors > 0 || has_rows) {
        if (gpus)
            fputc('\n', view->out);
        vt_paragraph(view->out, vt_format("vramtrack: %s, CPU", who(host)));
    } else if (!gpus) {
        vt_paragraph(view->out, vt_format("vramtrack: %s took no GPU memory", who(host)));
    }
    if (in_full) {
        if (tensors > 0 || has_rows)
            (view->options.leaks ? vt_show_leaks : vt_show_moment)(view, host);
        return;
    }
    if (tensors > 0) {
        vt_paragraph(view->out,
                     vt_format("tensors: %s %s (%s cumulative); peak RSS %s",
                               host->count == 1 ? "peak" : "sum of peaks", vt_size(tensors),
                               vt_size(cumulative_tensors(host)), peak_rss(host)));
        show_inside(view, host);
    }
    vt_show_kinds_beside(view, host);
    vt_show_growth(view, host);
    vt_show_leaked(view, host);
}

static void explain_missing_trait(const struct vt_view *view) {
    enum vt_by by = view->options.by;
    bool found = by <= VT_BY_KIND;
    VT_EACH(process, view->report, KEY_processes)
        VT_EACH(site, process, KEY_sites)
            found = found || vt_trait_of(site, by);
    if (!found)
        vt_paragraph(view->out,
                     vt_format("No site of this run has %s %s, so the rows are by site.",
                               strchr("ao", *vt_by_name(by)) ? "an" : "a", vt_by_name(by)));
}

void vt_write_text(FILE *out, const json_t *report, struct vt_text_options options) {
    if (!vt_length(report, KEY_processes)) {
        fprintf(out, "vramtrack: %s\n",
                vt_printable(vt_or(vt_lost_processes(report), "no process used CUDA")));
        return;
    }
    struct vt_view view = {out, report, options, options.top ? (size_t)options.top : SCREEN_ROWS};
    if (options.leaks && !options.top)
        view.top = SIZE_MAX - 1;
    bool summary = !options.leaks && !options.moment;
    bool fatal = summary && vt_show_fatal_failure(&view);
    bool several = summary && options.device < 0 && vt_show_processes(&view);
    if ((fatal || several) && !options.top)
        view.top /= 2;
    int gpus = show_gpus(view);
    if (options.device < 0 || !gpus)
        show_host(&view, gpus);
    if (summary) {
        vt_show_idle_contexts(&view);
        vt_show_failures(&view);
    }
    explain_missing_trait(&view);
    vt_show_gaps(&view);
    vt_show_suppressed(&view);
    vt_show_sentences(&view, KEY_notes);
    if (summary)
        vt_show_sentences(&view, KEY_advice);
}
