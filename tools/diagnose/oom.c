#include "diagnose/oom.h"

#include "diagnose/oom_case.h"
#include "diagnose/rule.h"
#include "report/allocators.h"
#include "report/split.h"
#include "report/timeline.h"
#include "vramtrack/cuda_abi.h"

enum { PAGE = 2 << 20, NOT_PERMITTED = 800 };

const json_t *vt_judged_failure(const json_t *process) {
    VT_EACH(failure, process, KEY_failures)
        if (vt_known(failure, KEY_verdict))
            return failure;
    return NULL;
}

/* Rows know a failure by its address, which changes here. */
static json_t *edit_failure(json_t *process, size_t index) {
    vt_split_again(process);
    return vt_edit(process, KEY_failures, index);
}

/* Libraries find out what the machine has by trying: which handles can be shared, and which of
 * their images has a kernel. */
static bool is_probe(const json_t *process, const json_t *failure) {
    int64_t error = vt_int(failure, KEY_error);
    if (error == NOT_PERMITTED || error == CUDA_ERROR_NOT_SUPPORTED)
        return vt_is(failure, KEY_api, "cuMemCreate");
    return error == CUDA_ERROR_NOT_FOUND && vt_known(failure, KEY_owner) &&
           !vt_is(failure, KEY_owner, vt_string(process, KEY_program));
}

/* A pool of the program's own does not tell of its failures. But a request from the very call that
 * took its segments is its own. */
static bool is_for_segment_of(const struct vt_oom_case *c, const char *pool) {
    VT_EACH(site, vt_known(c->failure, KEY_for_pool) ? NULL : c->process, KEY_sites)
        if (vt_is(site, KEY_pool, pool) && vt_is(site, KEY_api, vt_string(c->failure, KEY_api)) &&
            vt_is(site, KEY_owner, vt_string(c->failure, KEY_owner)) &&
            vt_equal(vt_or(vt_string(site, KEY_entry), ""),
                     vt_or(vt_string(c->failure, KEY_entry), "")) &&
            vt_stored_headline(c->process, site) == vt_stored_headline(c->process, c->failure))
            return true;
    return false;
}

static const json_t *refuser_of(const struct vt_oom_case *c) {
    VT_EACH(pool, c->verdict, KEY_pools)
        if (vt_flag(pool, KEY_refused))
            return pool;
    VT_EACH(pool, c->verdict, KEY_pools)
        if (is_for_segment_of(c, vt_string(pool, KEY_name)))
            return pool;
    return NULL;
}

/* With a meter that sees only the whole GPU, what this process holds may be rated too high. The
 * excess then comes off the kinds that were estimated. */
static void divide(struct vt_oom_case *c, const json_t *figures) {
    double footprint = vt_real(figures, KEY_footprint), in_pools = 0;
    VT_EACH(pool, c->verdict, KEY_pools)
        in_pools += vt_real(pool, KEY_unused);
    double allocated = vt_real(figures, KEY_allocated);
    in_pools = VT_MIN(in_pools, VT_MAX(allocated - vt_real(figures, KEY_tensors), 0));
    double ours = VT_MIN(footprint, VT_MAX(c->total - c->free, 0));
    c->others = c->total - c->free - ours;
    c->in_use = VT_MIN(allocated - in_pools, ours);
    c->unused = VT_MIN(in_pools + vt_real(figures, KEY_pool_cache), ours - c->in_use);
    c->overhead = ours - c->in_use - c->unused;
}

static json_t *sizes_json(const struct vt_oom_case *c, const json_t *figures) {
    double context = VT_MIN(vt_real(figures, KEY_context), c->overhead);
    return json_pack("{sI sI sI sI sI sI}", KEY_in_use, (json_int_t)c->in_use, KEY_unused,
                     (json_int_t)c->unused, KEY_context, (json_int_t)context, KEY_overhead,
                     (json_int_t)(c->overhead - context), KEY_others, (json_int_t)c->others,
                     KEY_free, (json_int_t)c->free);
}

static const char *what_is_missing(const json_t *device, const json_t *verdict) {
    if (!vt_known(verdict, KEY_figures))
        return "The pools were not recorded at that instant, as by an earlier release.";
    if (vt_int(device, KEY_total) <= 0 || !vt_known(verdict, KEY_free))
        return "Neither the driver nor NVML said how much of the GPU was free.";
    return NULL;
}

