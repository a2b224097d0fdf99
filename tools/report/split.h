/* Which frames of its stack name a site's row.
 *
 * A site starts at its headline, the innermost line of the user's own. Two things move it:
 *
 * - Outward (wrappers.c): the function there only allocates on behalf of its callers, as
 *   checked_malloc does. The row is then named after the caller.
 * - Inward (inward.c): the line calls a library, holds much, and the stacks part inside the
 *   library, as those of model(x) do. The row then also names the frame at which they part.
 *
 * Both are decided once for a whole process, from all of its sites, and never for one table. So a
 * site is in the same row in every view. */
#ifndef VT_SPLIT_H
#define VT_SPLIT_H

#include "report/split_result.h"

/* The result is kept for as long as anyone else holds the process, and made anew when that has
 * gained sites or failures. */
struct vt_split vt_split_of(const json_t *process, const json_t *item);

/* For a caller that has changed the sizes of a process's sites. */
void vt_split_again(const json_t *process);

/* NULL for a position outside the stack. */
const json_t *vt_split_frame(const json_t *process, const struct vt_split *split, int position);

#endif
