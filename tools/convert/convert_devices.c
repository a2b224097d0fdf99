/* The figures of devices and of the host.
 *
 * Those of one instant are sums over the sites. So they add up even in the ledger of a process that
 * was killed, or read, in the middle of an update. */
#include "convert/conversion.h"
#include "report/model.h"

enum instant { PEAK, OOM, LAST_OOM, CURRENT, INSTANTS };

struct sums {
    int64_t at[INSTANTS][VT_FIGURES];
    bool unknown[VT_FIGURES];
};

/* There is a stamp and a share for each instant but the current one. */
static void add(struct sums *sums, unsigned kind, int64_t current, const uint64_t *stamps,
                const struct vt_share *shares) {
    for (int instant = 0; instant < CURRENT; instant++)
        sums->at[instant][kind] += vt_share_at(shares[instant], stamps[instant], current);
    sums->at[CURRENT][kind] += current;
}

static struct sums add_up(const struct vt_ledger *ledger, const struct vt_account_record *account) {
    struct sums sums = {0};
    for (unsigned kind = 0; kind < VT_FIGURES; kind++)
        sums.unknown[kind] = vt_kind_measured(kind) && account->meter < VT_METER_DEVICE;
    sums.unknown[VT_TENSORS] = !vt_tensors_known(ledger->header, account);
    sums.unknown[VT_UNEXPLAINED] = account->meter != VT_METER_PROCESS;
    const uint64_t stamps[] = {account->peak_stamp, vt_oom_stamp(ledger->header),
                               ledger->header->last_oom_stamp};
    add(&sums, VT_UNEXPLAINED, account->current[VT_UNEXPLAINED], stamps,
        (struct vt_share[]){account->unexplained_at_peak, account->unexplained_at_oom,
                            account->unexplained_at_last_oom});
    VT_EACH_RECORD(ledger, site, VT_RECORD_SITE, site) {
        if (vt_ledger_at(ledger, site->account, VT_RECORD_ACCOUNT) != account)
            continue;
        sums.unknown[site->kind] |= (site->flags & VT_SITE_UNMEASURED) && !site->total;
        add(&sums, site->kind, site->current, stamps,
            (struct vt_share[]){site->at_peak, site->at_oom, site->at_last_oom});
    }
    for (int instant = 0; instant < INSTANTS; instant++)
        for (unsigned kind = 0; kind < VT_FOOTPRINT; kind++)
            if (vt_kind_in_sum(kind) || kind == VT_UNEXPLAINED)
                sums.at[instant][VT_FOOTPRINT] += sums.at[instant][kind];
    return sums;
}

static json_t *figures(const int64_t *bytes, const bool *unknown) {
    json_t *json = json_pack("{sI}", KEY_footprint, (json_int_t)bytes[VT_FOOTPRINT]);
    for (unsigned kind = 0; kind < VT_FOOTPRINT; kind++)
        if (kind != VT_PINNED && kind != VT_RESERVED)
            vt_set(json, vt_kind_name(kind), vt_json_known(!unknown[kind], bytes[kind]));
    return json;
}

/* Says so if the footprint may have been above its peak in the books while the meter went unread.
 */
static void add_bound(json_t *json, const struct vt_ledger *ledger,
                      const struct vt_account_record *account, int64_t peak) {
    VT_EACH_RECORD(ledger, gaps, VT_RECORD_GAPS, gaps) {
        bool bounded = !(gaps->flags & (VT_GAP_OPEN | VT_GAP_UNBOUNDED));
        if (vt_ledger_at(ledger, gaps->account, VT_RECORD_ACCOUNT) != account ||
            (bounded && gaps->at_most <= peak))
            continue;
        vt_set(json, KEY_peak_is_bound, json_true());
        vt_set(json, KEY_at_most, vt_json_known(bounded, gaps->at_most));
    }
}

static json_t *device(const struct vt_ledger *ledger, const struct vt_account_record *account) {
    static const char *const meters[] = {"none", "none", "device", "process"};
    struct sums sums = add_up(ledger, account);
    json_t *max = figures(account->max, sums.unknown);
    vt_set(max, KEY_reserved, vt_json_known(account->max[VT_TENSORS], account->max[VT_RESERVED]));
    json_t *json = json_pack(
        "{si ss? so ss so so so so so}", KEY_ordinal, account->ordinal, KEY_id,
        account->id ? vt_format("%016llx", (unsigned long long)account->id) : NULL, KEY_name,
        vt_json_text(vt_ledger_text(ledger, account->name)), KEY_meter, meters[account->meter],
        KEY_total, vt_json_known(account->total, (int64_t)account->total), KEY_resident_threads,
        vt_json_known(account->resident_threads, account->resident_threads), KEY_peak,
        figures(sums.at[PEAK], sums.unknown), KEY_current, figures(sums.at[CURRENT], sums.unknown),
        KEY_max, max);
    add_bound(json, ledger, account, sums.at[PEAK][VT_FOOTPRINT]);
    if (vt_oom_stamp(ledger->header)) {
        vt_set(json, KEY_oom, figures(sums.at[OOM], sums.unknown));
        vt_set(json, KEY_last_oom, figures(sums.at[LAST_OOM], sums.unknown));
    }
    return json;
}

static json_t *host_figures(const struct vt_ledger *ledger, const int64_t *bytes) {
    return json_pack("{sI so}", KEY_pinned, (json_int_t)bytes[VT_PINNED], KEY_tensors,
                     vt_json_known(ledger->header->cpu_tensors, bytes[VT_TENSORS]));
}

void vt_convert_devices(struct vt_conversion *conversion) {
    const struct vt_ledger *ledger = conversion->ledger;
    const struct vt_account_record none = {0}, *host = &none, *accounts[VT_MAX_DEVICES] = {0};
    VT_EACH_RECORD(ledger, account, VT_RECORD_ACCOUNT, account) {
        if (account->ordinal == VT_HOST)
            host = account;
        else
            accounts[account->ordinal] = account;
    }
    for (int ordinal = 0; ordinal < VT_MAX_DEVICES; ordinal++)
        if (accounts[ordinal])
            vt_append(conversion->process, KEY_devices, device(ledger, accounts[ordinal]));
    json_t *max = host_figures(ledger, host->max);
    vt_set(max, KEY_rss, vt_json_known(ledger->header->max_rss, (int64_t)ledger->header->max_rss));
    vt_set(conversion->process, KEY_host,
           json_pack("{so so}", KEY_max, max, KEY_current, host_figures(ledger, host->current)));
}
