#ifndef VT_ENDING_H
#define VT_ENDING_H

#include "convert/convert.h"

/* How the process ended, and whether of a lack of memory. For after its failures and devices. */
void vt_convert_ending(struct vt_conversion *conversion);

/* Corrects that for a process which is known to go on. */
void vt_mark_running(json_t *process);

#endif
