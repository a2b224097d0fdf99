#include "export/protobuf.h"

#include <zlib.h>

enum { WIRE_VARINT = 0, WIRE_BYTES = 2, GZIP_HEADER = 16, MEMORY_LEVEL = 8 };

static void append(struct vt_message *message, const void *bytes, size_t size) {
    if (!size)
        return;
    if (size > message->room - message->size) {
        message->room = 2 * (message->size + size) + 64;
        message->bytes = vt_checked(realloc(message->bytes, message->room));
    }
    memcpy(message->bytes + message->size, bytes, size);
    message->size += size;
}

/* Seven bits a byte, the lowest first; a byte's high bit says that another follows. */
static void append_varint(struct vt_message *message, uint64_t number) {
    for (; number > 0x7f; number >>= 7)
        append(message, &(unsigned char){(unsigned char)(number | 0x80)}, 1);
    append(message, &(unsigned char){(unsigned char)number}, 1);
}

static void put_bytes(struct vt_message *message, int field, const void *bytes, size_t size) {
    append_varint(message, (uint64_t)field << 3 | WIRE_BYTES);
    append_varint(message, size);
    append(message, bytes, size);
}

void vt_put_number(struct vt_message *message, int field, int64_t number) {
    append_varint(message, (uint64_t)field << 3 | WIRE_VARINT);
    append_varint(message, (uint64_t)number);
}

void vt_put_text(struct vt_message *message, int field, const char *text) {
    put_bytes(message, field, text, strlen(text));
}

void vt_put_message(struct vt_message *message, int field, struct vt_message *inner) {
    put_bytes(message, field, inner->bytes, inner->size);
    free(inner->bytes);
}

void vt_write_gzipped(FILE *out, struct vt_message *message) {
    z_stream stream = {.next_in = message->bytes, .avail_in = (uInt)message->size};
    int result = deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_HEADER + MAX_WBITS,
                              MEMORY_LEVEL, Z_DEFAULT_STRATEGY);
    (void)vt_checked(result == Z_OK ? &stream : NULL);
    stream.avail_out = (uInt)deflateBound(&stream, message->size);
    Bytef *packed = stream.next_out = vt_checked(malloc(stream.avail_out));
    deflate(&stream, Z_FINISH);
    fwrite(packed, 1, stream.total_out, out);
    deflateEnd(&stream);
    free(packed);
    free(message->bytes);
}
