/* What the notebook extension of the Python package calls. It is no part of vramtrack.h. */
#include "ledger/store.h"
#include "ledger/stretch.h"

static void begin_stretch(void) {
    if (!vt_lock())
        return;
    vt_stretch_begin();
    vt_unlock();
}

/* Returns false if tracking has stopped, so that nothing is known of the stretch. */
static bool end_stretch(void) {
    if (!vt_lock())
        return false;
    vt_stretch_end();
    vt_unlock();
    return true;
}

/* How often GPU memory has run out. */
static uint64_t lacks_of_memory(void) {
    const struct vt_ledger_header *header = VT_LOAD(vt_store_header);
    return header ? VT_LOAD(header->last_oom_stamp) : 0;
}

/* tools/python/vramtrack/_notebook.py declares the same members. */
VT_EXPORT const struct {
    void (*begin_stretch)(void);
    bool (*end_stretch)(void);
    uint64_t (*lacks_of_memory)(void);
} vramtrack_notebook_1 = {begin_stretch, end_stretch, lacks_of_memory};
