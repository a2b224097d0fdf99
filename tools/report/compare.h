/* What changed between two reports. The result is what `diff --format json` prints:
 *
 *   format, version
 *   old, new   {program, processes, peaks, footprint, whole, peak_is_bound}: the footprint is the
 *              sum of so many peaks, and unless `whole` only of the known kinds
 *   notes      sentences on what cannot be compared
 *   kinds      [{kind, in_footprint, state, old, new, change}]
 *   owners     [{owner, state, old, new, change}]
 *   sites      [{kind, in_footprint, owner, where, line, state, old, new, change,
 *              old_peak, new_peak}]
 *
 * `old` and `new` are shares of the peak footprint; for a kind beside the footprint, of that kind's
 * own maximum. They are null where unknown, and so is `change`. `state` is "new", "gone", "grown",
 * "shrunk" or "unknown". Rows that did not change are left out, and the largest change is first.
 * A site whose share is the same is listed if its own maximum (`old_peak`, `new_peak`) is not. */
#ifndef VT_COMPARE_H
#define VT_COMPARE_H

#include "report/rows.h"

json_t *vt_compare(const json_t *old, const json_t *new);

/* For an allocator, a label, a category, a layer or an operator, the result also has `by`, and
 * `rows`: [{name, kind, in_footprint, state, old, new, change}]. */
json_t *vt_compare_by(const json_t *old, const json_t *new, enum vt_by by);

#endif
