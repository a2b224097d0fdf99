/* Writes protocol buffers. Two wire types are enough for pprof: numbers, and runs of bytes. */
#ifndef VT_PROTOBUF_H
#define VT_PROTOBUF_H

#include "base/base.h"

/* A message that is being written. It starts as all zeros. */
struct vt_message {
    unsigned char *bytes;
    size_t size, room;
};

/* Each of these appends one field. A repeated field is appended once for each of its values. */
void vt_put_number(struct vt_message *message, int field, int64_t number);
void vt_put_text(struct vt_message *message, int field, const char *text);

/* Also frees `inner`. */
void vt_put_message(struct vt_message *message, int field, struct vt_message *inner);

/* Writes the message in gzip's format, and frees it. */
void vt_write_gzipped(FILE *out, struct vt_message *message);

#endif
