#include "base/utf8.h"

#include <iconv.h>
#include <stdio.h>
#include <string.h>

size_t vt_decode(const char *text, uint32_t *point) {
    *point = (unsigned char)*text;
    if (*point < 0x80)
        return 1;
    /* This conversion is built into glibc, whereas mbrtowc needs a locale that may be missing. */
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

size_t vt_spell_out(char *out, const char *text, bool for_terminal) {
    size_t used = 0;
    while (*text) {
        uint32_t point;
        size_t length = vt_decode(text, &point);
        bool spell = !length || (for_terminal && steers(point));
        for (const char *end = text + (length ? length : 1); text < end; text++) {
            if (out && spell)
                snprintf(out + used, sizeof "\\xNN", "\\x%02x", (unsigned char)*text);
            else if (out)
                out[used] = *text;
            used += spell ? strlen("\\xNN") : 1;
        }
    }
    if (out)
        out[used] = 0;
    return used;
}
