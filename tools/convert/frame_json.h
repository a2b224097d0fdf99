/* A frame as a report has it. */
#ifndef VT_FRAME_JSON_H
#define VT_FRAME_JSON_H

#include "frames/frames.h"
#include "frames/privacy.h"
#include "report/model.h"

json_t *vt_frame_json(struct vt_private private, const struct vt_frame *frame);

/* If the frame has no line, lists its module with its build id in the process's `modules`, so that
 * the frame can be named later. */
void vt_list_module(json_t *process, const struct vt_frame *frame);

/* A build id in hexadecimal. */
const char *vt_build_id_text(const uint8_t *id, size_t size);

#endif
