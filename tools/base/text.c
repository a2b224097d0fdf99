#include "base/text.h"

#include <iconv.h>
#include <locale.h>
#include <wchar.h>

/* Sets the character at `text` and returns its length in bytes, or 0 if it is not valid UTF-8. This
 * conversion is built into glibc, whereas mbrtowc needs a locale that a container may lack. */
static size_t decode(const char *text, uint32_t *point) {
    *point = (unsigned char)*text;
    if (*point < 0x80)
        return 1;
    static iconv_t converter;
    if (!converter)
        converter = iconv_open("WCHAR_T", "UTF-8");
    char *in = (char *)text, *out = (char *)point;
    size_t left = strnlen(text, 4), room = sizeof *point;
    (void)iconv(converter, &in, &left, &out, &room);
    return room || *point > 0x10ffff ? 0 : (size_t)(in - text);
}

/* Whether it is a control, a line separator, a mark that reorders text, or forbidden in XML. */
static bool steers(uint32_t point) {
    return point < 0x20 || (point >= 0x7f && point < 0xa0) ||
           (point >= 0x2028 && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069) ||
           point == 0xfffe || point == 0xffff;
}

static const char *escape(const char *text, bool for_terminal) {
    char *copy = NULL, *out = NULL;
    for (const char *at = text; *at;) {
        uint32_t point;
        size_t length = decode(at, &point);
        bool spell = !length || (for_terminal && steers(point));
        if (spell && !copy) {
            copy = vt_keep(strlen(text) * 4 + 1);
            out = mempcpy(copy, text, (size_t)(at - text));
        }
        for (size_t i = 0; i < VT_MAX(length, 1); i++, at++) {
            if (spell)
                out += snprintf(out, 5, "\\x%02x", (unsigned char)*at);
            else if (out)
                *out++ = *at;
        }
    }
    return copy ? copy : text;
}

const char *vt_utf8(const char *text) {
    return escape(text, false);
}

const char *vt_printable(const char *text) {
    return escape(text, true);
}

static int columns(uint32_t point) {
    static locale_t utf8;
    if (point < 0x80 || (!utf8 && !(utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL))))
        return 1;
    locale_t before = uselocale(utf8);
    int width = wcwidth((wchar_t)point);
    uselocale(before);
    return width < 0 ? 1 : width;
}

/* Returns how many bytes of `text` fit into `limit` columns, and sets their width. */
static size_t fit(const char *text, int limit, int *width) {
    size_t at = 0;
    for (*width = 0; text[at];) {
        uint32_t point;
        size_t length = decode(text + at, &point);
        if (*width + columns(point) > limit)
            break;
        *width += columns(point);
        at += VT_MAX(length, 1);
    }
    return at;
}

int vt_width(const char *text) {
    int width;
    (void)fit(text, INT32_MAX - 2, &width);
    return width;
}

const char *vt_shorten(const char *text, int width) {
    int used;
    if (!text[fit(text, width, &used)])
        return text;
    return vt_format("%.*s...", (int)fit(text, width - 3, &used), text);
}

const char *vt_size(double bytes) {
    double size = bytes < 0 ? -bytes : bytes;
    if (size < 1024)
        return vt_format("%.0f B", bytes);
    if (size < VT_MIB)
        return vt_format("%.1f KiB", bytes / 1024);
    if (size < 10240.0 * VT_MIB)
        return vt_format("%.1f MiB", bytes / VT_MIB);
    return vt_format("%.1f GiB", bytes / VT_MIB / 1024);
}

const char *vt_signed_size(double bytes) {
    return vt_format("%s%s", bytes > 0 ? "+" : "", vt_size(bytes));
}
