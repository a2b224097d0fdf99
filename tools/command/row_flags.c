#include "command/row_flags.h"

#include "report/roles.h"

bool vt_row_flag(int key) {
    if (key == VT_FLAG_SKIP)
        vt_place_skip(optarg);
    if (key == VT_FLAG_MINE)
        vt_place_mine(optarg);
    return key == VT_FLAG_SKIP || key == VT_FLAG_MINE;
}

void vt_check_row_flags(const json_t *report, const json_t *other_report) {
    const char *pattern = vt_unmatched_pattern(report, other_report);
    if (pattern)
        vt_error("the pattern '%s' matches no frame, so it changes nothing; --stacks lists the "
                 "frames of a report",
                 pattern);
}
