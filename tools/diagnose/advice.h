/* Decides what the figures mean. Views only show what was decided here. */
#ifndef VT_ADVICE_H
#define VT_ADVICE_H

#include "report/model.h"

/* Diagnoses one process of the model, and marks it as `diagnosed`. */
void vt_diagnose(json_t *process);

/* Applies the rules about many processes, once a report is whole. Processes that an earlier
 * release stored are diagnosed too, and lose nothing that they say. Calling it again is harmless.
 */
void vt_diagnose_report(json_t *report);

/* From now on, vt_diagnose_report leaves an earlier release's processes as they were stored. It is
 * for a command that writes them out again. */
void vt_keep_as_stored(void);

#endif
