/* The verdict on a lack of memory, as text. */
#ifndef VT_VIEW_OOM_H
#define VT_VIEW_OOM_H

#include "view/parts.h"

/* "cudaMalloc of 400.0 MiB on GPU 0". `facts` has the `bytes`: the failure, or its verdict. */
const char *vt_request_text(const json_t *failure, const json_t *facts);

/* The cause and the thing to try. */
void vt_show_cause(const struct vt_view *view, const json_t *failure);

/* The request, its cause, who held the GPU and the thing to try. It says nothing of how the process
 * ended. The failure need have no verdict. */
void vt_show_oom(const struct vt_view *view, const json_t *process, const json_t *failure);

/* Who held the GPU at a failure. */
void vt_show_holders(const struct vt_view *view, const json_t *process, const json_t *failure);

/* vt_show_oom for the failure that has the verdict, which in a running process is the latest.
 * Returns false if there is none. */
bool vt_write_oom(FILE *out, const json_t *process);

#endif
