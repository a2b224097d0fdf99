#include "ledger/lines.h"

#include <string.h>

#include "ledger/store.h"

struct shared_line {
    struct line_key {
        vt_ref account, file;
        uint32_t kind, number;
    } key;
    int64_t bytes;
    vt_ref first_site;
    UT_hash_handle hh;
};

static VT_PER_PROCESS struct shared_line *lines;

enum worth { NOTHING, PACKAGE, OWN };

/* A cheap guess at the headline. Where it is wrong, the command says that a line has others in it.
 */
static enum worth worth_of(const char *file) {
    const char *package = strstr(file, "-packages/"), *name = strrchr(file, '/');
    if (package)
        return strncmp(package, "-packages/torch/", strlen("-packages/torch/")) ? PACKAGE : NOTHING;
    bool launcher = name && strstr(file, "/bin/") && !strchr(name, '.');
    bool ours = strstr(file, "/vramtrack/_process.py");
    return *file == '<' || launcher || ours || strstr(file, "/python3.") ? NOTHING : OWN;
}

static const struct vt_frame_record *python_line(const struct vt_stack_record *stack) {
    const struct vt_frame_record *best = NULL;
    enum worth most = NOTHING;
    for (uint32_t i = 0; i < stack->count && most < OWN; i++) {
        const struct vt_frame_record *frame = vt_store_at(stack->frames[i]);
        if (!(frame->flags & VT_FRAME_PYTHON) || !frame->file)
            continue;
        enum worth worth =
            worth_of(((const struct vt_string_record *)vt_store_at(frame->file))->text);
        if (worth > most) {
            most = worth;
            best = frame;
        }
    }
    return best;
}

void vt_line_join(struct vt_site *site) {
    site->record->line = site->ref;
    if (!vt_kind_asked(site->key.kind) || !site->key.stack)
        return;
    const struct vt_frame_record *frame = python_line(vt_store_at(site->key.stack));
    if (!frame)
        return;
    struct line_key key = {site->key.account, frame->file, site->key.kind, (uint32_t)frame->offset};
    struct shared_line *shared;
    VT_FIND(lines, &key, shared);
    if (!shared) {
        if (!(shared = vt_new(sizeof *shared)))
            return;
        *shared = (struct shared_line){.key = key, .first_site = site->ref};
        VT_ADD(lines, shared);
    }
    site->line_bytes = &shared->bytes;
    site->record->line = shared->first_site;
}
