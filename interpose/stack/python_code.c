/* A loop comes back to the same instructions, so each answer is kept by its code object's address.
 * But a freed code object's address is soon another's, and without the GIL we cannot hold a
 * reference. So we stand in front of the code type's destructor, and count its calls: an answer
 * holds for as long as that count stays the same. */
#include "stack/python_code.h"

#include "ledger/text.h"
#include "stack/landmarks.h"
#include "stack/python_line.h"
#include "stack/python_names.h"

enum { OBJECT_SIZE = 16, STR_STATE = 32, BYTES_DATA = 32, TYPE_DESTRUCTOR = 48 };

typedef void destructor(void *object);

static destructor *free_code;
static uint32_t eras;

static void count_and_free_code(void *code) {
    __atomic_add_fetch(&eras, 1, __ATOMIC_RELEASE);
    VT_LOAD(free_code)(code);
}

uint32_t vt_python_era(const struct vt_python *python) {
    destructor **slot = (destructor **)((char *)python->code_type + TYPE_DESTRUCTOR);
    destructor *found = VT_LOAD(*slot), *none = NULL;
    if (found == count_and_free_code)
        return VT_LOAD(eras);
    /* Only once: if another tool has since put its own there, that one may call ours. No answer is
     * then used twice. */
    if (__atomic_compare_exchange_n(&free_code, &none, found, false, __ATOMIC_ACQ_REL,
                                    __ATOMIC_ACQUIRE))
        VT_STORE(*slot, count_and_free_code);
    return __atomic_add_fetch(&eras, 2, __ATOMIC_ACQ_REL) - 1;
}

static struct vt_python_text read_text(const struct vt_python_layout *layout, const char *str) {
    unsigned state = VT_FIELD(unsigned, str, STR_STATE);
    bool compact = state >> 5 & 1, ascii = state >> 6 & 1;
    const char *after = str + (compact && ascii ? layout->ascii : layout->wide);
    /* An instance of a subclass of str keeps its characters apart. */
    return (struct vt_python_text){compact ? after : VT_FIELD(char *, after, 0),
                                   VT_FIELD(size_t, str, OBJECT_SIZE), state >> 2 & 7};
}

const char *vt_python_utf8(struct vt_python_text text, char *buffer, size_t size) {
    unsigned char *out = (unsigned char *)buffer;
    for (size_t i = 0; i < text.count && (char *)out + 5 <= buffer + size; i++) {
        uint32_t point = 0;
        memcpy(&point, (const char *)text.characters + i * text.width, VT_MIN(text.width, 4U));
        /* Python keeps a path's undecodable bytes as U+DC80 to U+DCFF. */
        if (point < 0x80 || (point >= 0xdc80 && point <= 0xdcff)) {
            *out++ = (unsigned char)point;
            continue;
        }
        int tail = 1 + (point >= 0x800) + (point >= 0x10000);
        *out++ = (unsigned char)(0xff80 >> tail | point >> 6 * tail);
        while (tail--)
            *out++ = (unsigned char)(0x80 | (point >> 6 * tail & 0x3f));
    }
    *out = 0;
    return buffer;
}

/* Locked. Leaves the name as it is in `buffer`. */
static vt_ref store_name(const struct vt_python_layout *layout, const char *str,
                         char buffer[VT_TEXT_LIMIT]) {
    return vt_python_name(vt_python_utf8(read_text(layout, str), buffer, VT_TEXT_LIMIT));
}

struct vt_python_frame vt_python_work_out(struct vt_python_answer pair[2],
                                          const struct vt_python_layout *layout, const void *code,
                                          int32_t offset, uint32_t era) {
    static char file[VT_TEXT_LIMIT], function[VT_TEXT_LIMIT];
    const char *table = VT_FIELD(char *, code, layout->table);
    struct vt_python_lines lines = {(const uint8_t *)table + BYTES_DATA,
                                    VT_FIELD(size_t, table, OBJECT_SIZE),
                                    VT_FIELD(int, code, layout->first_line)};
    struct vt_python_frame frame = {.line = vt_python_line(layout->minor, lines, offset)};
    if (!vt_lock())
        return frame;
    frame.file = store_name(layout, VT_FIELD(char *, code, layout->file), file);
    frame.function = store_name(layout, VT_FIELD(char *, code, layout->name), function);
    frame.landmark = vt_landmark_of(file, function);
    vt_unlock();
    if (pair[0].era == era)
        pair[1] = pair[0];
    pair[0] = (struct vt_python_answer){code, offset, era, frame};
    return frame;
}
