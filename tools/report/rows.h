/* Sites gathered into the rows of a table, across the processes that share a GPU. */
#ifndef VT_ROWS_H
#define VT_ROWS_H

#include "report/model.h"

/* One process's part of a GPU. For the host, `device` is NULL. */
struct vt_member {
    const json_t *process, *device;
    struct vt_member *prev, *next;
};

/* A GPU, or the host. */
struct vt_group {
    struct vt_member *members;
    int count;
    struct vt_group *prev, *next;
};

/* The GPUs of a report, matched by id, and with an `ordinal` of 0 or more only that one. */
struct vt_group *vt_gpu_groups(const json_t *report, int ordinal);
struct vt_group *vt_host_group(const json_t *report);

/* A figure summed over the members. */
double vt_group_figure(const struct vt_group *group, const char *instant, const char *kind);

/* Whether any member knows it. */
bool vt_group_knows(const struct vt_group *group, const char *instant, const char *kind);

/* What makes a row, in the order of VT_BY_NAMES. */
enum vt_by {
    VT_BY_SITE,
    VT_BY_OWNER,
    VT_BY_KIND,
    VT_BY_ALLOCATOR,
    VT_BY_LABEL,
    VT_BY_CATEGORY,
    VT_BY_LAYER,
    VT_BY_OPERATOR
};
#define VT_BY_NAMES "site|owner|kind|allocator|label|category|layer|operator"

/* "site" for VT_BY_SITE. */
const char *vt_by_name(enum vt_by by);

/* A site's allocator, label, category, layer or operator; NULL if it has none. */
const char *vt_trait_of(const json_t *site, enum vt_by by);

/* Whether any of the group's sites of these kinds has one. */
bool vt_has_trait(const struct vt_group *group, unsigned kinds, enum vt_by by);

/* Sites are in one row if this is the same for them. */
const char *vt_row_key(const json_t *process, const json_t *site, enum vt_by by);

/* One site's part of a row. */
struct vt_part {
    const json_t *process, *site;
    double bytes;
    struct vt_part *next;
};

struct vt_row {
    double bytes, total; /* `total` is cumulative */
    int64_t calls;
    int processes;
    bool unknown, estimate;
    const char *kind, *owner;     /* NULL where the row mixes several */
    const char *name;             /* its layer, label or the like; NULL for sites that have none */
    const json_t *process, *site; /* the largest site in it */
    double largest;
    struct vt_part *parts;
};

struct vt_rows {
    struct vt_row **rows; /* largest first, after any of unknown size */
    size_t count;
    double bytes;
};

#define VT_KIND_BIT(kind) (1U << (kind))
#define VT_SUM_KINDS (VT_KIND_BIT(VT_OBJECTS + 1) - 1)

/* The sites of these kinds in which `field` is not 0. A field may lie one object deep, as in
 * "growth.bytes". The rows live until the command ends. */
struct vt_rows vt_rows(const struct vt_group *group, unsigned kinds, const char *field,
                       enum vt_by by);

/* The same for a size that is no field. `measure` returns 0 to leave a site out, and NAN for a
 * size that is unknown. */
typedef double vt_measure(const json_t *process, const json_t *site, const void *context);
struct vt_rows vt_measured_rows(const struct vt_group *group, vt_measure *measure,
                                const void *context, enum vt_by by);

/* What a row by site is called, in about `width` columns: "load_weights > cudaMalloc". */
const char *vt_row_text(const struct vt_row *row, int width);

/* The same for a row that was made in any way: its layer, its owner, "(no label)". */
const char *vt_row_name(const struct vt_row *row, enum vt_by by, int width);

/* "app.c:12", or "". */
const char *vt_row_line(const struct vt_row *row);

#endif
