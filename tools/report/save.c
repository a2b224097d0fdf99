#include "report/save.h"

#include <uthash.h>

#include "base/files.h"

/* The report, its list of processes, a process, and the lists in it get a line for each member. */
enum { SPREAD_DEPTH = 4 };

/* The ranks of a job share their equal frames and sites (load/parse.h), so each is spelled only
 * once. Without that, writing many ranks takes longer than reading them. */
static struct spelling {
    const json_t *value;
    char *text;
    UT_hash_handle hh;
} * spellings;

static void write_line(FILE *out, const json_t *value, size_t flags) {
    struct spelling *known;
    HASH_FIND_PTR(spellings, &value, known);
    char *text = known ? known->text : json_dumps(value, flags | JSON_ENCODE_ANY);
    fputs(vt_or(text, "null"), out);
    if (known)
        return;
    if (value->refcount == 1) {
        free(text);
        return;
    }
    known = vt_keep(sizeof *known);
    *known = (struct spelling){.value = value, .text = text};
    HASH_ADD_PTR(spellings, value, known);
}

static void forget_spellings(void) {
    for (struct spelling *known = spellings; known; known = known->hh.next)
        free(known->text);
    HASH_CLEAR(hh, spellings);
}

/* Jansson indents either everything or nothing, so this lays out the outer levels. `flags` are
 * Jansson's, for the values that get one line. */
static void write_value(FILE *out, json_t *value, int depth, size_t flags) {
    size_t count = json_array_size(value) + json_object_size(value);
    if (depth == SPREAD_DEPTH || !count) {
        write_line(out, value, flags);
        return;
    }
    bool array = json_is_array(value);
    void *member = json_object_iter(value);
    fputc(array ? '[' : '{', out);
    for (size_t i = 0; i < count; i++) {
        fprintf(out, "%s\n%*s", i ? "," : "", depth + 1, "");
        if (array) {
            write_value(out, json_array_get(value, i), depth + 1, flags);
            continue;
        }
        json_t *key = json_string(json_object_iter_key(member));
        json_dumpf(key, out, JSON_ENCODE_ANY);
        fputs(": ", out);
        bool has_columns = vt_equal(json_string_value(key), "timeline") ||
                           vt_equal(json_string_value(key), "history");
        json_decref(key);
        write_value(out, json_object_iter_value(member), depth + 1,
                    has_columns ? JSON_COMPACT : flags);
        member = json_object_iter_next(value, member);
    }
    fprintf(out, "\n%*s%c", depth, "", array ? ']' : '}');
}

void vt_write_json(FILE *out, const json_t *report) {
    write_value(out, (json_t *)report, 0, 0);
    fputc('\n', out);
    forget_spellings();
}

void vt_write_dense_json(FILE *out, const json_t *value) {
    json_dumpf(value, out, JSON_COMPACT | JSON_ENCODE_ANY);
}

const char *vt_save(const json_t *report, const char *path, const char *folder, const char *program,
                    int64_t pid) {
    char *bytes;
    size_t size;
    FILE *out = vt_checked(open_memstream(&bytes, &size));
    vt_write_json(out, report);
    fclose(out);
    if (path)
        path = vt_write_file(path, bytes, size) ? path : NULL;
    else if (vt_make_folder(folder))
        path = vt_write_new_file(
            vt_format("%s/vramtrack.%.100s.%lld", folder, vt_basename(program), (long long)pid),
            bytes, size);
    free(bytes);
    return path;
}
