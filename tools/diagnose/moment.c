#include "diagnose/moment.h"

#include "diagnose/rule.h"
#include "diagnose/times.h"

/* Returns the bytes at a moment, from pairs of a moment's index and the bytes from then on. */
static int64_t bytes_at(const json_t *entry, int64_t moment) {
    const json_t *changes = json_object_get(entry, KEY_changes);
    int64_t bytes = 0;
    for (size_t i = 0; i + 1 < json_array_size(changes); i += 2)
        if (json_integer_value(json_array_get(changes, i)) <= moment)
            bytes = json_integer_value(json_array_get(changes, i + 1));
    return bytes;
}

/* Sums wrap around for a damaged report, and stay exact for any other. */
static void add_to(json_t *object, const char *key, int64_t bytes, int sign) {
    uint64_t sum = (uint64_t)vt_int(object, key) + (uint64_t)bytes * (uint64_t)sign;
    vt_set(object, key, json_integer((json_int_t)sum));
}

static json_t *figures_for(const json_t *process, const json_t *item) {
    const json_t *holder = vt_known(item, KEY_device) ? vt_device_of(process, item)
                                                      : json_object_get(process, KEY_host);
    return json_object_get(holder, KEY_at_time);
}

/* Returns the site that stands for the small sites of one kind on one device. */
static json_t *small_sites(json_t *process, const json_t *rest) {
    VT_EACH(site, process, KEY_sites)
        if (vt_flag(site, KEY_summed) && vt_is(site, KEY_kind, vt_string(rest, KEY_kind)) &&
            json_equal(json_object_get(site, KEY_device), json_object_get(rest, KEY_device)))
            return site;
    json_t *site = json_pack(
        "{sO? ss ss ss sb s[] si si si si si si si}", KEY_device, json_object_get(rest, KEY_device),
        KEY_kind, vt_or(vt_string(rest, KEY_kind), "?"), KEY_owner, "several", KEY_label,
        "small sites", KEY_summed, true, KEY_stack, KEY_calls, 0, KEY_current, 0, KEY_peak, 0,
        KEY_at_peak, 0, KEY_total, 0, KEY_leaked, 0, KEY_at_time, 0);
    vt_append(process, KEY_sites, site);
    return site;
}

static void add_moment(json_t *process, int64_t moment, int sign) {
    const json_t *history = json_object_get(process, KEY_history);
    VT_EACH(entry, history, KEY_sites) {
        json_t *site =
            json_array_get(json_object_get(process, KEY_sites), (size_t)vt_int(entry, KEY_site));
        add_to(site, KEY_at_time, bytes_at(entry, moment), sign);
    }
    VT_EACH(rest, history, KEY_rest) {
        if (vt_is(rest, KEY_kind, "unexplained"))
            add_to(figures_for(process, rest), KEY_unexplained, bytes_at(rest, moment), sign);
        else if (bytes_at(rest, moment))
            add_to(small_sites(process, rest), KEY_at_time, bytes_at(rest, moment), sign);
    }
}

static void add_instant(json_t *process, struct vt_when when, int sign) {
    if (!when.field) {
        add_moment(process, when.moment, sign);
        return;
    }
    VT_EACH(site, process, KEY_sites)
        add_to(site, KEY_at_time, vt_int(site, when.field), sign);
    VT_EACH(device, process, KEY_devices)
        add_to(json_object_get(device, KEY_at_time), KEY_unexplained,
               vt_int(json_object_get(device, when.figures), KEY_unexplained), sign);
}

/* An exact instant has every site, and a moment only the larger ones. A difference between the two
 * would give each small site a gain that it does not have, so those go into their sum. */
static void sum_small_sites(json_t *process) {
    const json_t *history = json_object_get(process, KEY_history);
    size_t count = vt_length(process, KEY_sites);
    bool *listed = vt_keep(count + 1);
    VT_EACH(entry, history, KEY_sites)
        listed[VT_MIN((size_t)vt_int(entry, KEY_site), count)] = true;
    VT_EACH(site, process, KEY_sites) {
        if (site_index >= count || listed[site_index] || vt_flag(site, KEY_summed) ||
            !vt_int(site, KEY_at_time))
            continue;
        add_to(small_sites(process, site), KEY_at_time, vt_int(site, KEY_at_time), 1);
        vt_set(site, KEY_at_time, json_integer(0));
    }
}

static void begin(json_t *process) {
    for (size_t i = 0; i < vt_length(process, KEY_sites); i++)
        vt_set(vt_edit(process, KEY_sites, i), KEY_at_time, json_integer(0));
    for (size_t i = 0; i < vt_length(process, KEY_devices); i++)
        vt_set(vt_edit(process, KEY_devices, i), KEY_at_time, json_pack("{si}", KEY_footprint, 0));
    json_t *host = json_deep_copy(json_object_get(process, KEY_host));
    vt_set(host, KEY_at_time, json_object());
    vt_set(process, KEY_host, host);
}

/* What no meter could tell at any time is unknown at this one too. */
static void finish(json_t *process) {
    VT_EACH(site, process, KEY_sites) {
        json_t *figures = figures_for(process, site);
        if (!vt_known(site, KEY_peak)) {
            vt_set(site, KEY_at_time, json_null());
            continue;
        }
        add_to(figures, vt_string(site, KEY_kind), vt_int(site, KEY_at_time), 1);
        if (vt_kind_in_sum(vt_kind_of(site)))
            add_to(figures, KEY_footprint, vt_int(site, KEY_at_time), 1);
    }
    VT_EACH(device, process, KEY_devices) {
        json_t *figures = json_object_get(device, KEY_at_time);
        add_to(figures, KEY_footprint, vt_int(figures, KEY_unexplained), 1);
        vt_set(figures, KEY_unexplained,
               vt_json_known(vt_known(json_object_get(device, KEY_peak), KEY_unexplained),
                             vt_int(figures, KEY_unexplained)));
    }
}

const char *vt_choose_moment(json_t *report, const char *at, const char *since) {
    struct vt_time from, to;
    if (!vt_find_time(report, vt_or(at, "end"), false, &to) ||
        (since && !vt_find_time(report, since, true, &from)))
        return NULL;
    if (since && from.us > to.us) {
        vt_error("--since %s comes after --at %s", since, vt_or(at, "end"));
        return NULL;
    }
    VT_EACH(process, report, KEY_processes) {
        struct vt_when last = to.whens[process_index];
        begin(process);
        add_instant(process, last, 1);
        if (since) {
            add_instant(process, from.whens[process_index], -1);
            if (!last.field != !from.whens[process_index].field)
                sum_small_sites(process);
        }
        finish(process);
    }
    return since ? vt_format("from %s to %s", from.text, to.text) : vt_format("at %s", to.text);
}
