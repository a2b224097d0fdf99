/* A program can give a code object any bytes for a table, so every read is within its size. */
#include "stack/python_line.h"

#include <stdbool.h>

static int answer(int64_t line) {
    return line > 0 && line <= INT32_MAX ? (int)line : 0;
}

/* 3.9: pairs of steps, in bytecode and in lines, to where each line starts. */
static int from_starts(struct vt_python_lines lines, int64_t offset) {
    int64_t line = lines.first, start = 0;
    for (size_t at = 0; at + 1 < lines.size; at += 2) {
        start += lines.table[at];
        if (start > offset)
            return answer(line);
        line += (int8_t)lines.table[at + 1];
    }
    return answer(line);
}

/* 3.10: pairs of a range's length and the step to its line. */
static int from_ranges(struct vt_python_lines lines, int64_t offset) {
    int64_t line = lines.first, end = 0;
    for (size_t at = 0; at + 1 < lines.size; at += 2) {
        bool none = (int8_t)lines.table[at + 1] == INT8_MIN;
        end += lines.table[at];
        line += none ? 0 : (int8_t)lines.table[at + 1];
        if (offset < end)
            return answer(none ? 0 : line);
    }
    return answer(0);
}

/* Six bits a byte, the lowest first, and the sign in the lowest of all. */
static int64_t signed_varint(struct vt_python_lines lines, size_t *at) {
    int64_t value = 0;
    for (int shift = 0, more = 1; more && shift < 36 && *at < lines.size; shift += 6) {
        more = lines.table[*at] & 64;
        value |= (int64_t)(lines.table[(*at)++] & 63) << shift;
    }
    return value & 1 ? -(value >> 1) : value >> 1;
}

/* From 3.11: entries whose first byte alone has the top bit, with a form and a length below it. */
static int from_locations(struct vt_python_lines lines, int64_t offset) {
    enum { FIRST_ONE_LINE = 10, FIRST_LONG = 13, NONE = 15 };
    int64_t line = lines.first, end = 0;
    for (size_t at = 0; at < lines.size;) {
        unsigned head = lines.table[at++], form = head >> 3 & 15;
        if (head < 128)
            continue;
        if (form >= FIRST_ONE_LINE && form != NONE)
            line += form < FIRST_LONG ? form - FIRST_ONE_LINE : signed_varint(lines, &at);
        end += 2 * (int64_t)((head & 7) + 1);
        if (offset < end)
            return answer(form == NONE ? 0 : line);
    }
    return answer(0);
}

int vt_python_line(int minor, struct vt_python_lines lines, int64_t offset) {
    if (offset < 0)
        return answer(lines.first);
    if (minor >= 11)
        return from_locations(lines, offset);
    return minor == 10 ? from_ranges(lines, offset) : from_starts(lines, offset);
}
