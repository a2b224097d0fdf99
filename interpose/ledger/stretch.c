#include "ledger/stretch.h"

#include "ledger/store.h"
#include "vramtrack/stretch.h"

enum { FIRST_WIDTH_NS = 1000 };

static const enum vt_kind figures[] = {VT_FOOTPRINT, VT_MANAGED, VT_PINNED, VT_IMPORTED,
                                       VT_TENSORS};

struct track {
    struct vt_stretch_track_record *record; /* It is made when the figure first changes. */
    int64_t start, latest;
    bool moved;     /* The figure has changed in this stretch. */
    uint64_t stamp; /* It rises with each new peak. */
};

/* A site that has changed in this stretch or in an earlier one. */
struct changed_site {
    const struct vt_site *key;
    struct vt_stretch_site_record *record;
    bool changed; /* It has changed in this stretch, and the members below are valid. */
    int64_t start, start_total;
    struct vt_share at_peak;
    UT_hash_handle hh;
};

VT_PER_PROCESS bool vt_in_stretch;
static VT_PER_PROCESS uint64_t began;
static VT_PER_PROCESS struct track (*tracks)[VT_FIGURES]; /* By an account's slot and figure. */
static VT_PER_PROCESS struct changed_site *sites;

static struct track *track_of(const struct vt_site *site) {
    return &tracks[site->account->slot][vt_stretch_figure(site->key.kind)];
}

void vt_stretch_begin(void) {
    if (!tracks && !(tracks = vt_new((VT_MAX_DEVICES + 1) * sizeof *tracks)))
        return;
    const struct vt_account *account;
    LL_FOREACH(vt_accounts(), account) {
        for (size_t i = 0; i < VT_COUNT(figures); i++) {
            struct track *track = &tracks[account->slot][figures[i]];
            int64_t bytes = account->record->current[figures[i]];
            *track = (struct track){.record = track->record, .start = bytes, .latest = bytes};
            if (track->record)
                track->record->duration = 0;
        }
    }
    for (struct changed_site *site = sites; site; site = site->hh.next) {
        site->changed = false;
        site->record->took = site->record->kept = site->record->at_peak = 0;
    }
    began = vt_now_ns();
    vt_in_stretch = true;
}

static struct changed_site *add_site(const struct vt_site *site) {
    struct vt_stretch_site_record fresh = {.site = site->ref};
    struct vt_stretch_site_record *record =
        vt_store_add(VT_RECORD_STRETCH_SITE, &fresh, sizeof fresh, NULL);
    struct changed_site *entry = record ? vt_new(sizeof *entry) : NULL;
    if (entry) {
        *entry = (struct changed_site){.key = site, .record = record};
        VT_ADD(sites, entry);
    }
    return entry;
}

/* Saves what the site held at the start and at the peak, where it has not changed since. */
static struct changed_site *save_past(const struct vt_site *site) {
    struct changed_site *entry;
    VT_FIND(sites, &site, entry);
    if (!entry && !(entry = add_site(site)))
        return NULL;
    uint64_t stamp = track_of(site)->stamp;
    if (!entry->changed || entry->at_peak.stamp != stamp)
        entry->at_peak = (struct vt_share){stamp, site->record->current};
    if (!entry->changed) {
        entry->changed = true;
        entry->start = site->record->current;
        entry->start_total = site->record->total;
    }
    return entry;
}

void vt_stretch_note_site(const struct vt_site *site) {
    (void)save_past(site);
}

/* The bytes are taken to be the newest of their site. What the site has not gained in this stretch
 * was there at the start, and moves in the past too. */
