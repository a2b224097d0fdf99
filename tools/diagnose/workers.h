/* What only a whole report shows: workers that repeat each other, or that outlive their parent. */
#ifndef VT_WORKERS_H
#define VT_WORKERS_H

#include "report/model.h"

/* Adds the advice `same_weights` and `orphan_workers`. Calling it again is harmless. */
void vt_diagnose_workers(json_t *report);

/* Whether the process was still running when the program that `run` had started ended. */
static inline bool vt_is_orphan(const json_t *process) {
    return vt_flag(process, KEY_running) && vt_known(process, KEY_run);
}

#endif
