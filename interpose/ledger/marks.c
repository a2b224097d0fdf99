#include "ledger/marks.h"

#include "base/base.h"
#include "ledger/clock.h"
#include "ledger/moments.h"
#include "ledger/store.h"
#include "vramtrack/timeline.h"

struct vt_mark_row {
    struct vt_marks_record *record;
    uint64_t width;
    bool open;
};

static VT_PER_PROCESS struct vt_mark_row rows[VT_MARK_ROWS];

/* A mark that stands for several is named after the one that took longer. */
static void merge(struct vt_mark *mark, const struct vt_mark *next) {
    if (mark->subject == next->subject) {
        mark->count += next->count;
        mark->time += next->time;
    } else if (mark->time >= next->time) {
        mark->others += next->count;
    } else {
        mark->others += mark->count;
        mark->count = next->count;
        mark->time = next->time;
        mark->subject = next->subject;
    }
    mark->others += next->others;
    VT_STORE(mark->end, next->end);
}

static void make_room(struct vt_mark_row *row) {
    struct vt_mark *marks = row->record->marks;
    while (row->record->count > VT_MARKS * 7 / 8) {
        row->width = VT_MAX(row->width * 2, 1000);
        uint32_t kept = 0;
        for (uint32_t i = 1; i < row->record->count; i++) {
            if (marks[i].end - marks[kept].start < row->width)
                merge(&marks[kept], &marks[i]);
            else
                marks[++kept] = marks[i];
        }
        VT_STORE(row->record->count, kept + 1);
    }
}

static bool add(struct vt_mark_row *row, vt_ref subject, bool open) {
    uint64_t now = vt_clock();
    if (!row->record) {
        static struct vt_marks_record fresh; /* too large for a small stack */
        fresh.row = (uint32_t)(row - rows);
        row->record = vt_store_add(VT_RECORD_MARKS, &fresh, sizeof fresh, NULL);
    }
    if (!row->record || !now)
        return false;
    if (row->record->count == VT_MARKS)
        make_room(row);
    row->record->marks[row->record->count] =
        (struct vt_mark){.start = now, .end = open ? 0 : now, .count = 1, .subject = subject};
    VT_STORE(row->record->count, row->record->count + 1);
    return true;
}

struct vt_mark_row *vt_mark_begin(vt_ref phase) {
    struct vt_mark_row *row = rows;
    while (row < rows + VT_PHASE_ROWS && row->open)
        row++;
    if (row == rows + VT_PHASE_ROWS || !add(row, phase, true))
        return NULL;
    row->open = true;
    vt_moments_enter(phase, vt_clock_latest());
    return row;
}

/* Merging the newest mark at once keeps the end of a run as coarse as its start. */
static void settle(struct vt_mark_row *row) {
    uint32_t count = row->record->count;
    struct vt_mark *mark = &row->record->marks[count - 1];
    if (count < 2 || mark->end - mark[-1].start >= row->width)
        return;
    merge(mark - 1, mark);
    VT_STORE(row->record->count, count - 1);
}

void vt_mark_end(struct vt_mark_row *row) {
    if (!row)
        return;
    struct vt_mark *mark = &row->record->marks[row->record->count - 1];
    mark->end = vt_clock();
    mark->time = mark->end - mark->start;
    row->open = false;
    vt_moments_leave(mark->subject, mark->end);
    settle(row);
}

void vt_mark_failure(vt_ref failure, bool out_of_memory) {
    struct vt_mark_row *row = &rows[out_of_memory ? VT_ROW_OOM : VT_ROW_FAILURES];
    if (add(row, failure, false))
        settle(row);
}
