#include "load/decode.h"

#include <iconv.h>

#define ZLIB_CONST
#include <zlib.h>

#include "base/files.h"

static bool starts(const char *bytes, size_t size, const char *mark) {
    return size >= strlen(mark) && !memcmp(bytes, mark, strlen(mark));
}

/* With `out` NULL it only measures, so that a bomb is refused without taking memory.
 * Returns NULL, or what is wrong. */
static const char *inflate_all(const char *bytes, size_t size, char *out, size_t *length) {
    z_stream stream = {.next_in = (const Bytef *)bytes, .avail_in = (uInt)size};
    (void)vt_checked(inflateInit2(&stream, 16 + MAX_WBITS) == Z_OK ? &stream : NULL);
    static Bytef piece[1 << 18];
    int result = Z_OK;
    for (*length = 0; result == Z_OK && *length <= VT_FILE_LIMIT;) {
        stream.next_out = piece;
        stream.avail_out = sizeof piece;
        result = inflate(&stream, Z_NO_FLUSH);
        if (out)
            memcpy(out + *length, piece, sizeof piece - stream.avail_out);
        *length += sizeof piece - stream.avail_out;
        if (result == Z_STREAM_END && stream.avail_in && *stream.next_in)
            result = inflateReset(&stream); /* pigz and bgzip write several members */
    }
    inflateEnd(&stream);
    if (*length > VT_FILE_LIMIT)
        return "unpacks to more than the limit of 512 MiB";
    if (result == Z_STREAM_END)
        return NULL;
    return result == Z_BUF_ERROR ? "is cut off: its gzip stream has no end"
                                 : "is damaged: it is not valid gzip";
}

static char *from_gzip(const char *bytes, size_t *size, const char *name) {
    size_t packed = *size;
    const char *fault = inflate_all(bytes, packed, NULL, size);
    if (fault) {
        vt_error("%s %s", name, fault);
        return NULL;
    }
    char *plain = vt_checked(calloc(*size + 1, 1));
    (void)inflate_all(bytes, packed, plain, size);
    return plain;
}

/* PowerShell's ">" saves text as UTF-16. JSON starts in ASCII, which shows it without a mark too.
 */
static const char *utf16_order(const char *bytes, size_t size) {
    if (starts(bytes, size, "\xff\xfe") || (size >= 2 && !memcmp(bytes, "{\0", 2)))
        return "UTF-16LE";
    return starts(bytes, size, "\xfe\xff") || (size >= 2 && !memcmp(bytes, "\0{", 2)) ? "UTF-16BE"
                                                                                      : NULL;
}

static char *from_utf16(char *bytes, size_t *size, const char *name) {
    iconv_t converter = iconv_open("UTF-8", utf16_order(bytes, *size));
    if (converter == (iconv_t)-1) {
        vt_error("%s is UTF-16, which this system's iconv cannot read", name);
        return NULL;
    }
    size_t room = *size * 2;
    char *text = vt_checked(calloc(room + 1, 1)), *out = text;
    (void)iconv(converter, &bytes, size, &out, &room); /* the parser names any fault */
    iconv_close(converter);
    *size = (size_t)(out - text);
    return text;
}

static char *replace(char *old, char *new) {
    free(old);
    return new;
}

char *vt_read_decoded(const char *path, size_t *size) {
    char *bytes = vt_read_file(path, size);
    if (bytes && starts(bytes, *size, "\x1f\x8b"))
        bytes = replace(bytes, from_gzip(bytes, size, vt_input_name(path)));
    if (bytes && utf16_order(bytes, *size))
        bytes = replace(bytes, from_utf16(bytes, size, vt_input_name(path)));
    if (bytes && starts(bytes, *size, "\xef\xbb\xbf"))
        memmove(bytes, bytes + 3, (*size -= 3) + 1);
    return bytes;
}
