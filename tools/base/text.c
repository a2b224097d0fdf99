#include "base/text.h"

#include <locale.h>
#include <wchar.h>

#include "base/utf8.h"

static const char *escape(const char *text, bool for_terminal) {
    size_t length = vt_spell_out(NULL, text, for_terminal);
    if (length == strlen(text))
        return text;
    char *copy = vt_keep(length + 1);
    (void)vt_spell_out(copy, text, for_terminal);
    return copy;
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
        size_t length = vt_decode(text + at, &point);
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
