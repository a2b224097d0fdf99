/* The ranks of a job have the same frames and nearly the same sites. Parsed one by one, a thousand
 * ranks would take gigabytes. So the elements of a process's lists are cut out of the text and
 * looked up by their spelling, and so are the members of a new one. The parser sees only what is
 * new, and the outline. */
#include "load/parse.h"

#include <ctype.h>

#define HASH_FUNCTION(key, size, result) ((result) = (unsigned)crc32(0, (const Bytef *)(key), size))
#include <uthash.h>
#include <zlib.h>

#define SPACE " \t\r\n"

enum { ELEMENT_DEPTH = 5, NESTING_LIMIT = 64, LONGEST_SHARED = 4096, REMEMBERED_BYTES = 16 << 20 };

struct shared {
    json_t *value;
    UT_hash_handle hh;
    char key[];
};

struct table {
    struct shared *entries;
    size_t bytes;
};

static json_t *recall(const struct table *table, const void *key, size_t size) {
    struct shared *entry;
    HASH_FIND(hh, table->entries, key, size, entry);
    return entry ? json_incref(entry->value) : NULL;
}

static void remember(struct table *table, const void *key, size_t size, json_t *value) {
    if (table->bytes + size > REMEMBERED_BYTES)
        return;
    struct shared *entry = vt_keep(sizeof *entry + size);
    table->bytes += sizeof *entry + size;
    entry->value = json_incref(value);
    memcpy(entry->key, key, size);
    HASH_ADD(hh, table->entries, key, size, entry);
}

/* Other tools write 1024 back as 1024.0 or 1.024e3. Returns a new reference. */
static json_t *with_whole_numbers(json_t *value) {
    double real = json_real_value(value);
    if (json_is_real(value) && real > -9e18 && real < 9e18 && real == (double)(json_int_t)real)
        return json_integer((json_int_t)real);
    for (size_t i = 0; i < json_array_size(value); i++)
        json_array_set_new(value, i, with_whole_numbers(json_array_get(value, i)));
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
        json_object_iter_set_new(value, at, with_whole_numbers(json_object_iter_value(at)));
    return json_incref(value);
}

static json_t *by_jansson(const char *text, size_t size) {
    json_t *parsed = json_loadb(text, size, JSON_DECODE_ANY | JSON_REJECT_DUPLICATES, NULL);
    json_t *value = with_whole_numbers(parsed);
    json_decref(parsed);
    return value;
}

/* Finds the next of `marks` outside a string, or the NUL at the end. `marks` must start with '"'.
 */
static const char *next_mark(const char *at, const char *marks) {
    while (*(at += strcspn(at, marks)) == '"') {
        for (at++; *(at += strcspn(at, "\"\\")) == '\\' && at[1];)
            at += 2;
        at += *at != 0;
    }
    return at;
}

/* Finds the comma or the bracket that ends the value at `at`. */
static const char *end_of_value(const char *at) {
    for (int depth = 0; *(at = next_mark(at, depth ? "\"{}[]" : "\"{}[],")); at++)
        if (*at == ',' || (depth += *at == '{' || *at == '[' ? 1 : -1) < 0)
            break;
    return at;
}

/* There are too many sizes to remember them all. But those of one site are often equal, so the
 * recent ones are shared. */
static json_t *number_from(const char *text, size_t size) {
    static json_t *recent[1024];
    json_int_t number = 0;
    for (size_t i = 0; i < size; i++)
        number = number * 10 + (text[i] - '0');
    json_t **slot = &recent[(uint64_t)number * 0x9e3779b97f4a7c15 >> 54];
    if (!*slot || json_integer_value(*slot) != number) {
        json_decref(*slot);
        *slot = json_integer(number);
    }
    return json_incref(*slot);
}

static json_t *from_members(const char *at, const char *last);
static json_t *from_items(const char *at, const char *last);

/* Returns the value that this text has had before, or parses it. Long values, such as a timeline's,
 * hardly repeat and are not remembered. */
static json_t *shared_from(struct table *table, const char *text, size_t size) {
    json_t *value = size <= LONGEST_SHARED ? recall(table, text, size) : NULL;
    if (value)
        return value;
    if (size && (*text == '{' || *text == '['))
        value = (*text == '{' ? from_members : from_items)(text, text + size - 1);
    if (!value)
        value = by_jansson(text, size);
    if (value && size <= LONGEST_SHARED)
        remember(table, text, size, value);
    return value;
}

static json_t *value_from(const char *text, size_t size) {
    static struct table values;
    if (size && size < 19 && strspn(text, "0123456789") == size && (*text != '0' || size == 1))
        return number_from(text, size);
    return shared_from(&values, text, size);
}

