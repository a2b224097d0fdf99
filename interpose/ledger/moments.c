#include "ledger/moments.h"

#include <string.h>

/* Keeping the end of every run of a phase would cost a moment each time. */
enum { RUNS_WITH_END = 16 };

VT_PER_PROCESS struct vt_moments vt_moments;

static VT_PER_PROCESS struct {
    uint8_t order[VT_MOMENTS]; /* the places of the moments, oldest first */
    unsigned count;
    struct {
        int64_t peak;
        unsigned runs;
        bool open;
    } phases[VT_BOOKMARKS];
} own;

static struct vt_moment *moment_at(unsigned index) {
    return &vt_moments.record->moments[own.order[index]];
}

static bool start(void) {
    static const struct vt_moments_record fresh = {.now.epoch = 1};
    if (!vt_moments.record) {
        vt_moments.least_peak = INT64_MAX;
        vt_moments.record = vt_store_add(VT_RECORD_MOMENTS, &fresh, sizeof fresh, NULL);
    }
    return vt_moments.record;
}

static bool is_bookmarked(uint32_t epoch) {
    const struct vt_bookmark *marks = vt_moments.record->bookmarks;
    for (int i = 0; i < VT_BOOKMARKS && marks[i].phase; i++)
        if (marks[i].start == epoch || marks[i].peak == epoch || marks[i].end == epoch)
            return true;
    return false;
}

/* A hole is measured in time, for `--at`, and in work and events, against which growth is judged.
 * The newest moment always stays. */
static unsigned least_missed(void) {
    static const struct vt_moment origin;
    const struct vt_moment *now = &vt_moments.record->now;
    double by_time = 1 / ((double)now->since + 1), by_work = 1 / ((double)now->work + 1),
           by_event = 1 / ((double)now->events + 1), least = 4;
    unsigned found = 0;
    for (unsigned i = 0; i + 1 < own.count; i++) {
        const struct vt_moment *before = i ? moment_at(i - 1) : &origin, *after = moment_at(i + 1);
        double hole = (double)(int64_t)(after->since - before->until) * by_time +
                      (double)(int64_t)(after->work - before->work) * by_work +
                      (double)(int64_t)(after->events - before->events) * by_event;
        if (hole < least && !is_bookmarked(moment_at(i)->epoch)) {
            least = hole;
            found = i;
        }
    }
    return found;
}

static bool present_is_kept(void) {
    return own.count && moment_at(own.count - 1)->events == vt_moments.record->now.events;
}

/* Makes the present a moment, and returns its epoch. */
static uint32_t keep_present(uint64_t now) {
    struct vt_moment *present = &vt_moments.record->now;
    if (!present_is_kept()) {
        uint8_t place = (uint8_t)own.count;
        if (own.count == VT_MOMENTS) {
            unsigned gone = least_missed();
            place = own.order[gone];
            memmove(own.order + gone, own.order + gone + 1, --own.count - gone);
        }
        own.order[own.count++] = place;
        /* The epoch goes first and comes last, so that a kill leaves no half-written moment. */
        struct vt_moment *moment = &vt_moments.record->moments[place];
        VT_STORE(moment->epoch, 0);
        __atomic_signal_fence(__ATOMIC_SEQ_CST);
        moment->since = present->since;
        moment->until = now;
        moment->work = present->work;
        moment->events = present->events;
        VT_STORE(moment->epoch, present->epoch);
        VT_STORE(present->epoch, present->epoch + 1);
    }
    vt_moments.at_peak = false;
    vt_moments.due_time = 0; /* the next event tells how long the moment lasted */
    moment_at(own.count - 1)->until = now;
    return moment_at(own.count - 1)->epoch;
}

/* Moments come further apart as the run goes on, so that a long run makes only a few thousand. */
VT_RARE void vt_moments_before_event(uint64_t now) {
    if (!start())
        return;
    (void)keep_present(now);
    uint64_t work = VT_LOAD(vt_store_header->work), events = vt_moments.record->now.events;
    vt_moments.due_time = now + now / VT_MOMENTS + 1;
    vt_moments.due_work = work + work / VT_MOMENTS + 1;
    vt_moments.due_events = events + events / VT_MOMENTS + 1;
}

uint32_t vt_moment_from(uint32_t epoch, unsigned *place) {
    while (*place < own.count && moment_at(*place)->epoch < epoch)
        ++*place;
    return *place < own.count ? moment_at(*place)->epoch : vt_moments.record->now.epoch;
}

static void find_least_peak(void) {
    vt_moments.least_peak = INT64_MAX;
    for (int i = 0; i < VT_BOOKMARKS && own.phases[i].runs; i++)
        if (own.phases[i].open)
            vt_moments.least_peak = VT_MIN(vt_moments.least_peak, own.phases[i].peak);
}

void vt_moments_note_peak(void) {
    for (int i = 0; i < VT_BOOKMARKS && own.phases[i].runs; i++) {
        if (own.phases[i].open && vt_moments.level > own.phases[i].peak) {
            own.phases[i].peak = vt_moments.level;
            vt_moments.record->bookmarks[i].peak = vt_moments.record->now.epoch;
        }
    }
    vt_moments.at_peak = true;
    find_least_peak();
}

/* Returns the phase's bookmark, or the first free one, or VT_BOOKMARKS. */
static int bookmark_of(vt_ref phase) {
    const struct vt_bookmark *marks = vt_moments.record->bookmarks;
    int i = 0;
    while (i < VT_BOOKMARKS && marks[i].phase && marks[i].phase != phase)
        i++;
    return i;
}

void vt_moments_enter(vt_ref phase, uint64_t now) {
    int i = start() ? bookmark_of(phase) : VT_BOOKMARKS;
    if (i == VT_BOOKMARKS)
        return;
    struct vt_bookmark *mark = &vt_moments.record->bookmarks[i];
    if (!mark->phase || vt_moments.level > own.phases[i].peak) {
        mark->peak = keep_present(now);
        own.phases[i].peak = vt_moments.level;
    }
    if (!mark->phase) {
        mark->start = mark->peak;
        VT_STORE(mark->phase, phase);
    }
    mark->end = 0;
    own.phases[i].runs = VT_MIN(own.phases[i].runs, RUNS_WITH_END) + 1;
    own.phases[i].open = true;
    vt_moments.least_peak = VT_MIN(vt_moments.least_peak, own.phases[i].peak);
}

void vt_moments_leave(vt_ref phase, uint64_t now) {
    int i = vt_moments.record ? bookmark_of(phase) : VT_BOOKMARKS;
    if (i == VT_BOOKMARKS)
        return;
    if (own.phases[i].runs <= RUNS_WITH_END)
        vt_moments.record->bookmarks[i].end = keep_present(now);
    else if (vt_moments.at_peak)
        (void)keep_present(now);
    own.phases[i].open = false;
    find_least_peak();
}
