#ifndef VT_NVTX_TOOLS_H
#define VT_NVTX_TOOLS_H

#include <stdbool.h>

/* Whether the copy of NVTX that holds `caller` would find a tool without NVTX_INJECTION64_PATH.
 * Call it without the lock. */
bool vt_nvtx_has_tool(const void *caller);

/* The entry point of a tool in the library that holds `caller`, whose references to that name the
 * loader has bound to ours. NULL if there is none. */
void *vt_nvtx_hidden_tool(const void *caller);

#endif