static json_t *from_items(const char *at, const char *last) {
    json_t *list = json_array();
    do {
        const char *item = at + 1 + strspn(at + 1, SPACE);
        at = end_of_value(item);
        if (json_array_append_new(list, value_from(item, (size_t)(at - item))))
            break;
        if (at == last && *at == ']')
            return list;
    } while (*at == ',');
    json_decref(list);
    return NULL;
}

/* Builds an object of shared values. NULL for anything unusual, such as a key with an escape. */
static json_t *from_members(const char *at, const char *last) {
    json_t *object = json_object();
    for (size_t count = 1; *at == (count == 1 ? '{' : ','); count++) {
        char key[32];
        at += 1 + strspn(at + 1, SPACE);
        size_t size = *at == '"' ? 0 : sizeof key;
        while (size < sizeof key && (islower((unsigned char)at[1 + size]) || at[1 + size] == '_'))
            size++;
        if (size >= sizeof key || strncmp(at + 1 + size, "\":", 2) != 0)
            break;
        *(char *)mempcpy(key, at + 1, size) = 0;
        const char *value = at + size + 3 + strspn(at + size + 3, SPACE);
        at = end_of_value(value);
        if (json_object_set_new_nocheck(object, key, value_from(value, (size_t)(at - value))) ||
            json_object_size(object) != count)
            break;
        if (at == last && *at == '}')
            return object;
    }
    json_decref(object);
    return NULL;
}

/* Writes the text with {} for each element, and collects the elements. Returns how deep the text
 * is nested, or -1 if an element is not JSON. */
static int cut_out(const char *text, size_t size, FILE *outline, json_t *elements) {
    static struct table known;
    const char *copied = text, *start = NULL;
    int depth = 0, deepest = 0;
    for (const char *at = text; deepest <= NESTING_LIMIT && *(at = next_mark(at, "\"{}[]")); at++) {
        if (*at == '{' || *at == '[') {
            if (++depth == ELEMENT_DEPTH)
                start = *at == '{' ? at : NULL;
            deepest = VT_MAX(deepest, depth);
        } else if (depth-- == ELEMENT_DEPTH && start) {
            if (json_array_append_new(elements,
                                      shared_from(&known, start, (size_t)(at + 1 - start))))
                return -1;
            fwrite(copied, 1, (size_t)(start - copied), outline);
            fputs("{}", outline);
            copied = at + 1;
        }
    }
    fwrite(copied, 1, size - (size_t)(copied - text), outline);
    return deepest;
}

/* Returns what goes in place of `value`, or NULL if that stays. Members keep their order. */
static json_t *put_back(json_t *value, int depth, const json_t *elements, size_t *next) {
    if (depth == ELEMENT_DEPTH)
        return json_is_object(value) ? json_array_get(elements, (*next)++) : NULL;
    json_t *element;
    for (size_t i = 0; i < json_array_size(value); i++)
        if ((element = put_back(json_array_get(value, i), depth + 1, elements, next)))
            json_array_set(value, i, element);
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
        if ((element = put_back(json_object_iter_value(at), depth + 1, elements, next)))
            json_object_iter_set(value, at, element);
    return NULL;
}

/* It parses the whole text again, so that the line's number is that in the file. */
static void name_fault(const char *text, size_t size, const char *name) {
    json_error_t error;
    json_decref(json_loadb(text, size, JSON_REJECT_DUPLICATES, &error));
    if (json_error_code(&error) == json_error_premature_end_of_input ||
        (json_error_code(&error) != json_error_end_of_input_expected &&
         (size_t)error.position + 3 >= size && text[size - 1] != '}' && text[size - 1] != '\n'))
        vt_error("%s is cut off: it ends within line %d", name, error.line);
    else
        vt_error("%s is not valid JSON: line %d: %s", name, error.line, error.text);
}

json_t *vt_parse(const char *text, size_t size, const char *name, const char *what) {
    size_t start = strspn(text, SPACE), length, next = 0;
    if (text[start] != '{') {
        vt_error("%s is %s", name, start == size ? "empty" : vt_format("not %s", what));
        return NULL;
    }
    char *outline;
    FILE *stream = vt_checked(open_memstream(&outline, &length));
    json_t *elements = json_array(), *json = NULL;
    int depth = cut_out(text, size, stream, elements);
    (void)vt_checked(fclose(stream) ? NULL : outline);
    if (depth > NESTING_LIMIT)
        vt_error("%s is nested deeper than the limit of %d levels", name, NESTING_LIMIT);
    else if (depth >= 0 && (json = by_jansson(outline, length)))
        (void)put_back(json, 1, elements, &next);
    else
        name_fault(text, size, name);
    json_decref(elements);
    free(outline);
    return json;
}
