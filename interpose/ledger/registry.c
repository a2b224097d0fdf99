#include "ledger/registry.h"

#include "ledger/store.h"

static VT_PER_PROCESS struct vt_account *accounts, *by_slot[VT_MAX_DEVICES + 1];

VT_RARE static struct vt_account *add_account(int ordinal) {
    struct vt_account *account;
    vt_ref ref;
    struct vt_account_record fresh = {.ordinal = ordinal};
    struct vt_account_record *record = vt_store_add(VT_RECORD_ACCOUNT, &fresh, sizeof fresh, &ref);
    if (!record || !(account = vt_new(sizeof *account)))
        return NULL;
    *account = (struct vt_account){.record = record, .ref = ref, .slot = ordinal + 1};
    LL_APPEND(accounts, account);
    return by_slot[ordinal + 1] = account;
}

struct vt_account *vt_account(int ordinal) {
    return by_slot[ordinal + 1] ? by_slot[ordinal + 1] : add_account(ordinal);
}

struct vt_account *vt_accounts(void) {
    return accounts;
}
