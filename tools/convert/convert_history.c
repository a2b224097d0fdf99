#include "convert/convert_history.h"

#include "base/text.h"
#include "diagnose/floor.h"
#include "diagnose/growth.h"
#include "diagnose/leaks.h"

/* So many changes of single sites are stored. The smaller sites beyond them are summed by kind. */
enum { MOST_CHANGES = 4000 };

struct holder {
    const struct vt_site_record *record;
    size_t index;
    int64_t most; /* that it held at any moment */
    int changes;
};

/* Returns pairs of a moment's index and the bytes that are held from then on. */
static json_t *changes_of(const int64_t *bytes, int count) {
    json_t *changes = json_array();
    for (int i = 0; i < count; i++) {
        if (bytes[i] == (i ? bytes[i - 1] : 0))
            continue;
        json_array_append_new(changes, json_integer(i));
        json_array_append_new(changes, json_integer(bytes[i]));
    }
    return changes;
}

/* Each stored change is to tell of as many bytes as it can. */
static int by_worth(const void *left, const void *right) {
    const struct holder *a = left, *b = right;
    double one = (double)a->most / (a->changes + 8), other = (double)b->most / (b->changes + 8);
    return one != other ? (one < other) - (one > other)
                        : (a->index > b->index) - (a->index < b->index);
}

static struct holder *holders_of(const struct vt_past *past, const struct vt_site_pair *sites,
                                 size_t count) {
    struct holder *holders = vt_checked(calloc(count + 1, sizeof *holders));
    struct vt_series series;
    for (size_t i = 0; i < count; i++) {
        holders[i] = (struct holder){.record = sites[i].record, .index = i};
        vt_series_of(past, vt_history_of(past, sites[i].record), &series);
        for (int at = 0; at < past->count; at++) {
            holders[i].most = VT_MAX(holders[i].most, series.bytes[at]);
            holders[i].changes += series.bytes[at] != (at ? series.bytes[at - 1] : 0);
        }
    }
    qsort(holders, count, sizeof *holders, by_worth);
    return holders;
}

static void add_rest(json_t *history, const struct vt_past *past, vt_ref account, unsigned kind,
                     const int64_t *bytes) {
    json_t *changes = changes_of(bytes, past->count);
    if (json_array_size(changes))
        vt_append(history, KEY_rest,
                  json_pack("{so ss sO}", KEY_device, vt_ordinal_json(past->ledger, account),
                            KEY_kind, vt_kind_name(kind), KEY_changes, changes));
    json_decref(changes);
}

static void add_holders(json_t *history, const struct vt_past *past,
                        const struct vt_site_pair *sites, size_t count) {
    struct holder *holders = holders_of(past, sites, count), *holder = holders;
    struct vt_series series;
    for (int stored = 0; holder < holders + count && holder->most && stored < MOST_CHANGES;
         stored += holder++->changes) {
        vt_series_of(past, vt_history_of(past, holder->record), &series);
        vt_append(history, KEY_sites,
                  json_pack("{sI so}", KEY_site, (json_int_t)holder->index, KEY_changes,
                            changes_of(series.bytes, past->count)));
    }
    VT_EACH_RECORD(past->ledger, account, VT_RECORD_ACCOUNT, account) {
        vt_ref ref = (vt_ref)((const char *)account - past->ledger->bytes);
        int64_t sums[VT_TENSORS + 1][VT_POINTS] = {0};
        for (const struct holder *small = holder; small < holders + count && small->most; small++) {
            if (small->record->account != ref)
                continue;
            vt_series_of(past, vt_history_of(past, small->record), &series);
            for (int at = 0; at < past->count; at++)
                sums[small->record->kind][at] += series.bytes[at];
        }
        for (unsigned kind = 0; kind <= VT_TENSORS; kind++)
            add_rest(history, past, ref, kind, sums[kind]);
        vt_series_of(past, vt_history_of(past, account), &series);
        add_rest(history, past, ref, VT_UNEXPLAINED, series.bytes);
    }
    free(holders);
}

