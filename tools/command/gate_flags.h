/* The flags that `check` and `baseline` share. */
#ifndef VT_GATE_FLAGS_H
#define VT_GATE_FLAGS_H

#include "command/row_flags.h"
#include "gate/reading.h"

/* Rows for a command's table of flags. The choices of --allow are in the order of VT_ALLOW_*. */
// clang-format off
#define VT_GATE_FLAGS                                                                              \
    {'a', "allow", "deaths|missing-ranks|daemons",                                                 \
     "judge although workers died or the program was stopped by SIGTERM or SIGINT, ranks did "     \
     "not use CUDA, or processes that had not used it outlived the program; may be repeated"},     \
    {'S', "suppress", "FILE",                                                                      \
     "leave out the growth and the leaks that this file names, in lines such as leak:PATTERN; "    \
     "may be repeated"},                                                                           \
    VT_ROW_FLAGS
// clang-format on

/* Takes the flag just read if it is one of these. */
void vt_gate_flag(int key, struct vt_reading *reading, int argc);

#endif
