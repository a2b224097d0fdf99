/* The file, function and line of an instruction in a code object. Call these without the lock. */
#ifndef VT_PYTHON_CODE_H
#define VT_PYTHON_CODE_H

#include "base/base.h"
#include "stack/python_build.h"
#include "vramtrack/ledger.h"

struct vt_python_frame {
    vt_ref file, function;
    int line;
    uint8_t landmark; /* an enum vt_landmark */
    bool entry;       /* the outermost frame of one native call of the interpreter */
};

struct vt_python_answer {
    const void *code;
    int32_t offset;
    uint32_t era;
    struct vt_python_frame frame;
};

/* One thread's earlier answers, in pairs. Zeroed when new. */
struct vt_python_answers {
    struct vt_python_answer pairs[1024][2];
};

/* A number that changes whenever a code object's address may have become another's. */
uint32_t vt_python_era(const struct vt_python *python);

/* For vt_python_describe. */
VT_RARE struct vt_python_frame vt_python_work_out(struct vt_python_answer pair[2],
                                                  const struct vt_python_layout *layout,
                                                  const void *code, int32_t offset, uint32_t era);

/* `offset` counts bytes of bytecode. The result's `entry` is false. */
VT_INLINE struct vt_python_frame vt_python_describe(struct vt_python_answers *answers,
                                                    const struct vt_python_layout *layout,
                                                    const void *code, int32_t offset,
                                                    uint32_t era) {
    uint64_t spread = ((uintptr_t)code + ((uint64_t)offset << 24)) * 0x9e3779b97f4a7c15;
    struct vt_python_answer *pair = answers->pairs[(spread >> 48) % VT_COUNT(answers->pairs)];
    for (int i = 0; i < 2; i++)
        if (pair[i].code == code && pair[i].offset == offset && pair[i].era == era)
            return pair[i].frame;
    return vt_python_work_out(pair, layout, code, offset, era);
}

/* Characters of one width, as a str object has them. */
struct vt_python_text {
    const void *characters;
    size_t count;
    unsigned width;
};

/* Returns `buffer`. This alone may be called with the lock. */
const char *vt_python_utf8(struct vt_python_text text, char *buffer, size_t size);

#endif
