/* What makes a site the same in two runs. */
#ifndef VT_MATCH_H
#define VT_MATCH_H

#include "report/model.h"

/* A digest of the site's kind, its owner, and the names of the functions from its headline
 * outwards. No address, line or file is in it, nor the program's name, nor the insides of
 * libraries. Baselines store it, so it must never change. */
uint64_t vt_site_id(const json_t *process, const json_t *site);

/* Adds `value` to the site's entry in the object `entries`, and returns that entry. Its key is the
 * site's id in hexadecimal, followed by a second digest where a label, a layer or a library's
 * insides tell sites with one id apart. An entry has `kind`, `owner`, `where`, `line` and `value`,
 * and what pairing.c needs to find the site again after a refactor. Only `line` depends on the
 * layout of the source, so all the rest may be stored in a baseline. */
json_t *vt_match_add(json_t *entries, const json_t *process, const json_t *site, int64_t value);

/* Pairs the entries of two runs, and returns the rows that are shown for them, in no order. Each
 * has `kind`, `owner`, `where` and `line`; the sums `value` and `baseline`, which is null for a new
 * row; and the entries themselves, in `before` and `now`. `before` may be the sites of a released
 * baseline. It is defined in pairing.c. */
json_t *vt_match_rows(json_t *before, json_t *now);

#endif
