#include "diagnose/growth.h"

#include <math.h>

#include "diagnose/floor.h"
#include "diagnose/leaks.h"

/* A rise that lasts to the end must cover the first share of the program's work, unless memory
 * ran out. One that ends earlier, together with its loop, must cover the second. */
#define LEAST_SHARE 0.2
#define MAIN_LOOP_SHARE 0.66

/* A kept graph can fill a GPU in so few steps. Its floor still rises with each layer. */
enum { LEAST_CYCLES = 5 };

/* What a site is to a model: it holds its state, it is made within a pass, or neither. */
enum place { OUTSIDE, IN_PASS, STATE };

struct subject {
    const struct vt_site_record *record;
    json_t *json;
    const struct vt_history_record *history;
    int first, last; /* the moments after its first and its last allocation */
    enum place place;
    bool asked; /* the program asks for it, and it is no pool */
};

struct run {
    const struct vt_past *past;
    struct subject *subjects, *end;
    double work[VT_POINTS], events[VT_POINTS], seconds[VT_POINTS];
    int last; /* the moment after the last allocation of any site */
};

static enum place place_of(const json_t *site) {
    if (vt_is(site, KEY_category, "parameters") || vt_is(site, KEY_category, "optimizer"))
        return STATE;
    /* A layer is also known while it is built or moved. */
    if (vt_is(site, KEY_pass, "optimizer") ||
        (vt_known(site, KEY_layer) && !vt_known(site, KEY_pass)))
        return STATE;
    return vt_known(site, KEY_pass) || vt_flag(site, KEY_backward) ? IN_PASS : OUTSIDE;
}

/* Rounding and the driver's pool caches only follow other sites. A pool of pinned memory has no
 * tensors that could tell in its place. */
static bool may_grow(const json_t *site) {
    enum vt_kind kind = vt_kind_of(site);
    return kind != VT_ROUNDING && kind != VT_POOL_CACHE && (kind == VT_PINNED || !vt_is_pool(site));
}

/* Whether `other` allocated again and again, from early in this part of the run to late in it. */
static bool accompanies(const struct subject *other, int from, int to) {
    int quarter = (to - from) / 4;
    return other->asked && other->record->calls >= LEAST_CYCLES && other->first <= from + quarter &&
           other->last >= to - quarter;
}

/* Returns how many tensors lay outside the model's passes at a moment. That is at least the number
 * of the model's layers, and so of the times that one pass comes to a site. */
static int64_t tensors_at(const struct run *run, int moment) {
    int64_t count = 0;
    struct vt_series series;
    for (const struct subject *other = run->subjects; other < run->end; other++) {
        if (other->record->kind != VT_TENSORS || other->place == IN_PASS || other->first > moment)
            continue;
        vt_series_of(run->past, other->history, &series);
        count += series.blocks[moment];
    }
    return count;
}

/* The layers of one pass and the tensors of one load repeat as the steps of a loop do. Passes are
 * many if code outside the model ran between them, and loads are many if the model did. */
static bool spans_many_passes(const struct run *run, const struct subject *site,
                              const struct vt_rise *rise) {
    if (site->place == OUTSIDE)
        return true;
    enum place between = site->place == STATE ? IN_PASS : OUTSIDE;
    for (const struct subject *other = run->subjects; other < run->end; other++)
        if (other->place == between && accompanies(other, rise->onset, site->last))
            return true;
    return site->place == IN_PASS && rise->blocks > tensors_at(run, rise->onset);
}

/* A cache that is full stops while its loop goes on. A leak stops only with its loop. */
static bool ended_with_its_loop(const struct run *run, const struct subject *site,
                                const struct vt_rise *rise) {
    bool in_loop = false;
    for (const struct subject *other = run->subjects; other < run->end; other++) {
        if (!accompanies(other, rise->onset, site->last))
            continue;
        if (run->work[other->last] - run->work[site->last] > rise->patience)
            return false;
        in_loop |= other != site && (other->record->flags & VT_SITE_REGREW);
    }
    return in_loop;
}

/* Whether most of the rise was freed while the program still had work to do. */
static bool is_given_back(const struct run *run, const struct subject *site,
                          const struct vt_series *series, const struct vt_rise *rise) {
    double all = (double)run->past->ledger->header->work;
    for (int i = site->last + 1; i < run->past->count && run->work[i] < 0.98 * all; i++)
        if (series->low[i] < series->bytes[rise->to] - rise->bytes / 2)
            return true;
    return false;
}

/* A loop that ends early may have loaded weights. Those differ in size, and are made outside any
 * pass. */
static bool lasts(const struct run *run, const struct subject *site, const struct vt_series *series,
                  const struct vt_rise *rise) {
    double all = (double)run->past->ledger->header->work;
    double share = (run->work[site->last] - run->work[rise->onset]) / all;
    if (all - run->work[site->last] <= rise->patience && !is_given_back(run, site, series, rise))
        return share >= LEAST_SHARE || run->past->ledger->header->last_oom_stamp;
    return share >= MAIN_LOOP_SHARE && ended_with_its_loop(run, site, rise) &&
           (site->place == IN_PASS || site->history->smallest == site->record->largest);
}

