#include "diagnose/workers.h"

#include <math.h>
#include <utlist.h>

#include "base/text.h"
#include "diagnose/leaks.h"
#include "diagnose/rule.h"
#include "report/rows.h"
#include "report/timeline.h"

enum { LISTED_PIDS = 8, LEAST_COPY = 64 << 20 };

static json_int_t index_of(const json_t *process, const json_t *wanted) {
    VT_EACH(site, process, KEY_sites)
        if (site == wanted)
            return (json_int_t)site_index;
    return -1;
}

/* A pool's tensors name its lines, so they stand in for it. */
static double held_by_orphan(const json_t *process, const json_t *site, const void *unused) {
    (void)unused;
    enum vt_kind kind = vt_kind_of(site);
    bool counts = kind == VT_TENSORS || (vt_kind_in_sum(kind) && !vt_is_pool(site));
    return vt_is_orphan(process) && counts ? vt_real(site, KEY_current) : 0;
}

static void find_orphans(const json_t *report, const struct vt_group *groups) {
    const char *pids = NULL;
    double held = 0;
    int count = 0;
    VT_EACH(process, report, KEY_processes) {
        double own = 0;
        VT_EACH(device, process, KEY_devices)
            own += vt_figure(device, KEY_current, KEY_footprint);
        if (!vt_is_orphan(process) || own <= 0)
            continue;
        held += own;
        if (++count <= LISTED_PIDS + 1)
            pids = vt_format("%s%s%s", vt_or(pids, ""), pids ? ", " : "",
                             count > LISTED_PIDS
                                 ? "..."
                                 : vt_format("%lld", (long long)vt_int(process, KEY_pid)));
    }
    const struct vt_row *most = NULL;
    for (const struct vt_group *group = groups; count && group; group = group->next) {
        struct vt_rows rows = vt_measured_rows(group, held_by_orphan, NULL, VT_BY_SITE);
        if (rows.count && (!most || rows.rows[0]->bytes > most->bytes))
            most = rows.rows[0];
    }
    if (!most)
        return;
    vt_add_advice(
        (json_t *)most->process, "orphan_workers", vt_device_of(most->process, most->site),
        index_of(most->process, most->site), held,
        vt_format(
            "%d process%s outlived the program and still held %.0f MiB (pid%s %s), %s of it from "
            "%s. End %s to get that back, and have the parent stop and wait for its workers.",
            count, count == 1 ? "" : "es", held / VT_MIB, vt_plural(count), pids,
            vt_size(most->bytes), vt_place_text(most->process, most->site),
            count == 1 ? "it" : "them"));
}

/* Weights are allocated once and kept. Where an allocator says what its tensors are for, only its
 * parameters count. */
static double weights_of(const json_t *process, const json_t *site, const void *unused) {
    (void)process, (void)unused;
    enum vt_kind kind = vt_kind_of(site);
    if (vt_known(site, KEY_category))
        return vt_is(site, KEY_category, "parameters") ? vt_real(site, KEY_at_peak) : 0;
    bool kept = vt_int(site, KEY_total) == vt_int(site, KEY_at_peak) && !vt_grown(site);
    bool counts = kind == VT_TENSORS || (kind == VT_ALLOCATED && !vt_is_pool(site));
    return kept && counts ? vt_real(site, KEY_at_peak) : 0;
}

struct worker {
    const struct vt_member *member;
    double bytes, start, end;
    struct vt_row *largest;
    const char *key; /* of that row */
};

static struct worker worker_of(const struct vt_member *member) {
    struct vt_member alone = {.process = member->process, .device = member->device};
    struct vt_rows rows = vt_measured_rows(&(struct vt_group){.members = &alone, .count = 1},
                                           weights_of, NULL, VT_BY_SITE);
    const json_t *timeline = vt_timeline(member->process);
    struct worker worker = {member,   rows.bytes, vt_real(timeline, KEY_start_us),
                            INFINITY, NULL,       NULL};
    if (!vt_flag(member->process, KEY_running))
        worker.end = worker.start + vt_real(timeline, KEY_duration_us);
    if (rows.count && timeline) {
        worker.largest = rows.rows[0];
        worker.key = vt_row_key(member->process, worker.largest->site, VT_BY_SITE);
    }
    return worker;
}

/* Returns how many workers had the same weights as this one when it ended. */
static int copies_of(const struct worker *one, const struct worker *workers, int count) {
    int copies = 0;
    for (const struct worker *other = workers; other < workers + count; other++)
        copies += other->bytes == one->bytes && other->start <= one->end &&
                  other->end >= one->end && vt_equal(other->key, one->key);
    return copies;
}

/* The ranks of a job hold their copies or shards by design, so they are left out. The contents of
 * memory are never seen, so the text cannot be sure that equal sizes are equal weights. */
static void find_copies(const struct vt_group *group) {
    struct worker *workers = vt_keep((size_t)group->count * sizeof *workers);
    const struct worker *most = NULL;
    const struct vt_member *member;
    int count = 0, copies = 1;
    DL_FOREACH(group->members, member)
        if (vt_int(member->process, KEY_world_size) < 2 && !vt_known(member->process, KEY_rank))
            workers[count++] = worker_of(member);
    for (const struct worker *worker = workers; worker < workers + count; worker++) {
        double footprint = vt_figure(worker->member->device, KEY_peak, KEY_footprint);
        if (!worker->largest || worker->bytes < LEAST_COPY || worker->bytes < footprint / 4)
            continue;
        int found = copies_of(worker, workers, count);
        if ((found - 1) * worker->bytes > (most ? (copies - 1) * most->bytes : 0)) {
            most = worker;
            copies = found;
        }
    }
    if (!most)
        return;
    const struct vt_row *row = most->largest;
    double spare = (copies - 1) * most->bytes;
    vt_add_advice(
        (json_t *)row->process, "same_weights", most->member->device,
        index_of(row->process, row->site), spare,
        vt_format("%d processes on one GPU each load %s, %sat %s. If those are the same weights, "
                  "load them once and share them (%s), to save %s.",
                  copies, vt_size(most->bytes), row->bytes < most->bytes ? "the most " : "",
                  vt_place_text(row->process, row->site),
                  vt_is(row->site, KEY_allocator, "torch")
                      ? "one process with threads, or torch.multiprocessing"
                      : "one process with threads, or CUDA IPC",
                  vt_size(spare)));
}

static bool was_said(const json_t *report, const char *rule) {
    VT_EACH(process, report, KEY_processes)
        VT_EACH(advice, process, KEY_advice)
            if (vt_is(advice, KEY_rule, rule))
                return true;
    return false;
}

void vt_diagnose_workers(json_t *report) {
    const struct vt_group *groups = vt_gpu_groups(report, -1);
    if (!was_said(report, "orphan_workers"))
        find_orphans(report, groups);
    if (was_said(report, "same_weights"))
        return;
    for (const struct vt_group *group = groups; group; group = group->next)
        if (group->count > 1)
            find_copies(group);
}
