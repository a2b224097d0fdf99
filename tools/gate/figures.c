#include "gate/figures.h"

#include "base/text.h"
#include "diagnose/leaks.h"
#include "report/allocators.h"
#include "report/ending.h"
#include "report/match.h"
#include "report/rows.h"

enum scope { EACH_GPU, HOST, WHOLE_RUN };

#define KIND VT_KIND_BIT

static const struct gate {
    const char *name;
    enum scope scope;
    unsigned kinds;
    const char *maximum; /* its key in an account's `max` */
    const char *field;   /* a site's share, where that is a plain field */
} gates[VT_GATES] = {
    {"allocated", EACH_GPU, KIND(VT_ALLOCATED), "allocated", KEY_at_max},
    {"footprint", EACH_GPU, VT_SUM_KINDS, "footprint", KEY_at_peak},
    {"context", EACH_GPU, KIND(VT_CONTEXT), "context", KEY_at_max},
    {"tensors", EACH_GPU, KIND(VT_TENSORS), "tensors", KEY_at_max},
    {"cpu_tensors", HOST, KIND(VT_TENSORS), "tensors", KEY_at_max},
    {"leaked", WHOLE_RUN, KIND(VT_ALLOCATED) | KIND(VT_MANAGED) | KIND(VT_PINNED), NULL, NULL},
    {"contexts", WHOLE_RUN, KIND(VT_CONTEXT), NULL, KEY_calls},
    {"managed", EACH_GPU, KIND(VT_MANAGED), "managed", KEY_at_max},
    {"pinned", HOST, KIND(VT_PINNED), "pinned", KEY_at_max},
    {"growth", WHOLE_RUN, ~0U, NULL, NULL},
};

const char *vt_gate_name(enum vt_gate gate) {
    return gates[gate].name;
}

const char *vt_gate_text(const char *name, double value) {
    return vt_equal(name, "contexts") ? vt_format("%.0f", value) : vt_size(value);
}

/* A damaged or invented report must not wrap around to a figure that passes. */
static int64_t sum(int64_t a, int64_t b) {
    int64_t result;
    return __builtin_add_overflow(a, b, &result) ? INT64_MAX : result;
}

static bool counts_in(const json_t *site, enum vt_gate gate) {
    return gates[gate].kinds & KIND(vt_kind_of(site));
}

static int64_t share_of(const json_t *site, enum vt_gate gate) {
    const char *field = gates[gate].field;
    if (!counts_in(site, gate))
        return 0;
    if (field)
        return vt_int(site, json_object_get(site, field) ? field : KEY_peak);
    return gate == VT_GATE_LEAKED ? vt_leaked(site) : vt_grown(site);
}

static const json_t *maxima(const json_t *process, const json_t *device) {
    return json_object_get(device ? device : json_object_get(process, KEY_host), KEY_max);
}

static const char *why_unknown(const json_t *process, const json_t *device, enum vt_gate gate) {
    if (vt_gate_measured(gate) && !vt_is(device, KEY_meter, "process"))
        return vt_format("is %s in %s, whose meter is \"%s\": NVML gave no figure for the process",
                         vt_is(device, KEY_meter, "device") ? "an estimate" : "unknown",
                         vt_process_name(process), vt_string(device, KEY_meter));
    if (!vt_known(maxima(process, device), gates[gate].maximum))
        return vt_format("is unknown in %s", vt_process_name(process));
    if (gate == VT_GATE_CONTEXT)
        VT_EACH(site, process, KEY_sites)
            if (vt_flag(site, KEY_estimate) && vt_is_on(site, device) && counts_in(site, gate))
                return vt_format("is an estimate in %s", vt_process_name(process));
    return NULL;
}

static void bound_by(struct vt_gate_figure *figure, int64_t at_most, const char *why) {
    if (at_most <= figure->at_most)
        return;
    figure->at_most = at_most;
    figure->bound = why;
}

/* The tensors in a pool that we cannot see into may fill all of it. */
static void bound_tensors(struct vt_gate_figure *figure, const json_t *process,
                          const json_t *device, int64_t value) {
    json_t *allocators = vt_allocators_of(device), *seen = json_object();
    for (size_t i = 0; i < json_array_size(allocators); i++)
        if (vt_known(json_array_get(allocators, i), KEY_peak))
            vt_set(seen, vt_or(vt_string(json_array_get(allocators, i), KEY_name), ""),
                   json_true());
    VT_EACH(site, process, KEY_sites) {
        const char *pool = vt_is_on(site, device) ? vt_pool_name(site) : NULL;
        if (pool && !vt_known(seen, pool))
            bound_by(figure, value = sum(value, vt_int(site, KEY_peak)),
                     vt_format("the blocks in %s's pool were not followed in %s",
                               vt_allocator_row(pool)->title, vt_process_name(process)));
    }
    json_decref(seen);
    json_decref(allocators);
}