/* Where the program launches nothing and reuses nothing, loading looks like leaking. Equal blocks
 * count if they come slowly for most of the run, or if they are all that the program ever does. */
static bool lasts_without_work(const struct run *run, const struct subject *site,
                               const struct vt_rise *rise) {
    const struct vt_ledger_header *header = run->past->ledger->header;
    double seconds = run->seconds[site->last] - run->seconds[rise->onset];
    bool slow = seconds >= run->seconds[run->past->count - 1] / 2 &&
                seconds >= 0.002 * (double)site->record->calls;
    return site->history->smallest == site->record->largest &&
           (double)header->work - run->work[site->last] < VT_LEAST_STEPS &&
           run->events[run->last] - run->events[site->last] <= rise->patience &&
           (slow || (header->complete && !header->work && !site->record->frees));
}

/* Blocks get larger with batches that are sorted by length, and in the key-value cache that each
 * layer keeps for one sequence. What counts is one tensor to which more is joined. */
static bool is_extended(const struct subject *site, const struct vt_series *series,
                        const struct vt_rise *rise) {
    const char *operation = vt_string(site->json, KEY_operator);
    if (operation && !vt_contains(operation, "cat") && !vt_contains(operation, "stack"))
        return false;
    return site->place == OUTSIDE || series->low_blocks[rise->to] <= 1;
}

/* Returns how often the site's loop went round. That is the commonest number of calls among the
 * sites that live as long as it does, leaving out those that each layer of a model calls. */
static int64_t cycles_of(const struct run *run, const struct subject *site) {
    int64_t *calls = vt_checked(calloc((size_t)(run->end - run->subjects), sizeof *calls));
    int64_t own = (int64_t)VT_MIN(site->record->calls, INT64_MAX / 2), best = own;
    int slack = (site->last - site->first) / 8;
    size_t count = 0, most = 0;
    for (const struct subject *other = run->subjects; other < run->end; other++)
        if (other->place == OUTSIDE && accompanies(other, site->first, site->last) &&
            other->first >= site->first - slack && other->last <= site->last + slack)
            calls[count++] = (int64_t)VT_MIN(other->record->calls, INT64_MAX / 2);
    vt_sort_numbers(calls, count);
    for (size_t from = 0, to = 0; from < count; from++) {
        while (to < count && calls[to] <= calls[from] + 1)
            to++;
        if (to - from > most) {
            most = to - from;
            best = calls[from];
        }
    }
    free(calls);
    return VT_MAX(VT_MIN(best, own), 1);
}

static json_t *per_cycle(const struct vt_rise *rise, double cycles) {
    if (!(cycles >= 0.8 * VT_LEAST_STEPS))
        return json_null();
    /* The moments only estimate the cycles between them. Whole blocks a cycle tell exactly. */
    double blocks = (double)rise->blocks / cycles, whole = (double)(int64_t)(blocks + 0.5);
    if (whole >= 1 && fabs(blocks - whole) <= 0.15 * whole)
        cycles = (double)rise->blocks / whole;
    return json_integer((json_int_t)((double)rise->bytes / cycles + 0.5));
}

static json_t *growth_of(const struct run *run, const struct subject *site) {
    if (site->history->count < VT_LEAST_STEPS || !may_grow(site->json))
        return NULL;
    struct vt_series series;
    struct vt_rise rise;
    vt_series_of(run->past, site->history, &series);
    bool works = run->work[site->last] - run->work[site->first] >= VT_LEAST_STEPS;
    const double *progress = works ? run->work : run->events;
    if (!vt_floor_rises((struct vt_life){&series, progress, site->first, site->last}, &rise) ||
        !(works ? lasts(run, site, &series, &rise) : lasts_without_work(run, site, &rise)) ||
        !(rise.blocks || is_extended(site, &series, &rise)) || !spans_many_passes(run, site, &rise))
        return NULL;
    double seconds = VT_MAX(run->seconds[rise.to] - run->seconds[rise.from], 1e-6);
    double share =
        (progress[rise.to] - progress[rise.from]) / (progress[site->last] - progress[site->first]);
    return json_pack("{sI sI so sI sI sI}", KEY_bytes, (json_int_t)rise.bytes, KEY_per_second,
                     (json_int_t)VT_MIN((double)rise.bytes / seconds + 0.5, 1e18), KEY_per_cycle,
                     per_cycle(&rise, share * (double)cycles_of(run, site)), KEY_blocks,
                     (json_int_t)rise.blocks, KEY_from_us,
                     (json_int_t)(run->seconds[rise.from] * 1e6), KEY_to_us,
                     (json_int_t)(run->seconds[rise.to] * 1e6));
}

/* Small blocks hold far more than their sizes. What the driver's rounding gained in the same time
 * goes to the site that gained the most blocks, if it outweighs that site's own bytes and was still
 * rising in the second half. A block can hold no more than a page. */
