/* Who held memory at a chosen time, for `--at` and `--since`. */
#ifndef VT_MOMENT_H
#define VT_MOMENT_H

#include "report/model.h"

/* Sets `at_time` on every site, and the figures `at_time` on every device and on the host. They are
 * what was held at `at`, or with `since` what was gained from then to `at`. Either may be NULL, and
 * `at` is then the end. Sites that the report keeps only as sums are appended as sites of their
 * own.
 *
 * A time is "12.5s", "end", "oom", or a phase's name, which may end in ":start", ":peak" or ":end".
 * Returns a heading such as "at 1.5 s", or NULL after saying what is wrong. */
const char *vt_choose_moment(json_t *report, const char *at, const char *since);

#endif
