/* Decides what has leaked, for every view and for `check`. There are two meanings, and they are
 * kept apart: a site *grows* if its floor rises, and its bytes are *never freed* if the program
 * asked for them and had not freed them by its exit. */
#ifndef VT_LEAKS_H
#define VT_LEAKS_H

#include "report/model.h"

/* Whether a site holds the segments of a framework's pool. Those neither grow nor leak. */
bool vt_is_pool(const json_t *site);

/* The bytes of a site that count as never freed. A framework's pool and the tensors in it do not,
 * for frameworks leave them to the exit. Nor does imported memory, which is its exporter's. It is
 * 0 where `leaked` is null, which means that the process had no normal end. */
int64_t vt_leaked(const json_t *site);

/* The bytes by which a site's floor rose; 0 if it did not. */
static inline int64_t vt_grown(const json_t *site) {
    return vt_int(json_object_get(site, KEY_growth), KEY_bytes);
}

/* Whether the process was watched for growth. If not, a site without `growth` proves nothing. */
static inline bool vt_growth_is_known(const json_t *process) {
    return vt_flag(process, KEY_growth_known);
}

/* Sets each site's `leaked` to vt_leaked, so that a view need only add that key up. A converted
 * ledger is settled already; a report of the first release is not. */
void vt_settle_process_leaks(json_t *process);
void vt_settle_leaks(json_t *report);

/* Takes the growth, the leaked bytes and the advice about them from every site that has a frame
 * whose function, file or module matches one of these fnmatch patterns. NULL ends the list. A
 * process counts what it lost in `suppressed`. */
void vt_suppress(json_t *report, const char *const *patterns);

/* "Suppressed: 2 sites, with 1.0 MiB of growth and 3.0 MiB never freed.", or NULL for none. */
const char *vt_suppressed_text(const json_t *report);

#endif