static void consider(struct vt_gate_figure *figure, const json_t *process, const json_t *device,
                     enum vt_gate gate) {
    const json_t *max = maxima(process, device);
    int64_t value = vt_int(max, gates[gate].maximum);
    /* A process that only opened the GPU has no tensors there, though no allocator says so. */
    if (gate == VT_GATE_TENSORS && !value && !vt_int(max, KEY_allocated) &&
        !vt_int(max, KEY_managed))
        return;
    if (!figure->unknown)
        figure->unknown = why_unknown(process, device, gate);
    if (gate == VT_GATE_FOOTPRINT && vt_flag(device, KEY_peak_is_bound))
        bound_by(figure, vt_known(device, KEY_at_most) ? vt_int(device, KEY_at_most) : INT64_MAX,
                 vt_format("readings of NVML were missed in %s", vt_process_name(process)));
    if (gate == VT_GATE_TENSORS)
        bound_tensors(figure, process, device, value);
    if (figure->process && value <= figure->value)
        return;
    figure->value = value;
    figure->process = process;
    figure->device = device;
}

/* Managed memory is booked on the GPU that was current, but the limit is on the process. */
static void join_managed(struct vt_gate_figure *figure, const json_t *process) {
    int64_t maxima_together = 0, at_the_end = 0;
    VT_EACH(device, process, KEY_devices) {
        maxima_together = sum(maxima_together, vt_int(maxima(process, device), KEY_managed));
        at_the_end = sum(at_the_end, vt_int(json_object_get(device, KEY_current), KEY_managed));
    }
    bound_by(figure, maxima_together,
             vt_format("%s took it on several GPUs, whose peaks need not coincide",
                       vt_process_name(process)));
    if (at_the_end <= figure->value)
        return;
    figure->value = at_the_end;
    figure->process = process;
    figure->device = NULL;
}

/* A worker that ends by _exit has no `leaked`. But what it no longer held then, it did free. */
static bool knows_share(const json_t *process, const json_t *site, enum vt_gate gate) {
    if (gate == VT_GATE_LEAKED && !vt_known(site, KEY_leaked))
        return !vt_ending(process) &&
               (vt_is_pool(site) || (vt_known(site, KEY_current) && !vt_int(site, KEY_current)));
    return !gates[gate].field || vt_known(site, gates[gate].field);
}

static void add_up(struct vt_gate_figure *figure, const json_t *process, enum vt_gate gate) {
    bool known = gate != VT_GATE_GROWTH || vt_growth_is_known(process);
    VT_EACH(site, process, KEY_sites) {
        figure->value = sum(figure->value, share_of(site, gate));
        known &= !counts_in(site, gate) || knows_share(process, site, gate);
    }
    if (!known && !figure->unknown)
        figure->unknown = vt_format("is unknown in %s, which %s", vt_process_name(process),
                                    gate == VT_GATE_GROWTH ? "was not watched for it"
                                                           : vt_ending_in_full(process));
}

struct vt_gate_figure vt_gate_figure(const json_t *report, enum vt_gate gate) {
    struct vt_gate_figure figure = {.absent = true};
    VT_EACH(process, report, KEY_processes) {
        figure.absent &= !vt_length(process, KEY_devices) &&
                         !(gate == VT_GATE_GROWTH && vt_int(maxima(process, NULL), KEY_tensors));
        if (gates[gate].scope == HOST)
            consider(&figure, process, NULL, gate);
        else if (gates[gate].scope == WHOLE_RUN)
            add_up(&figure, process, gate);
        else
            VT_EACH(device, process, KEY_devices)
                consider(&figure, process, device, gate);
        if (gate == VT_GATE_MANAGED)
            join_managed(&figure, process);
    }
    if (figure.at_most <= figure.value) {
        figure.at_most = figure.value;
        figure.bound = NULL;
    }
    /* An allocator that reports nothing looks the same as a program with no tensors. */
    if (gates[gate].kinds == KIND(VT_TENSORS) && (figure.absent = !figure.value))
        figure.unknown = "is unknown: no tensor was followed (see VRAMTRACK_TENSORS)";
    else if (figure.absent)
        figure.unknown = "is unknown: no process used a GPU";
    return figure;
}

static void add_sites(json_t *sites, const json_t *process, const json_t *device,
                      enum vt_gate gate) {
    bool anywhere = gates[gate].scope == WHOLE_RUN || (gates[gate].scope == EACH_GPU && !device);
    VT_EACH(site, process, KEY_sites)
        if (share_of(site, gate) && (anywhere || vt_is_on(site, device)))
            vt_match_add(sites, process, site, share_of(site, gate));
}

void vt_gate_sites_raise(json_t *sites, json_t *other) {
    const char *id;
    json_t *entry;
    json_object_foreach(other, id, entry)
        if (vt_int(entry, KEY_value) > vt_int(json_object_get(sites, id), KEY_value))
            json_object_set(sites, id, entry);
}

static void raise_by(json_t *sites, const json_t *process, const json_t *device,
                     enum vt_gate gate) {
    json_t *own = json_object();
    add_sites(own, process, device, gate);
    vt_gate_sites_raise(sites, own);
    json_decref(own);
}

json_t *vt_gate_sites(const json_t *report, enum vt_gate gate, bool everywhere) {
    json_t *sites = json_object();
    if (gates[gate].scope != WHOLE_RUN && !everywhere) {
        struct vt_gate_figure figure = vt_gate_figure(report, gate);
        add_sites(sites, figure.process, figure.device, gate);
        return sites;
    }
    VT_EACH(process, report, KEY_processes) {
        if (gates[gate].scope == WHOLE_RUN)
            add_sites(sites, process, NULL, gate);
        else if (gates[gate].scope == HOST)
            raise_by(sites, process, NULL, gate);
        else
            VT_EACH(device, process, KEY_devices)
                raise_by(sites, process, device, gate);
    }
    return sites;
}
