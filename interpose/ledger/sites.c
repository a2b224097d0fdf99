#include "ledger/sites.h"

#include "base/slab.h"
#include "base/table.h"
#include "ledger/history.h"
#include "ledger/lines.h"
#include "ledger/store.h"
#include "ledger/stretch.h"
#include "ledger/unpooled.h"

static VT_PER_PROCESS struct vt_table sites;
static VT_PER_PROCESS struct vt_slab site_slab;

VT_RARE static struct vt_site *add_site(struct vt_account *account, struct vt_site_key key,
                                        uint64_t hash) {
    vt_ref ref, traits = key.traits ?: vt_segment_traits(key.kind, key.stack);
    struct vt_site_record fresh = {.account = key.account,
                                   .api = key.api,
                                   .stack = key.stack,
                                   .owner = key.owner,
                                   .kernel = key.kernel,
                                   .traits = traits,
                                   .kind = (uint16_t)key.kind};
    struct vt_site_record *record = vt_store_add(VT_RECORD_SITE, &fresh, sizeof fresh, &ref);
    struct vt_site *site = record ? vt_slab_take(&site_slab, sizeof *site) : NULL;
    struct vt_slot *slot = site ? vt_table_slot(&sites, hash) : NULL;
    if (!slot)
        return NULL;
    *site = (struct vt_site){.key = key, .record = record, .ref = ref, .account = account};
    if ((site->allocator = vt_allocator_of(traits)))
        site->allocator_figures = vt_allocator_figures(site->allocator, account->ref);
    vt_line_join(site);
    vt_table_set(&sites, slot, (uintptr_t)site);
    return site;
}

struct vt_site *vt_site_of(struct vt_account *account, vt_ref api, vt_ref stack, vt_ref owner,
                           vt_ref kernel, vt_ref traits, uint32_t kind) {
    if (!account)
        return NULL;
    struct vt_site_key key = {account->ref, api, stack, owner, kernel, traits, kind};
    uint64_t hash = ((uint64_t)key.stack << 32 | key.api) ^
                    vt_fold(((uint64_t)key.account << 32 | key.traits) + key.kind,
                            ((uint64_t)key.owner << 32 | key.kernel) ^ 0xd6e8feb86659fd93);
    for (;; hash++) {
        struct vt_site *site = (struct vt_site *)vt_table_get(&sites, hash);
        if (!site)
            return add_site(account, key, hash);
        if (site->key.stack == key.stack && site->key.api == key.api && site->account == account &&
            site->key.kind == key.kind && site->key.owner == key.owner &&
            site->key.kernel == key.kernel && site->key.traits == key.traits)
            return site;
    }
}

/* The bytes go first, so that a kill between the stores leaves no old size under a new stamp. */
static void keep_share(struct vt_share *share, uint64_t stamp, int64_t current) {
    if (share->stamp == stamp)
        return;
    share->bytes = current;
    VT_STORE(share->stamp, stamp);
}

__attribute__((noinline)) static void keep_shares(const struct vt_site *site) {
    struct vt_site_record *record = site->record;
    const struct vt_account_record *account = site->account->record;
    keep_share(&record->at_peak, account->peak_stamp, record->current);
    keep_share(&record->at_max, account->max_stamp[record->kind], record->current);
    keep_share(&record->at_oom, vt_oom_stamp(vt_store_header), record->current);
    keep_share(&record->at_last_oom, vt_store_header->last_oom_stamp, record->current);
}

