#include "export/embed.h"

VT_EMBED(vt_graph_css, VT_FILE("export/graph.css"));
