/* --skip and --mine, for every command that shows rows. */
#ifndef VT_ROW_FLAGS_H
#define VT_ROW_FLAGS_H

#include "command/commands.h"
#include "report/model.h"

/* These are no letters, so they cannot clash with a command's own keys. */
enum { VT_FLAG_SKIP = 1, VT_FLAG_MINE };

/* Two rows for a command's table of flags. */
// clang-format off
#define VT_ROW_FLAGS                                                                               \
    {VT_FLAG_SKIP, "skip", "PATTERN",                                                              \
     "frames whose function, file, module or package matches this glob are wrappers: show "        \
     "their callers (may be repeated)"},                                                           \
    {VT_FLAG_MINE, "mine", "PATTERN",                                                              \
     "frames that match are your own code, though installed like a library (may be repeated)"}
// clang-format on

/* Takes the flag just read if it is one of the two, and says whether it was. */
bool vt_row_flag(int key);

/* Says on stderr if a pattern matches no frame of either report. The second may be NULL. */
void vt_check_row_flags(const json_t *report, const json_t *other_report);

#endif
