#include "page/embed.h"

#define FILE(name) VT_FILE("page/" name)

VT_EMBED(vt_page_css, FILE("page.css") FILE("oom.css"));
VT_EMBED(vt_base_js, FILE("base.js") FILE("table.js"));
VT_EMBED(vt_report_html, FILE("report.html"));
VT_EMBED(vt_report_js, FILE("bands.js") FILE("graph.js") FILE("flame.js") FILE("sites.js")
                           FILE("oom.js") FILE("answer.js") FILE("headline.js") FILE("report.js"));
VT_EMBED(vt_diff_html, FILE("diff.html"));
VT_EMBED(vt_diff_js, FILE("diff.js"));
