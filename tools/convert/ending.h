#ifndef VT_ENDING_H
#define VT_ENDING_H

#include "convert/conversion.h"

/* How the process ended, and whether of a lack of memory. For after its failures and devices. */
void vt_convert_ending(struct vt_conversion *conversion);

/* Adds the status that a parent's wait gave to our copy of a ledger, before it is converted. The
 * exit of a Go program counts as complete: it has no exit handlers that could have freed more. */
void vt_record_ending(struct vt_ledger_header *header, int status, bool is_go);

/* Corrects that for a process which is known to go on. */
void vt_mark_running(json_t *process);

#endif