static void add_rounding(const struct run *run, const struct subject *rounding) {
    const struct subject *most = NULL;
    double blocks = 0;
    for (const struct subject *site = run->subjects; site < run->end; site++) {
        if (site->record->kind == VT_ALLOCATED &&
            site->record->account == rounding->record->account &&
            vt_figure(site->json, KEY_growth, KEY_blocks) > blocks) {
            blocks = vt_figure(site->json, KEY_growth, KEY_blocks);
            most = site;
        }
    }
    if (!most)
        return;
    struct vt_series series;
    vt_series_of(run->past, rounding->history, &series);
    int64_t gained = series.low[most->last] - series.low[most->first];
    int64_t lately = series.low[most->last] - series.low[(most->first + most->last) / 2];
    gained = (int64_t)VT_MIN((double)gained, blocks * 2 * VT_MIB);
    if (gained > vt_grown(most->json) && lately >= gained / 5)
        vt_set(json_object_get(most->json, KEY_growth), KEY_rounding, json_integer(gained));
}

static int by_record(const void *left, const void *right) {
    const struct subject *a = left, *b = right;
    return (a->record > b->record) - (a->record < b->record);
}

static void add_collected(const struct run *run) {
    const struct vt_ledger *ledger = run->past->ledger;
    VT_EACH_RECORD(ledger, collected, VT_RECORD_COLLECTED, record) {
        struct subject key = {.record = vt_ledger_at(ledger, record->site, VT_RECORD_SITE)};
        const struct subject *site =
            bsearch(&key, run->subjects, (size_t)(run->end - run->subjects), sizeof key, by_record);
        if (site)
            vt_set(site->json, KEY_collected,
                   json_pack("{sI sI sI sI sI}", KEY_bytes, (json_int_t)record->bytes, KEY_blocks,
                             (json_int_t)record->blocks, KEY_bursts, (json_int_t)record->bursts,
                             KEY_largest_burst, (json_int_t)record->largest_burst, KEY_cycles,
                             (json_int_t)cycles_of(run, site)));
    }
}

void vt_find_growth(const struct vt_past *past, const struct vt_site_pair *sites, size_t count) {
    struct run run = {.past = past,
                      .subjects = vt_checked(calloc(count + 1, sizeof *run.subjects))};
    run.end = run.subjects;
    for (int i = 0; i < past->count; i++) {
        run.work[i] = (double)past->moments[i].work;
        run.events[i] = (double)past->moments[i].events;
        run.seconds[i] = (double)past->moments[i].since / 1e9;
    }
    for (const struct vt_site_pair *site = sites; site < sites + count; site++) {
        json_object_del(site->json, KEY_growth);
        json_object_del(site->json, KEY_only_grows);
        const struct vt_history_record *history = vt_history_of(past, site->record);
        if (!history)
            continue;
        int first = vt_moment_after(past, history->first_rise);
        int last = VT_MAX(vt_moment_after(past, history->last_rise), first);
        *run.end++ = (struct subject){site->record,
                                      site->json,
                                      history,
                                      first,
                                      last,
                                      place_of(site->json),
                                      vt_kind_asked(site->record->kind) && !vt_is_pool(site->json)};
        if (may_grow(site->json))
            run.last = VT_MAX(run.last, last);
    }
    qsort(run.subjects, (size_t)(run.end - run.subjects), sizeof *run.subjects, by_record);
    for (const struct subject *site = run.subjects; site < run.end; site++) {
        json_t *growth = growth_of(&run, site);
        if (!growth)
            continue;
        vt_set(site->json, KEY_growth, growth);
        vt_set(site->json, KEY_only_grows, json_true());
    }
    for (const struct subject *site = run.subjects; site < run.end; site++)
        if (site->record->kind == VT_ROUNDING)
            add_rounding(&run, site);
    add_collected(&run);
    free(run.subjects);
}

double vt_seconds_until_full(const json_t *process, const json_t *device, double others) {
    double rate = 0, cached = 0;
    VT_EACH(site, process, KEY_sites) {
        enum vt_kind kind = vt_kind_of(site);
        if (!vt_grown(site) || !vt_is_on(site, device) ||
            !(vt_kind_in_sum(kind) || kind == VT_TENSORS))
            continue;
        rate += vt_figure(site, KEY_growth, KEY_per_second) *
                (1 + vt_figure(site, KEY_growth, KEY_rounding) / (double)vt_grown(site));
        /* Tensors first fill what their pool has reserved. */
        if (kind == VT_TENSORS)
            cached =
                vt_figure(device, KEY_max, KEY_reserved) - vt_figure(device, KEY_max, KEY_tensors);
    }
    if (rate <= 0 || !vt_int(device, KEY_total))
        return -1;
    double room = vt_real(device, KEY_total) - others - vt_figure(device, KEY_peak, KEY_footprint);
    return VT_MAX(room + VT_MAX(cached, 0), 0) / rate;
}
