#include "load/decode.h"

#include <iconv.h>

#include "base/files.h"

static bool starts(const char *bytes, size_t size, const char *mark) {
    return size >= strlen(mark) && !memcmp(bytes, mark, strlen(mark));
}

/* PowerShell's ">" saves text as UTF-16. A report starts with a brace, so the order of its bytes
 * shows even without a byte order mark. Returns NULL for text that is not UTF-16. */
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
    (void)iconv(converter, &bytes, size, &out, &room); /* The parser names any fault. */
    iconv_close(converter);
    *size = (size_t)(out - text);
    return text;
}

char *vt_read_decoded(const char *path, size_t *size) {
    char *bytes = vt_read_file(path, size);
    if (bytes && utf16_order(bytes, *size)) {
        char *text = from_utf16(bytes, size, vt_input_name(path));
        free(bytes);
        bytes = text;
    }
    if (bytes && starts(bytes, *size, "\xef\xbb\xbf"))
        memmove(bytes, bytes + 3, (*size -= 3) + 1);
    return bytes;
}
