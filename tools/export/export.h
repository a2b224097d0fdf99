/* The formats that other tools read, and the picture. */
#ifndef VT_EXPORT_H
#define VT_EXPORT_H

#include "report/ending.h"
#include "report/rows.h"
#include "view/text.h"

struct vt_export_options {
    struct vt_text_options text;
    bool by_chosen; /* The user chose `text.by`; it is not the default. */
    bool tensors, cumulative, timeline;
};

void vt_write_folded(FILE *out, const json_t *report, struct vt_export_options options);
void vt_write_csv(FILE *out, const json_t *report, struct vt_export_options options);
void vt_write_perfetto(FILE *out, const json_t *report, struct vt_export_options options);
void vt_write_pprof(FILE *out, const json_t *report, struct vt_export_options options);
void vt_write_prometheus(FILE *out, const json_t *report, struct vt_export_options options);
void vt_write_svg(FILE *out, const json_t *report, struct vt_export_options options);

/* Whether a site, a track or a failure is on the GPU that was chosen, if one was. */
static inline bool vt_is_chosen(const json_t *item, struct vt_export_options options) {
    return options.text.device < 0 ||
           (vt_known(item, KEY_device) && vt_int(item, KEY_device) == options.text.device);
}

/* The kinds that are neither part of the footprint nor inside it. */
#define VT_OTHER_KINDS (VT_KIND_BIT(VT_MANAGED) | VT_KIND_BIT(VT_PINNED) | VT_KIND_BIT(VT_IMPORTED))

/* A list of each process's GPUs, and after them its host. With an `ordinal` of 0 or more, the list
 * has only the GPUs with that ordinal. */
struct vt_member *vt_members(const json_t *report, int ordinal);

/* A member's figures at an instant, such as "current"; NULL if it has none. */
const json_t *vt_member_figures(const struct vt_member *member, const char *instant);

/* The process and GPU that a view of only one shows: where memory ran out, or else where the peak
 * was highest. It is a host if no GPU held any of the figure. `process` is NULL for an empty
 * report. */
struct vt_member vt_leading(const json_t *report, int ordinal, bool tensors);

/* Whether the only memory that a report knows of is tensors on the CPU. */
bool vt_has_only_cpu_tensors(const json_t *report, int ordinal);

/* A site's `bytes` for a flame graph, which cannot draw a negative width. A negative `unexplained`
 * means that the computed rounding was too high, so this moves it into the site of rounding. */
int64_t vt_absorb_unexplained(const json_t *site, int64_t bytes, int64_t *unexplained);

/* Returns a whole number in decimal, or NULL if it is unknown. */
const char *vt_number_text(const json_t *object, const char *key);

/* Returns "GPU 0", or "CPU" for NULL. */
const char *vt_device_text(const json_t *device);

/* Returns "main (app.c:12)". A frame without a line gets its module's name there. */
const char *vt_frame_text(const json_t *process, const json_t *index);

/* The allocator that gave a site's tensors or took its segments; NULL if it has none. */
const char *vt_site_allocator(const json_t *site);

/* Where a site stands in a flame graph. As in the tables, a pool is not charged to the line that
 * happened to need it, and a backward pass is charged to its forward line. */
struct vt_flame {
    const json_t *stack;  /* Indexes of frames, the innermost first. It may be NULL. */
    const char *names[4]; /* Boxes further in, the outermost first, and then NULL. */
};
struct vt_flame vt_flame_of(const json_t *site);

#endif