static json_t *history_json(const struct vt_past *past, const struct vt_site_pair *sites,
                            size_t count) {
    json_t *history = json_pack("{s[] s[] s[] s[] s[]}", KEY_from_us, KEY_until_us, KEY_phases,
                                KEY_sites, KEY_rest);
    for (const struct vt_moment *at = past->moments; at < past->moments + past->count; at++) {
        vt_append(history, KEY_from_us, json_integer((json_int_t)(at->since / 1000)));
        vt_append(history, KEY_until_us, json_integer((json_int_t)(at->until / 1000)));
    }
    for (int i = 0; i < VT_BOOKMARKS; i++) {
        const struct vt_bookmark *mark = &past->record->bookmarks[i];
        const struct vt_phase_record *phase =
            vt_ledger_at(past->ledger, mark->phase, VT_RECORD_PHASE);
        if (phase)
            vt_append(history, KEY_phases,
                      json_pack("{so si si so}", KEY_name,
                                vt_json_text(vt_or(vt_ledger_text(past->ledger, phase->name), "?")),
                                KEY_start, vt_moment_after(past, mark->start), KEY_peak,
                                vt_moment_after(past, mark->peak), KEY_end,
                                vt_json_known(mark->end, vt_moment_after(past, mark->end))));
    }
    add_holders(history, past, sites, count);
    return history;
}

/* Memory that no call explains has no site and no blocks, so its bytes stand in for their count. */
static void note_unexplained(json_t *process, const struct vt_past *past,
                             const struct vt_account_record *account) {
    struct vt_series series;
    double work[VT_POINTS];
    vt_series_of(past, vt_history_of(past, account), &series);
    struct vt_life life = {&series, work, 0, 0};
    for (int i = 0; i < past->count; i++) {
        work[i] = (double)past->moments[i].work;
        series.blocks[i] = series.bytes[i];
        series.low_blocks[i] = series.low[i];
        life.last = i && series.bytes[i] > series.bytes[i - 1] ? i : life.last;
    }
    struct vt_rise rise;
    if (account->meter != VT_METER_PROCESS || !vt_floor_rises(life, &rise) ||
        (double)past->ledger->header->work - work[life.last] > rise.patience)
        return;
    vt_append(process, KEY_notes,
              json_pack("{ss si ss}", KEY_note, "unexplained_growth", KEY_device, account->ordinal,
                        KEY_text,
                        vt_format("Unexplained memory on GPU %d rose steadily, by %s. No call that "
                                  "vramtrack sees took it, so it has no line and counts for no "
                                  "limit on growth. Look for events or handles that are never "
                                  "destroyed.",
                                  account->ordinal, vt_size((double)rise.bytes))));
}

void vt_convert_history(struct vt_conversion *conversion) {
    const struct vt_ledger *ledger = conversion->ledger;
    json_t *process = conversion->process, *all = json_object_get(process, KEY_sites);
    vt_settle_process_leaks(process);
    struct vt_past *past = vt_past_open(ledger);
    /* A process that held nothing has no moments, and nothing of it grew. */
    bool known = past || (ledger->header->version > 1 && !json_array_size(all));
    vt_set(process, KEY_growth_known, json_boolean(known && !ledger->header->stopped));
    if (!past)
        return;
    struct vt_site_pair *sites = vt_checked(calloc(json_array_size(all) + 1, sizeof *sites));
    size_t count = 0;
    VT_EACH_RECORD(ledger, site, VT_RECORD_SITE, record) {
        if (vt_site_is_reported(record) && count < json_array_size(all)) {
            sites[count] = (struct vt_site_pair){record, json_array_get(all, count)};
            count++;
        }
    }
    vt_find_growth(past, sites, count);
    VT_EACH(device, process, KEY_devices) {
        double seconds = vt_seconds_until_full(process, device, 0);
        if (seconds >= 0)
            vt_set(device, KEY_full_in_s, json_integer((json_int_t)VT_MIN(seconds + 0.5, 1e15)));
    }
    VT_EACH_RECORD(ledger, account, VT_RECORD_ACCOUNT, account)
        note_unexplained(process, past, account);
    vt_set(process, KEY_history, history_json(past, sites, count));
    free(sites);
    vt_past_close(past);
}