static void judge(const json_t *process, const json_t *failure, json_t *verdict) {
    struct vt_oom_case c = {.process = process,
                            .device = vt_device_of(process, failure),
                            .failure = failure,
                            .verdict = verdict,
                            .sized = vt_int(verdict, KEY_bytes) > 0,
                            .request = vt_real(verdict, KEY_bytes)};
    const json_t *figures = json_object_get(verdict, KEY_figures);
    const char *missing = what_is_missing(c.device, verdict);
    vt_set(verdict, KEY_total,
           vt_json_known(vt_known(c.device, KEY_total), vt_int(c.device, KEY_total)));
    vt_set(verdict, KEY_sizes, json_null());
    vt_find_held_over(process, failure, verdict);
    if (missing) {
        (void)vt_give_cause(verdict, "unknown", missing, NULL);
        return;
    }
    c.total = VT_MIN(vt_real(c.device, KEY_total), 0x1p56);
    c.free = VT_MIN(vt_real(verdict, KEY_free), c.total);
    int64_t pages =
        (VT_MAX(vt_int(verdict, KEY_bytes), vt_int(verdict, KEY_segment_bytes)) + PAGE - 1) / PAGE;
    c.need = (double)pages * PAGE;
    c.refuser = refuser_of(&c);
    divide(&c, figures);
    vt_set(verdict, KEY_sizes, sizes_json(&c, figures));
    if (vt_cause_too_large(&c) || vt_cause_fragmented(&c) || vt_cause_limit(&c) ||
        vt_cause_cached(&c) || vt_cause_neighbours(&c) || vt_cause_full(&c))
        return;
    (void)vt_give_cause(verdict, "unknown",
                        "The GPU had room when it was asked, just after the failure. Either memory "
                        "was freed in between, or a cap that cannot be seen refused, such as that "
                        "of MPS or of a shared GPU's container.",
                        NULL);
}

/* The failure that ended the program, else the first that a pool refused, else the first. */
static json_t *failure_to_judge(json_t *process) {
    size_t chosen = 0;
    int most = 0;
    VT_EACH(failure, process, KEY_failures) {
        bool refusal = vt_allocator_name(failure) && vt_known(failure, KEY_device);
        int claim = vt_known(failure, KEY_verdict) ? 4
                    : vt_flag(failure, KEY_fatal)  ? 3
                    : refusal                      ? 2
                                                   : vt_flag(failure, KEY_first_oom);
        if (claim > most) {
            most = claim;
            chosen = failure_index;
        }
    }
    return most ? edit_failure(process, chosen) : NULL;
}

void vt_judge_failures(json_t *process) {
    VT_EACH(failure, process, KEY_failures)
        if (!vt_flag(failure, KEY_probe) && is_probe(process, failure))
            vt_set(edit_failure(process, failure_index), KEY_probe, json_true());
    if (vt_known(json_object_get(vt_judged_failure(process), KEY_verdict), KEY_cause))
        return;
    json_t *failure = failure_to_judge(process);
    if (!failure)
        return;
    if (!json_is_object(json_object_get(failure, KEY_verdict)))
        vt_set(failure, KEY_verdict,
               json_pack("{ss?}", KEY_instant,
                         vt_flag(failure, KEY_fatal)       ? KEY_last_oom
                         : vt_flag(failure, KEY_first_oom) ? KEY_oom
                                                           : NULL));
    json_t *verdict = json_object_get(failure, KEY_verdict);
    judge(process, failure, verdict);
    static const char *const spent[] = {KEY_figures, KEY_free, KEY_in_handler, KEY_pool_limit};
    for (size_t i = 0; i < VT_COUNT(spent); i++)
        json_object_del(verdict, spent[i]);
}

/* What a process held on a device at a time of the wall clock, by its timeline. */
static int64_t held_at(const json_t *process, const json_t *device, double wall_us) {
    const json_t *timeline = vt_timeline(process), *track = vt_track(process, device, "footprint");
    double time = wall_us - vt_real(timeline, KEY_start_us);
    if (time > vt_real(timeline, KEY_duration_us) && vt_flag(process, KEY_complete))
        return 0;
    int64_t bytes = 0;
    for (size_t i = 0; i < vt_length(track, KEY_time_us); i++)
        if ((double)vt_cell(track, KEY_time_us, i) <= time)
            bytes = vt_cell(track, KEY_high, i);
    return bytes;
}

static json_t *neighbours_of(const json_t *report, const json_t *process, const json_t *failure) {
    const json_t *verdict = json_object_get(failure, KEY_verdict);
    const char *id = vt_string(vt_device_of(process, failure), KEY_id);
    double time = vt_real(vt_timeline(process), KEY_start_us) + vt_real(verdict, KEY_time_us);
    int64_t others = vt_int(json_object_get(verdict, KEY_sizes), KEY_others);
    json_t *list = json_array();
    VT_EACH(other, report, KEY_processes) {
        VT_EACH(device, other, KEY_devices) {
            int64_t bytes =
                other != process && vt_is(device, KEY_id, id) ? held_at(other, device, time) : 0;
            if (bytes > 0)
                json_array_append_new(list, json_pack("{sO? sO? sO? sI}", KEY_program,
                                                      json_object_get(other, KEY_program), KEY_pid,
                                                      json_object_get(other, KEY_pid), KEY_rank,
                                                      json_object_get(other, KEY_rank), KEY_bytes,
                                                      (json_int_t)VT_MIN(bytes, others)));
        }
    }
    return list;
}

void vt_name_neighbours(json_t *report) {
    VT_EACH(process, report, KEY_processes) {
        VT_EACH(failure, process, KEY_failures) {
            if (vt_figure(json_object_get(failure, KEY_verdict), KEY_sizes, KEY_others) <= 0)
                continue;
            json_t *list = neighbours_of(report, process, failure);
            if (json_array_size(list))
                json_object_set(json_object_get(edit_failure(process, failure_index), KEY_verdict),
                                KEY_neighbours, list);
            json_decref(list);
        }
    }
}
