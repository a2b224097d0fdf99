/* Errors, memory and strings for the command. */
#ifndef VT_TOOLS_BASE_H
#define VT_TOOLS_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define VT_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define VT_MIN(a, b) ((a) < (b) ? (a) : (b))
#define VT_MAX(a, b) ((a) > (b) ? (a) : (b))
#define VT_PRINTF(position) __attribute__((format(printf, position, (position) + 1)))
#define VT_MIB ((int64_t)1 << 20)

enum { VT_EXIT_OK, VT_EXIT_NO, VT_EXIT_USAGE, VT_EXIT_CANNOT_JUDGE };

/* Prints "vramtrack: ..." on stderr, safe for a terminal, and returns false. */
bool vt_error(const char *format, ...) VT_PRINTF(1);

/* Ends the command with a message if `memory` is NULL. */
void *vt_checked(void *memory) __attribute__((returns_nonnull));

/* These return zeroed memory and formatted text that nobody frees: both live until the command
 * ends. */
void *vt_keep(size_t size) __attribute__((returns_nonnull));
char *vt_format(const char *format, ...) VT_PRINTF(1) __attribute__((returns_nonnull));

/* For a command that runs on: gives back all that was kept since the mark. No lasting cache, such
 * as that of symbols, may have been filled in between. */
struct vt_kept {
    void *block;
    size_t used;
};
struct vt_kept vt_keep_mark(void);
void vt_keep_release(struct vt_kept mark);

void vt_sort_numbers(int64_t *numbers, size_t count);

static inline bool vt_starts(const char *text, const char *prefix) {
    return text && !strncmp(text, prefix, strlen(prefix));
}

static inline bool vt_contains(const char *text, const char *part) {
    return text && strstr(text, part);
}

static inline bool vt_equal(const char *a, const char *b) {
    return a && b && !strcmp(a, b);
}

static inline bool vt_ends(const char *text, const char *suffix) {
    return text && strlen(text) >= strlen(suffix) &&
           !strcmp(text + strlen(text) - strlen(suffix), suffix);
}

static inline const char *vt_basename(const char *path) {
    const char *slash = path ? strrchr(path, '/') : NULL;
    return slash ? slash + 1 : path;
}

static inline const char *vt_or(const char *text, const char *otherwise) {
    return text ? text : otherwise;
}

static inline const char *vt_plural(int64_t count) {
    return count == 1 ? "" : "s";
}

#endif
