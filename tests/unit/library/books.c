#include "books.h"

#include "ledger/store.h"
#include "ledger/text.h"

/* The linker makes the list of allocators only if there is one. */
static VT_ALLOCATOR struct vt_allocator spare_allocator;

int start_afresh(void **state) {
    (void)state;
    vt_forget_parent();
    return !vt_header();
}

struct vt_site *site_named(const char *name, enum vt_kind kind) {
    return vt_site(vt_account(0), (struct vt_site_key){.api = vt_text(name), .kind = kind});
}

int64_t now(enum vt_kind figure) {
    return vt_account(0)->record->current[figure];
}

int64_t most(enum vt_kind figure) {
    return vt_account(0)->record->max[figure];
}

int64_t share_of_peak(const struct vt_site *site) {
    return vt_share_at(site->record->at_peak, site->account->record->peak_stamp,
                       site->record->current);
}

void change(struct vt_site *site, int64_t bytes) {
    vt_site_add(site, bytes);
    vt_commit(site->account);
}

int main(void) {
    setenv("VRAMTRACK_SAMPLE_MS", "0", 1);
    return test_accounts() + test_blocks() + test_timeline() + test_windows() != 0;
}
