/* Phases: one row a name, with its peak and net growth on each account. Locked.
 *
 * A phase is open while any thread is in it, and sees the whole process's memory meanwhile. */
#ifndef VT_PHASES_H
#define VT_PHASES_H

#include "ledger/registry.h"

struct vt_phase;

/* NULL after giving up. */
struct vt_phase *vt_phase_enter(const char *name);
void vt_phase_leave(struct vt_phase *phase);

/* Numbers that stand for phases outside the library; never 0. */
uint64_t vt_phase_number(const struct vt_phase *phase);
struct vt_phase *vt_phase_numbered(uint64_t number);

/* Raises the peaks of the open phases to the account's current figures. */
void vt_phases_observe(const struct vt_account *account);

#endif
