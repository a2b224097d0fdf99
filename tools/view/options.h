/* What the user chose to see. */
#ifndef VT_VIEW_OPTIONS_H
#define VT_VIEW_OPTIONS_H

#include "report/rows.h"

struct vt_text_options {
    int top; /* rows in a table; 0: as many as fit one screen */
    enum vt_by by;
    int device; /* an ordinal; -1: all */
    bool leaks, stacks;
    const char *moment; /* what vt_choose_moment returned; NULL: show the peak */
    bool since;         /* its figures are gains */
};

#define VT_TEXT_DEFAULTS ((struct vt_text_options){.device = -1})

#endif
