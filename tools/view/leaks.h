/* What the text report says of growth, and of memory that was never freed. */
#ifndef VT_VIEW_LEAKS_H
#define VT_VIEW_LEAKS_H

#include "view/parts.h"

/* The summary's lines about what grows in this group, if anything does. */
void vt_show_growth(const struct vt_view *view, const struct vt_group *group);

/* For a view with little room: a line about the row that grows most, and one about when the GPU is
 * full. Either is NULL if there is nothing to say. */
struct vt_growth_lines {
    const char *most, *full;
};
struct vt_growth_lines vt_growth_in_brief(const struct vt_group *group);

/* The summary's line about what was never freed, or about why that is unknown. */
void vt_show_leaked(const struct vt_view *view, const struct vt_group *group);

/* The line that counts what `--suppress` left out, if it left anything out. */
void vt_show_suppressed(const struct vt_view *view);

#endif
