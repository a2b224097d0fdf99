#include "base/base.h"

#include <stdarg.h>

#include "base/utf8.h"

void *vt_checked(void *memory) {
    if (memory)
        return memory;
    fputs("vramtrack: out of memory\n", stderr);
    exit(VT_EXIT_USAGE);
}

/* Blocks stay linked, so that a leak checker reports only real leaks. */
static struct block {
    struct block *previous;
    size_t used, size;
    _Alignas(16) char bytes[];
} * last;

void *vt_keep(size_t size) {
    size = (size + 15) & ~(size_t)15;
    if (!last || last->size - last->used < size) {
        size_t room = VT_MAX(size, (size_t)256 << 10);
        struct block *block = vt_checked(calloc(1, sizeof *block + room));
        block->previous = last;
        block->size = room;
        last = block;
    }
    last->used += size;
    return last->bytes + last->used - size;
}

struct vt_kept vt_keep_mark(void) {
    return (struct vt_kept){last, last ? last->used : 0};
}

void vt_keep_release(struct vt_kept mark) {
    while (last && last != mark.block) {
        struct block *previous = last->previous;
        free(last);
        last = previous;
    }
    if (!last)
        return;
    memset(last->bytes + mark.used, 0, last->used - mark.used);
    last->used = mark.used;
}

static char *format_list(const char *format, va_list arguments) {
    char *text = NULL;
    int length = vasprintf(&text, format, arguments);
    (void)vt_checked(length < 0 ? NULL : text);
    char *kept = memcpy(vt_keep((size_t)length + 1), text, (size_t)length + 1);
    free(text);
    return kept;
}

char *vt_format(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = format_list(format, arguments);
    va_end(arguments);
    return text;
}

bool vt_error(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *message = format_list(format, arguments);
    va_end(arguments);
    char *printable = vt_keep(vt_spell_out(NULL, message, true) + 1);
    (void)vt_spell_out(printable, message, true);
    fprintf(stderr, "vramtrack: %s\n", printable);
    return false;
}

static int ascending(const void *left, const void *right) {
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

void vt_sort_numbers(int64_t *numbers, size_t count) {
    qsort(numbers, count, sizeof *numbers, ascending);
}
