/* How much time readings may take from the program's threads: half a second, so that a short run is
 * measured in full, plus 1% of the run so far. Each use of the meter stops at its own share of
 * that, so the less important ones give way first. These need no lock. */
#ifndef VT_BUDGET_H
#define VT_BUDGET_H

#include <stdbool.h>
#include <stdint.h>

/* Each value is the percentage of the budget at which that use stops. */
enum vt_share_of_budget {
    VT_FOR_MINOR_WINDOWS = 10,
    VT_FOR_PEAK_CHECKS = 25,
    VT_FOR_SMALL_WINDOWS = 50,
    VT_FOR_LARGE_WINDOWS = 75,
    VT_FOR_GAPS = 100 /* the readings that keep the peak right when windows have been skipped */
};

/* Counts the time of one reading. The longest of the run is left out, so that one stall of the
 * meter does not spend the budget. */
void vt_budget_spend(uint64_t nanoseconds);

bool vt_budget_allows(enum vt_share_of_budget share);

#endif
