/* The line of an instruction, from a code object's line table.
 *
 * PyCode_Addr2Line will not do without the GIL: from 3.11 it reads tables that a tracing thread
 * may be filling. The line table itself never changes. */
#ifndef VT_PYTHON_LINE_H
#define VT_PYTHON_LINE_H

#include <stddef.h>
#include <stdint.h>

struct vt_python_lines {
    const uint8_t *table;
    size_t size;
    int first; /* the line that the table counts from */
};

/* `minor` is Python's minor version, and `offset` counts bytes of bytecode. Returns 0 for an
 * instruction that has no line. */
int vt_python_line(int minor, struct vt_python_lines lines, int64_t offset);

#endif
