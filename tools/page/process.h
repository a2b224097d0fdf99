/* What the page needs of one process, beyond the report's own JSON. The command works it out, so
 * that the page has the rows and the words of every other view. */
#ifndef VT_PAGE_PROCESS_H
#define VT_PAGE_PROCESS_H

#include "report/model.h"

/* Returns an object with these keys:
 *
 * - `rows`: [{where, line, owner, frame, pool, operators}]. `frame` indexes the process's frames,
 *   and `operators` says that those of the row's sites should follow `where`.
 * - `row_of`: for each site, the index of its row.
 * - `operators`: for each site, its operator as a row lists it.
 * - `names`: readable names by frame index, where they are not the frames' own.
 * - `accounts`: by ordinal or "host", {blocks, pools, categories}. A pool has name, title, blocks,
 *   reserved, peak, reserved_figure, in_use_figure and remark. */
json_t *vt_page_process(const json_t *process);

#endif
