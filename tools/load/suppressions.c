#include "load/suppressions.h"

#include <ctype.h>

#include "base/files.h"
#include "base/text.h"
#include "diagnose/leaks.h"
#include "load/decode.h"

static char *trimmed(char *text) {
    while (isspace((unsigned char)*text))
        text++;
    for (size_t size = strlen(text); size && isspace((unsigned char)text[size - 1]);)
        text[--size] = 0;
    return text;
}

/* LeakSanitizer's pattern matches anywhere in a name, unless ^ or $ ties it to an end. Only * is
 * special within it, so the brackets of C++ names are escaped for fnmatch. */
static const char *as_glob(const char *pattern) {
    char *glob = vt_keep(2 * strlen(pattern) + 3), *end = glob;
    if (*pattern == '^')
        pattern++;
    else
        *end++ = '*';
    for (; *pattern && strcmp(pattern, "$") != 0; pattern++) {
        if (strchr("?[\\", *pattern))
            *end++ = '\\';
        *end++ = *pattern;
    }
    if (!*pattern)
        *end = '*';
    return glob;
}

static const char **parse(char *text, const char *name) {
    static const char prefix[] = "leak:";
    size_t count = 0, number = 0;
    const char **patterns = vt_keep((strlen(text) / strlen(prefix) + 1) * sizeof *patterns);
    for (char *end = text; (end = strchr(end, '\r')); end++)
        *end = end[1] == '\n' ? ' ' : '\n';
    for (char *line; (line = strsep(&text, "\n"));) {
        number++;
        line = trimmed(line);
        if (!*line || *line == '#')
            continue;
        if (!vt_starts(line, prefix) || !line[strlen(prefix)]) {
            vt_error("%s, line %zu: \"%s\" is not of the form leak:PATTERN", name, number,
                     vt_shorten(vt_printable(line), 60));
            return NULL;
        }
        patterns[count++] = as_glob(trimmed(line + strlen(prefix)));
    }
    return patterns;
}

bool vt_load_suppressions(json_t *report, const char *path) {
    size_t size;
    char *text = vt_read_decoded(path, &size);
    const char **patterns = NULL;
    if (text && (size > VT_MIB || strlen(text) != size))
        vt_error("%s is no file of suppressions: those are text, of at most 1 MiB",
                 vt_input_name(path));
    else if (text)
        patterns = parse(text, vt_input_name(path));
    if (patterns)
        vt_suppress(report, patterns);
    free(text);
    return patterns != NULL;
}
