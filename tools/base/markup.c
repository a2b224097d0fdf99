#include "base/markup.h"

#include <ctype.h>

#include "base/text.h"

const char *vt_xml(const char *text) {
    static const char specials[] = "&<>\"'";
    static const char *const entities[] = {"&amp;", "&lt;", "&gt;", "&quot;", "&#39;"};
    text = vt_printable(text);
    char *copy = vt_keep(strlen(text) * 6 + 1), *out = copy;
    for (; *text; text++) {
        const char *special = strchr(specials, *text);
        if (special)
            out = stpcpy(out, entities[special - specials]);
        else
            *out++ = *text;
    }
    return copy;
}

/* Underscores within a word are never emphasis, and names are full of them. */
static bool within_word(const char *text, const char *at) {
    const char *after = at + strspn(at, "_");
    while (at > text && *at == '_')
        at--;
    return isalnum((unsigned char)*at) && isalnum((unsigned char)*after);
}

const char *vt_markdown(const char *text) {
    text = vt_printable(text);
    char *copy = vt_keep(strlen(text) * 4 + 1), *out = copy;
    for (const char *at = text; *at; at++) {
        if (*at == '<') { /* Not every renderer takes \< for an escape. */
            out = stpcpy(out, "&lt;");
            continue;
        }
        if (strchr("\\`*[]|~&#$", *at) || (*at == '_' && !within_word(text, at)))
            *out++ = '\\';
        *out++ = *at;
    }
    return copy;
}

void vt_markdown_block(FILE *out, const char *lines) {
    size_t length = 3;
    for (const char *at = lines; (at = strchr(at, '`')); at += strspn(at, "`"))
        length = VT_MAX(length, strspn(at, "`") + 1);
    const char *fence = memset(vt_keep(length + 1), '`', length);
    fprintf(out, "%stext\n%s%s%s\n", fence, lines, vt_ends(lines, "\n") ? "" : "\n", fence);
}
