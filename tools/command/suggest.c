/* "Did you mean": the known word that is most like a mistyped one. */
#include <ctype.h>
#include <strings.h>

#include "command/commands.h"

enum { LONGEST_WORD = 40, SHORTEST_PART = 3 };

/* The fewest insertions, deletions, replacements and swaps of neighbours that turn one word into
 * the other, whatever their case. Both are at most LONGEST_WORD long. */
static int distance(const char *a, const char *b) {
    int edits[LONGEST_WORD + 1][LONGEST_WORD + 1] = {0}, rows = (int)strlen(a),
                                               columns = (int)strlen(b);
    for (int i = 0; i <= rows; i++) {
        for (int j = 0; j <= columns; j++) {
            if (!i || !j) {
                edits[i][j] = i + j;
                continue;
            }
            bool same = tolower((unsigned char)a[i - 1]) == tolower((unsigned char)b[j - 1]);
            int best = VT_MIN(edits[i - 1][j], edits[i][j - 1]) + 1;
            best = VT_MIN(best, edits[i - 1][j - 1] + !same);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = VT_MIN(best, edits[i - 2][j - 2] + 1);
            edits[i][j] = best;
        }
    }
    return edits[rows][columns];
}

/* A word is like a choice if a third of it is mistyped, or if one is the start of the other. */
static bool is_like(const char *typed, const char *choice, int edits) {
    size_t shorter = VT_MIN(strlen(typed), strlen(choice));
    return (size_t)edits <= VT_MAX(strlen(typed), strlen(choice)) / 3 ||
           (shorter >= SHORTEST_PART && !strncasecmp(typed, choice, shorter));
}

const char *vt_suggestion(const char *typed, const char *prefix, const char *choices) {
    const char *best = NULL;
    int fewest = LONGEST_WORD;
    char *rest = vt_format("%s", choices);
    for (const char *choice; (choice = strsep(&rest, "|"));) {
        /* A word in capitals, such as SIZE, stands for a value and is none. */
        if (!islower((unsigned char)*choice) ||
            VT_MAX(strlen(typed), strlen(choice)) > LONGEST_WORD)
            continue;
        int edits = distance(typed, choice);
        if (edits < fewest && is_like(typed, choice, edits)) {
            best = choice;
            fewest = edits;
        }
    }
    return best ? vt_format("; did you mean %s%s?", prefix, best) : "";
}

const char *vt_flag_suggestion(const char *typed, const struct vt_flag_row *flags) {
    const char *names = "help|version";
    for (; flags->name; flags++)
        names = vt_format("%s|%s", names, flags->name);
    typed += strspn(typed, "-");
    return vt_suggestion(vt_format("%.*s", (int)strcspn(typed, "="), typed), "--", names);
}
