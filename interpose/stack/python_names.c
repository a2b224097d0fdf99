/* A template engine or a tracer compiles code under a new name each time: "<rule 17>",
 * "/tmp/tmp8x2k.py". Each name would be a new stack and a new site, without end. Names that differ
 * only in words with digits are a family, whose late members share one name: "<rule *>". */
#include "stack/python_names.h"

#include "base/table.h"
#include "ledger/text.h"

enum { MOST_IN_FAMILY = 100, MOST_NAMES = 8192 };

static VT_PER_PROCESS struct vt_table families; /* how many names each has, by its pattern's hash */
static VT_PER_PROCESS unsigned names;

/* Returns the pattern's length. */
static size_t pattern_of(const char *name, char pattern[VT_TEXT_LIMIT]) {
#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
    char *out = pattern;
    for (const char *end = name + strnlen(name, VT_TEXT_LIMIT - 1); name < end;) {
        size_t word = VT_MIN(strspn(name, DIGITS LETTERS), (size_t)(end - name));
        if (strspn(name, LETTERS) < word)
            *out++ = '*';
        else
            out = mempcpy(out, name, word = VT_MAX(word, 1U));
        name += word;
    }
    *out = 0;
    return (size_t)(out - pattern);
}

/* A notebook's cells are a family too, but a person types them and wants to see each. */
static bool is_cell(const char *name) {
    return strstr(name, "/ipykernel_") || strstr(name, "<ipython-input-");
}

vt_ref vt_python_name(const char *name) {
    static char pattern[VT_TEXT_LIMIT];
    vt_ref ref = vt_text_if_stored(name);
    if (ref)
        return ref;
    uint64_t family = vt_hash(0, pattern, pattern_of(name, pattern));
    uint64_t members = vt_table_get(&families, family);
    if (members >= MOST_IN_FAMILY && (!is_cell(name) || names >= MOST_NAMES))
        return vt_text(pattern);
    if (names >= MOST_NAMES)
        return vt_text("<too many names>");
    names++;
    (void)vt_table_exchange(&families, family, members + 1);
    return vt_text(name);
}
