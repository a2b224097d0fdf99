#ifndef VT_ADVICE_H
#define VT_ADVICE_H

#include "report/model.h"

/* Fills a process's `advice`: for each rule that applies, the evidence and the thing to try. */
void vt_advise(json_t *process);

#endif
