#include "ledger/failures.h"

#include "base/base.h"
#include "ledger/marks.h"
#include "ledger/store.h"
#include "vramtrack/cuda_abi.h"

struct failure {
    uint32_t key[4];
    struct vt_failure_record *record;
    vt_ref ref;
    UT_hash_handle hh;
};

static VT_PER_PROCESS struct failure *failures;
static VT_PER_PROCESS vt_ref just_counted; /* 0 unless it was a lack of device memory */

/* The header's stamp goes first: no failure may point to an instant that has no figures yet. */
static void mark_instant(struct vt_failure_record *failure) {
    struct vt_ledger_header *header = vt_header();
    const struct vt_account_record *account = vt_store_at(failure->account);
    uint64_t stamp = ++header->last_oom_stamp;
    failure->allocations = account->allocations;
    VT_STORE(failure->first_oom, failure->first_oom || stamp == 1);
    VT_STORE(failure->last_oom_stamp, stamp);
}

struct vt_failure_record *vt_failure_count(struct vt_failure_record failure) {
    struct failure *entry,
        wanted = {.key = {failure.account, failure.api, failure.stack, (uint32_t)failure.error}};
    VT_FIND(failures, &wanted.key, entry);
    if (entry) {
        entry->record->count++;
    } else {
        failure.count = 1;
        wanted.record = vt_store_add(VT_RECORD_FAILURE, &failure, sizeof failure, &wanted.ref);
        if (!wanted.record || !(entry = vt_new(sizeof *entry)))
            return NULL;
        *entry = wanted;
        VT_ADD(failures, entry);
    }
    vt_mark_failure(entry->ref, failure.error == CUDA_ERROR_OUT_OF_MEMORY);
    entry->record->last_bytes = failure.bytes;
    entry->record->last_free = -1;
    just_counted = failure.error == CUDA_ERROR_OUT_OF_MEMORY && failure.account ? entry->ref : 0;
    if (just_counted)
        mark_instant(entry->record);
    return entry->record;
}

void vt_failure_keep_state(struct vt_failure_facts facts) {
    if (just_counted)
        vt_pool_state_keep(just_counted, facts);
    just_counted = 0;
}
