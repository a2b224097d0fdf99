#include "ledger/text.h"

#include "base/table.h"
#include "ledger/store.h"

struct text {
    vt_ref ref;
    UT_hash_handle hh; /* the key is the text in the ledger */
};

struct note {
    struct vt_note_record key;
    UT_hash_handle hh;
};

static VT_PER_PROCESS struct text *texts;
static VT_PER_PROCESS struct note *notes;
static VT_PER_PROCESS struct vt_table literals;

vt_ref vt_text_if_stored(const char *text) {
    struct text *entry;
    HASH_FIND(hh, texts, text, strnlen(text, VT_TEXT_LIMIT - 1), entry);
    return entry ? entry->ref : 0;
}

vt_ref vt_text(const char *text) {
    static char buffer[sizeof(struct vt_string_record) + VT_TEXT_LIMIT];
    if (!text)
        return 0;
    vt_ref ref = vt_text_if_stored(text);
    if (ref)
        return ref;

    size_t size = strnlen(text, VT_TEXT_LIMIT - 1);
    struct text *entry;
    char *copy = buffer + sizeof(struct vt_string_record);
    memcpy(copy, text, size);
    copy[size] = 0;
    struct vt_string_record *record =
        vt_store_add(VT_RECORD_STRING, buffer, sizeof *record + size + 1, &ref);
    if (record && (entry = vt_new(sizeof *entry))) {
        entry->ref = ref;
        HASH_ADD_KEYPTR(hh, texts, record->text, size, entry);
    }
    return ref;
}

vt_ref vt_literal(const char *text) {
    vt_ref ref = (vt_ref)vt_table_get(&literals, (uintptr_t)text);
    if (ref || !vt_lock())
        return ref;
    if ((ref = vt_text(text)))
        vt_table_publish(&literals, (uintptr_t)text, ref);
    vt_unlock();
    return ref;
}

void vt_note(enum vt_note note, const char *text) {
    struct vt_note_record key = {.note = note, .text = vt_text(text)};
    struct note *entry;
    VT_FIND(notes, &key, entry);
    if (entry || !(entry = vt_new(sizeof *entry)))
        return;
    entry->key = key;
    VT_ADD(notes, entry);
    vt_store_add(VT_RECORD_NOTE, &key, sizeof key, NULL);
}
