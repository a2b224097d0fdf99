/* The parts of the text report, for view/text.c. */
#ifndef VT_PARTS_H
#define VT_PARTS_H

#include "report/rows.h"
#include "view/options.h"
#include "view/screen.h"

struct vt_view {
    FILE *out;
    const json_t *report;
    struct vt_text_options options;
    size_t top; /* rows in a table */
};

/* A site's key for its bytes at some instant, and how a heading says that instant. */
struct vt_instant {
    const char *field, *heading;
    bool gains; /* the bytes are changes, and may be negative */
};
#define VT_AT_PEAK ((struct vt_instant){.field = KEY_at_peak, .heading = "at peak"})

/* tables.c: "12%", or "" if there is no whole. */
const char *vt_share(double bytes, double whole);

/* A table of rows that were made by `view->options.by`. A `whole` of 0 leaves the shares out. */
void vt_show_rows(const struct vt_view *view, struct vt_rows rows, const char *heading,
                  double whole);

/* The footprint's rows, and then `unexplained`, which is NAN if unknown. Returns how many rows it
 * showed above that. */
size_t vt_show_sum(const struct vt_view *view, const struct vt_group *group,
                   struct vt_instant instant, double unexplained);
void vt_show_tensors(const struct vt_view *view, const struct vt_group *group,
                     struct vt_instant instant);

/* The rows of a kind that is beside the footprint, if it has any. */
void vt_show_kind(const struct vt_view *view, const struct vt_group *group,
                  struct vt_instant instant, enum vt_kind kind);

/* account.c; `exact` says that the footprint is the figure of nvidia-smi */
void vt_show_account(const struct vt_view *view, const struct vt_group *group, bool exact);
void vt_show_unseen_pools(const struct vt_view *view, const struct vt_group *group);

/* A line, or with --by category a table. Returns whether it was the table. */
bool vt_show_categories(const struct vt_view *view, const struct vt_group *group);

/* moment.c, leaks.c, phases.c and stacks.c */
void vt_show_moment(const struct vt_view *view, const struct vt_group *group);
void vt_show_leaks(const struct vt_view *view, const struct vt_group *group);
void vt_show_phases(const struct vt_view *view, const struct vt_group *group);
void vt_add_stack(struct vt_table *table, const json_t *process, const json_t *item);

/* remarks.c */
void vt_show_kinds_beside(const struct vt_view *view, const struct vt_group *group);
void vt_show_end(const struct vt_view *view, const struct vt_group *group);

void vt_show_sentences(const struct vt_view *view, const char *list);

/* failures.c; the first returns whether there was a fatal one */
bool vt_show_fatal_failure(const struct vt_view *view);
void vt_show_failures(const struct vt_view *view);

/* processes.c; the first returns whether there were several */
bool vt_show_processes(const struct vt_view *view);
void vt_show_idle_contexts(const struct vt_view *view);
void vt_show_gaps(const struct vt_view *view);

/* Whether a failure, a site or a sentence is about the device that was asked for. */
static inline bool vt_is_selected(const struct vt_view *view, const json_t *item) {
    return view->options.device < 0 || !vt_known(item, KEY_device) ||
           vt_int(item, KEY_device) == view->options.device;
}

#define VT_ASKED_KINDS                                                                             \
    (VT_KIND_BIT(VT_ALLOCATED) | VT_KIND_BIT(VT_MANAGED) | VT_KIND_BIT(VT_PINNED) |                \
     VT_KIND_BIT(VT_IMPORTED))

#endif
