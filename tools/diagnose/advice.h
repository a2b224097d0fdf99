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

#define vt_advise vt_diagnose

#endif
