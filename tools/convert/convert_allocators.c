/* What the ledger says of allocators: the traits of sites, and each allocator's figures. */
#include "convert/conversion.h"
#include "report/allocators.h"

static void set_text(json_t *json, const char *key, const struct vt_ledger *ledger, vt_ref ref) {
    if (vt_ledger_text(ledger, ref))
        vt_set(json, key, vt_json_text(vt_ledger_text(ledger, ref)));
}

/* Where the library has followed an allocator, it has marked every one of its segments. */
static const char *guessed_pool(const struct vt_conversion *conversion, const json_t *site) {
    const struct vt_ledger *ledger = conversion->ledger;
    const char *name = vt_pool_by_stack(conversion->process, site);
    if (name)
        VT_EACH_RECORD(ledger, allocator, VT_RECORD_ALLOCATOR, allocator)
            if (allocator->flags & VT_ALLOCATOR_SEEN &&
                vt_equal(name, vt_ledger_text(ledger, allocator->name)))
                return NULL;
    return name;
}

void vt_convert_traits(struct vt_conversion *conversion, json_t *json,
                       const struct vt_site_record *site) {
    static const struct vt_traits_record none;
    const struct vt_ledger *ledger = conversion->ledger;
    const struct vt_traits_record *traits =
        vt_ledger_at(ledger, site->traits, VT_RECORD_TRAITS) ?: &none;
    const char *allocator = vt_ledger_text(ledger, traits->allocator);
    if (site->kind == VT_TENSORS) {
        allocator = vt_or(allocator, vt_allocator_name(json));
        vt_set(json, KEY_allocator, vt_json_text(allocator));
        vt_set(json, KEY_owner, vt_json_text(vt_allocator_row(allocator)->title));
    } else if (allocator || site->kind == VT_ALLOCATED) {
        vt_set(json, KEY_pool, vt_json_text(allocator ?: guessed_pool(conversion, json)));
    }
    set_text(json, KEY_label, ledger, traits->label);
}

static json_t *allocator_json(const struct vt_ledger *ledger,
                              const struct vt_allocator_record *allocator) {
    bool seen = allocator->flags & VT_ALLOCATOR_SEEN;
    return json_pack(
        "{so so so so so}", KEY_name, vt_json_text(vt_ledger_text(ledger, allocator->name)),
        KEY_peak, vt_json_known(seen, allocator->peak), KEY_current,
        vt_json_known(seen, allocator->current), KEY_reserved,
        vt_json_known(allocator->flags & VT_ALLOCATOR_RESERVES, allocator->max_reserved),
        KEY_reserved_now,
        vt_json_known(allocator->flags & VT_ALLOCATOR_RESERVES, allocator->reserved));
}

/* With its cache turned off PyTorch has no pool: each block is one tensor, on its own line. */
static void drop_pool_if_uncached(struct vt_conversion *conversion) {
    VT_EACH_RECORD(conversion->ledger, note, VT_RECORD_NOTE, note) {
        if (note->note != VT_NOTE_SETTING ||
            !vt_equal(vt_ledger_text(conversion->ledger, note->text),
                      "PYTORCH_NO_CUDA_MEMORY_CACHING=1"))
            continue;
        VT_EACH(site, conversion->process, KEY_sites)
            if (vt_is(site, KEY_pool, "torch"))
                vt_set(site, KEY_pool, json_null());
    }
}

void vt_convert_allocators(struct vt_conversion *conversion) {
    const struct vt_ledger *ledger = conversion->ledger;
    drop_pool_if_uncached(conversion);
    VT_EACH(device, conversion->process, KEY_devices) {
        json_t *list = json_array();
        VT_EACH_RECORD(ledger, allocator, VT_RECORD_ALLOCATOR, allocator) {
            const struct vt_account_record *account =
                vt_ledger_at(ledger, allocator->account, VT_RECORD_ACCOUNT);
            if (account->ordinal == vt_int(device, KEY_ordinal) && allocator->flags)
                json_array_append_new(list, allocator_json(ledger, allocator));
        }
        if (!json_array_size(list)) { /* as in every ledger of version 1 */
            json_decref(list);
            list = vt_allocators_of(device);
        }
        vt_set(device, KEY_allocators, list);
    }
    VT_EACH_RECORD(ledger, allocator, VT_RECORD_ALLOCATOR, allocator)
        VT_EACH(failure, conversion->process, KEY_failures)
            if (vt_is(failure, KEY_api, vt_ledger_text(ledger, allocator->api)))
                set_text(failure, KEY_allocator, ledger, allocator->name);
}