void vt_site_add(struct vt_site *site, int64_t bytes) {
    if (!site || !bytes)
        return;
    struct vt_site_record *record = site->record;
    struct vt_account *account = site->account;
    struct vt_account_record *figures = account->record;
    unsigned kind = site->key.kind;
    /* Stamps only rise, and the first lack of memory raises the stamp of the last too. */
    uint64_t stamps =
        figures->peak_stamp + figures->max_stamp[kind] + vt_store_header->last_oom_stamp;
    if (site->stamps != stamps) {
        site->stamps = stamps;
        keep_shares(site);
    }
    vt_stretch_before_change(site);
    /* In this order, current <= peak <= total holds wherever a kill comes. */
    int64_t current = record->current + bytes;
    if (bytes > 0) {
        record->total += bytes;
        record->largest = VT_MAX(record->largest, bytes);
        VT_STORE(record->peak, VT_MAX(record->peak, current));
        account->risen |= 1U << kind;
    }
    VT_STORE(record->current, current);
    vt_history_change(site, bytes);
    if (site->line_bytes)
        *site->line_bytes += bytes;
    figures->current[kind] += bytes;
    if (kind == VT_ALLOCATED && !site->allocator)
        vt_unpooled_add(account->slot, bytes);
    if (vt_kind_in_sum(kind))
        figures->current[VT_FOOTPRINT] += bytes;
    if (!account->last_changed)
        account->last_changed = site;
}

struct vt_stamps vt_stamps_now(const struct vt_site *site) {
    const struct vt_account_record *account = site->account->record;
    return (struct vt_stamps){(uint32_t)account->peak_stamp,
                              (uint32_t)account->max_stamp[site->key.kind],
                              (uint32_t)vt_store_header->last_oom_stamp};
}

/* Adds to the site's past as well as to its present. The account's own figures stay. */
static void rewrite(struct vt_site *site, int64_t bytes, struct vt_stamps since) {
    struct vt_site_record *record = site->record;
    struct vt_stamps now = vt_stamps_now(site);
    keep_shares(site);
    record->at_peak.bytes += now.peak != since.peak ? bytes : 0;
    record->at_max.bytes += now.max != since.max ? bytes : 0;
    record->at_oom.bytes += now.oom && !since.oom ? bytes : 0;
    record->at_last_oom.bytes += now.oom != since.oom ? bytes : 0;
    record->calls += bytes > 0 ? 1 : -1;
    record->total += bytes;
    record->current += bytes;
    vt_history_change(site, bytes);
    record->peak = VT_MIN(VT_MAX(record->peak, record->current), record->total);
    record->largest = VT_MIN(VT_MAX(record->largest, bytes), record->total);
    if (site->line_bytes)
        *site->line_bytes += bytes;
}

void vt_site_transfer(struct vt_site *from, struct vt_site *to, int64_t bytes,
                      struct vt_stamps since) {
    vt_stretch_before_transfer(from, to, bytes);
    rewrite(from, -bytes, since);
    rewrite(to, bytes, since);
}

void vt_account_reserve(struct vt_account *account, struct vt_allocator_record *figures,
                        int64_t bytes) {
    vt_account_set(account, VT_RESERVED,
                   account->record->current[VT_RESERVED] + bytes - figures->reserved);
    figures->flags |= VT_ALLOCATOR_RESERVES;
    figures->max_reserved = VT_MAX(figures->max_reserved, bytes);
    figures->reserved = bytes;
}

void vt_site_set_unmeasured(struct vt_site *site, bool unmeasured) {
    if (unmeasured == !!(site->record->flags & VT_SITE_UNMEASURED))
        return;
    site->record->flags ^= VT_SITE_UNMEASURED;
    site->account->unmeasured[site->record->kind] += unmeasured ? 1 : -1U;
}

void vt_account_set(struct vt_account *account, enum vt_kind figure, int64_t bytes) {
    struct vt_account_record *record = account->record;
    if (figure == VT_UNEXPLAINED) {
        int64_t before = record->current[figure];
        keep_share(&record->unexplained_at_peak, record->peak_stamp, before);
        keep_share(&record->unexplained_at_oom, vt_oom_stamp(vt_store_header), before);
        keep_share(&record->unexplained_at_last_oom, vt_store_header->last_oom_stamp, before);
        record->current[VT_FOOTPRINT] += bytes - before;
        vt_history_unexplained(account, bytes - before);
    }
    VT_STORE(record->current[figure], bytes);
    account->risen |= 1U << figure;
}
