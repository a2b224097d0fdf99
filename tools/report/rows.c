#include "report/rows.h"

#include <math.h>
#include <uthash.h>
#include <utlist.h>

#include "base/text.h"
#include "report/allocators.h"
#include "report/place.h"

static void join(struct vt_group *group, const json_t *process, const json_t *device) {
    struct vt_member *member = vt_keep(sizeof *member);
    *member = (struct vt_member){.process = process, .device = device};
    DL_APPEND(group->members, member);
    group->count++;
}

struct vt_group *vt_gpu_groups(const json_t *report, int ordinal) {
    struct vt_group *groups = NULL;
    struct gpu {
        struct vt_group group;
        UT_hash_handle hh;
    } *table = NULL, *gpu;
    VT_EACH(process, report, KEY_processes) {
        VT_EACH(device, process, KEY_devices) {
            if (ordinal >= 0 && vt_int(device, KEY_ordinal) != ordinal)
                continue;
            const char *id = vt_string(device, KEY_id);
            if (!id)
                id = vt_format("ordinal %lld", (long long)vt_int(device, KEY_ordinal));
            HASH_FIND_STR(table, id, gpu);
            if (!gpu) {
                gpu = vt_keep(sizeof *gpu);
                HASH_ADD_KEYPTR(hh, table, id, strlen(id), gpu);
                DL_APPEND(groups, &gpu->group);
            }
            join(&gpu->group, process, device);
        }
    }
    HASH_CLEAR(hh, table);
    return groups;
}

struct vt_group *vt_host_group(const json_t *report) {
    struct vt_group *group = vt_keep(sizeof *group);
    VT_EACH(process, report, KEY_processes)
        join(group, process, NULL);
    return group;
}

static const json_t *figures_of(const struct vt_member *member, const char *instant) {
    return json_object_get(
        member->device ? member->device : json_object_get(member->process, KEY_host), instant);
}

double vt_group_figure(const struct vt_group *group, const char *instant, const char *kind) {
    double sum = 0;
    const struct vt_member *member;
    DL_FOREACH(group->members, member)
        sum += vt_real(figures_of(member, instant), kind);
    return sum;
}

bool vt_group_knows(const struct vt_group *group, const char *instant, const char *kind) {
    const struct vt_member *member;
    DL_FOREACH(group->members, member)
        if (vt_known(figures_of(member, instant), kind))
            return true;
    return false;
}

struct entry {
    struct vt_row row;
    const json_t *last_process;
    size_t order;
    UT_hash_handle hh;
};

static const char *owner_of(const json_t *process, const json_t *site, enum vt_by by) {
    const char *library = by == VT_BY_OWNER ? vt_string(site, KEY_library) : NULL;
    return library ? library : vt_shown_owner(process, site);
}

const char *vt_trait_of(const json_t *site, enum vt_by by) {
    const char *allocator = vt_or(vt_allocator_name(site), vt_pool_name(site));
    if (by == VT_BY_ALLOCATOR)
        return allocator ? vt_allocator_row(allocator)->title : NULL;
    /* The layer that happened to need a pool's segment is not to blame for it. */
    if (by > VT_BY_LABEL && vt_pool_name(site))
        return NULL;
    if (by == VT_BY_LAYER && !vt_known(site, KEY_layer) && vt_is(site, KEY_pass, "optimizer"))
        return "(the optimizer)";
    return by > VT_BY_ALLOCATOR ? vt_string(site, vt_by_name(by)) : NULL;
}

bool vt_has_trait(const struct vt_group *group, unsigned kinds, enum vt_by by) {
    const struct vt_member *member;
    DL_FOREACH(group->members, member)
        VT_EACH(site, member->process, KEY_sites)
            if (vt_is_on(site, member->device) && (kinds & VT_KIND_BIT(vt_kind_of(site))) &&
                vt_trait_of(site, by))
                return true;
    return false;
}

const char *vt_by_name(enum vt_by by) {
    const char *name = VT_BY_NAMES;
    for (unsigned i = 0; i < by; i++)
        name += strcspn(name, "|") + 1;
    return vt_format("%.*s", (int)strcspn(name, "|"), name);
}

const char *vt_row_key(const json_t *process, const json_t *site, enum vt_by by) {
    if (by == VT_BY_KIND || by == VT_BY_OWNER)
        return by == VT_BY_KIND ? vt_string(site, KEY_kind) : owner_of(process, site, by);
    if (by != VT_BY_SITE)
        return vt_format("%s\n%s", vt_string(site, KEY_kind), vt_or(vt_trait_of(site, by), ""));
    struct vt_naming naming = vt_naming_of(process, site);
    naming.callee = naming.compiled && naming.caller ? NULL : naming.callee;
    const char *owner = vt_pool_name(site) ? "" : owner_of(process, site, by);
    return vt_format("%s\n%s\n%s\n%s\n%s", vt_string(site, KEY_kind), owner,
                     vt_naming_text(naming, naming.operator, 4096), vt_or(naming.caller, ""),
                     vt_frame_line(naming.frame));
}