void vt_stretch_before_transfer(const struct vt_site *from, const struct vt_site *to,
                                int64_t bytes) {
    struct changed_site *giver = vt_in_stretch ? save_past(from) : NULL;
    struct changed_site *taker = giver ? save_past(to) : NULL;
    if (!taker)
        return;
    int64_t gained = VT_MAX(VT_MIN(from->record->current - giver->start, bytes), 0);
    int64_t at_start = bytes - gained;
    int64_t at_peak = at_start + VT_MAX(VT_MIN(giver->at_peak.bytes - giver->start, gained), 0);
    giver->start -= at_start;
    giver->start_total -= at_start;
    giver->at_peak.bytes -= at_peak;
    taker->start += at_start;
    taker->start_total += at_start;
    taker->at_peak.bytes += at_peak;
}

/* Returns the step that holds this instant. The steps up to it get the latest figure, and if there
 * are too few for that, neighbours are merged. */
static struct vt_stretch_step *step_at(const struct track *track, uint64_t time) {
    struct vt_stretch_track_record *record = track->record;
    struct vt_stretch_step *steps = record->steps, level = {track->latest, track->latest};
    for (; time / record->width >= VT_STRETCH_STEPS; record->width *= 2) {
        if (record->count % 2)
            steps[record->count++] = level;
        record->count /= 2;
        for (size_t i = 0; i < record->count; i++)
            steps[i] = (struct vt_stretch_step){VT_MIN(steps[2 * i].low, steps[2 * i + 1].low),
                                                VT_MAX(steps[2 * i].high, steps[2 * i + 1].high)};
    }
    while (record->count <= time / record->width)
        steps[record->count++] = level;
    return &steps[record->count - 1];
}

static bool start_track(struct track *track, const struct vt_account *account,
                        enum vt_kind figure) {
    static struct vt_stretch_track_record fresh; /* It is too large for a small stack. */
    fresh.account = account->ref;
    fresh.figure = (uint16_t)figure;
    if (!track->record &&
        !(track->record = vt_store_add(VT_RECORD_STRETCH_TRACK, &fresh, sizeof fresh, NULL)))
        return false;
    track->record->count = 0;
    track->record->width = FIRST_WIDTH_NS;
    track->record->start = track->record->peak = track->start;
    return track->moved = true;
}

void vt_stretch_note_account(const struct vt_account *account) {
    for (size_t i = 0; i < VT_COUNT(figures); i++) {
        struct track *track = &tracks[account->slot][figures[i]];
        int64_t bytes = account->record->current[figures[i]];
        if (bytes == track->latest || (!track->moved && !start_track(track, account, figures[i])))
            continue;
        struct vt_stretch_step *step = step_at(track, vt_now_ns() - began);
        *step = (struct vt_stretch_step){VT_MIN(step->low, bytes), VT_MAX(step->high, bytes)};
        track->latest = bytes;
        /* The whole run's maximum falls when the meter shows that a counted peak was too high. */
        if (bytes > track->record->peak || track->record->peak > account->record->max[figures[i]]) {
            track->record->peak = bytes;
            track->stamp++;
        }
    }
}

void vt_stretch_end(void) {
    if (!vt_in_stretch)
        return;
    vt_in_stretch = false;
    for (struct changed_site *site = sites; site; site = site->hh.next) {
        if (!site->changed)
            continue;
        const struct vt_site_record *now = site->key->record;
        struct track *track = track_of(site->key);
        /* Sites may change while their sum does not, as when a block comes out of a pool's cache.
         */
        if (!track->moved)
            (void)start_track(track, site->key->account, vt_stretch_figure(now->kind));
        site->record->took = VT_MAX(now->total - site->start_total, 0);
        site->record->kept = now->current - site->start;
        site->record->at_peak =
            vt_share_at(site->at_peak, track->stamp, now->current) - site->start;
    }
    uint64_t duration = vt_now_ns() - began + 1;
    for (int slot = 0; slot <= VT_MAX_DEVICES; slot++) {
        for (struct track *track = tracks[slot]; track < tracks[slot] + VT_FIGURES; track++) {
            if (!track->moved)
                continue;
            (void)step_at(track, duration);
            track->record->end = track->latest;
            track->record->duration = duration;
        }
    }
}
