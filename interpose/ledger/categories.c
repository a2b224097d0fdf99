#include "ledger/categories.h"

#include "base/table.h"
#include "ledger/store.h"

static VT_PER_PROCESS struct vt_table records; /* by the site's ref */

VT_RARE static struct vt_categories_record *add_record(vt_ref site) {
    struct vt_categories_record fresh = {.site = site};
    void *record = vt_store_add(VT_RECORD_CATEGORIES, &fresh, sizeof fresh, NULL);
    (void)vt_table_exchange(&records, site, (uintptr_t)record);
    return record;
}

/* The site's record, with its split at the latest peak kept. NULL after giving up. */
static struct vt_categories_record *before_change(const struct vt_site *site) {
    struct vt_categories_record *record =
        (void *)vt_table_get(&records, site->ref) ?: add_record(site->ref);
    uint64_t stamp = site->account->record->max_stamp[VT_TENSORS];
    if (record && record->stamp != stamp) {
        memcpy(record->at_max, record->current, sizeof record->at_max);
        VT_STORE(record->stamp, stamp);
    }
    return record;
}

static void move(int64_t *sizes, const struct vt_block *block, enum vt_category category) {
    if (block->use.category)
        sizes[block->use.category] -= block->bytes;
    if (category)
        sizes[category] += block->bytes;
}

void vt_category_set(struct vt_block *block, enum vt_category category) {
    struct vt_categories_record *record =
        category == block->use.category ? NULL : before_change(block->site);
    if (!record)
        return;
    move(record->total, block, category);
    move(record->current, block, category);
    if (block->since.max != (uint32_t)record->stamp)
        move(record->at_max, block, category);
    block->use.category = category;
}

void vt_category_leave(const struct vt_block *block) {
    struct vt_categories_record *record = block->use.category ? before_change(block->site) : NULL;
    if (record)
        record->current[block->use.category] -= block->bytes;
}
