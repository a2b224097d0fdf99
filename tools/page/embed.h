/* The files of this folder, taken in at build time. */
#ifndef VT_EMBED_H
#define VT_EMBED_H

#include "export/embed.h"

extern const char vt_page_css[], vt_base_js[], vt_report_html[], vt_report_js[], vt_diff_html[],
    vt_diff_js[];

#endif