static void add(struct entry *entry, const json_t *process, const json_t *site, double bytes,
                enum vt_by by) {
    struct vt_row *row = &entry->row;
    row->unknown |= isnan(bytes);
    bytes = isnan(bytes) ? 0 : bytes;
    struct vt_part *part = vt_keep(sizeof *part);
    *part = (struct vt_part){process, site, bytes, row->parts};
    row->parts = part;
    if (!vt_is(site, KEY_kind, row->kind))
        row->kind = NULL;
    if (!vt_equal(owner_of(process, site, by), row->owner))
        row->owner = NULL;
    row->bytes += bytes;
    row->total += vt_real(site, KEY_total);
    row->calls += vt_int(site, KEY_calls);
    row->processes += entry->last_process != process;
    entry->last_process = process;
    row->estimate |= vt_flag(site, KEY_estimate);
    if (!row->site || bytes > row->largest) {
        row->process = process;
        row->site = site;
        row->largest = bytes;
    }
}

static int by_size(const struct entry *a, const struct entry *b) {
    if (a->row.unknown != b->row.unknown)
        return b->row.unknown - a->row.unknown;
    if (a->row.bytes != b->row.bytes)
        return a->row.bytes < b->row.bytes ? 1 : -1;
    return a->order < b->order ? -1 : 1;
}

/* Sites of no size are gathered too, for their calls and cumulative bytes belong to their row. */
static struct vt_rows gather(const struct vt_group *group, unsigned kinds, vt_measure *measure,
                             const void *context, enum vt_by by, bool with_empty) {
    struct entry *table = NULL, *entry, *next;
    const struct vt_member *member;
    DL_FOREACH(group->members, member) {
        VT_EACH(site, member->process, KEY_sites) {
            if (!vt_is_on(site, member->device) || !(kinds & VT_KIND_BIT(vt_kind_of(site))))
                continue;
            double bytes = measure(member->process, site, context);
            if (bytes == 0 && !with_empty)
                continue;
            const char *key = vt_row_key(member->process, site, by);
            HASH_FIND_STR(table, key, entry);
            if (!entry) {
                entry = vt_keep(sizeof *entry);
                entry->row = (struct vt_row){.kind = vt_string(site, KEY_kind),
                                             .owner = owner_of(member->process, site, by),
                                             .name = vt_trait_of(site, by)};
                entry->order = HASH_COUNT(table);
                HASH_ADD_KEYPTR(hh, table, key, strlen(key), entry);
            }
            add(entry, member->process, site, bytes, by);
        }
    }
    HASH_SORT(table, by_size);
    struct vt_rows rows = {.rows = vt_keep(HASH_COUNT(table) * sizeof(struct vt_row *))};
    HASH_ITER(hh, table, entry, next) {
        if (entry->row.bytes != 0 || entry->row.unknown)
            rows.rows[rows.count++] = &entry->row;
        rows.bytes += entry->row.bytes;
    }
    HASH_CLEAR(hh, table);
    return rows;
}

static double field_of(const json_t *process, const json_t *site, const void *field) {
    (void)process;
    const char *dot = strchr(field, '.');
    const json_t *value = json_object_get(
        site, dot ? vt_format("%.*s", (int)strcspn(field, "."), (const char *)field) : field);
    if (dot)
        value = json_object_get(value, dot + 1);
    return json_is_null(value) ? NAN : json_number_value(value);
}

struct vt_rows vt_rows(const struct vt_group *group, unsigned kinds, const char *field,
                       enum vt_by by) {
    return gather(group, kinds, field_of, field, by, !strchr(field, '.'));
}

struct vt_rows vt_measured_rows(const struct vt_group *group, vt_measure *measure,
                                const void *context, enum vt_by by) {
    return gather(group, ~0U, measure, context, by, false);
}

/* "mul, tanh, add": those that hold the most of the row, the largest first. */
static const char *operators_of(const struct vt_row *row) {
    enum { LISTED = 3 };
    json_t *sums = json_object(), *sum;
    for (const struct vt_part *part = row->parts; part; part = part->next) {
        const char *name = vt_shown_operator(part->site);
        if (name && part->bytes > 0)
            vt_set(sums, name,
                   json_real(json_real_value(json_object_get(sums, name)) + part->bytes));
    }
    const char *list = NULL, *name;
    for (int i = 0; i < LISTED; i++) {
        const char *largest = NULL;
        double most = row->bytes / 20;
        json_object_foreach(sums, name, sum) {
            if (json_real_value(sum) > most) {
                most = json_real_value(sum);
                largest = name;
            }
        }
        if (!largest)
            break;
        list = list ? vt_format("%s, %s", list, largest) : vt_format("%s", largest);
        json_object_del(sums, largest);
    }
    json_decref(sums);
    return list;
}

const char *vt_row_text(const struct vt_row *row, int width) {
    return vt_naming_text(vt_naming_of(row->process, row->site), operators_of(row), width);
}

const char *vt_row_name(const struct vt_row *row, enum vt_by by, int width) {
    if (by == VT_BY_SITE)
        return vt_row_text(row, width);
    const char *name = by == VT_BY_OWNER ? row->owner : by == VT_BY_KIND ? row->kind : row->name;
    return name ? vt_shorten(vt_printable(name), width) : vt_format("(no %s)", vt_by_name(by));
}

const char *vt_row_line(const struct vt_row *row) {
    return vt_frame_line(vt_naming_of(row->process, row->site).frame);
}
