/* The sites of one line of Python, summed for the timeline. Locked.
 *
 * A model's memory is spread over hundreds of stacks, and the timeline can follow only a few
 * figures. A site with no Python line is a line by itself. */
#ifndef VT_LINES_H
#define VT_LINES_H

#include "ledger/registry.h"

/* Sets a new site's `line_bytes`, and its record's `line`. */
void vt_line_join(struct vt_site *site);

static inline const int64_t *vt_line_bytes(const struct vt_site *site) {
    return site->line_bytes ? site->line_bytes : &site->record->current;
}

#endif
