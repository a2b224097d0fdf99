/* The timeline: spans become the points of a step function, in columns. */
#include "convert/convert_history.h"
#include "convert/steps.h"
#include "report/model.h"

static int64_t microseconds(uint64_t time) {
    return (int64_t)(time / 1000);
}

static void number_records(struct vt_timeline_source *source, enum vt_record_type type) {
    uint32_t count = 0;
    for (const void *record = NULL; (record = vt_ledger_next(source->ledger, record, type));)
        if (type != VT_RECORD_SITE || vt_site_is_reported(record))
            source->indexes[((const char *)record - source->ledger->bytes) / 8] = ++count;
}

static void add_step(struct vt_steps *steps, struct vt_step step, int64_t limit) {
    /* The meter has since shown that a peak which was only counted was too high. */
    int64_t excess = vt_point_bytes(&step.point) - limit;
    if (excess > 0)
        step.point.parts[VT_PART_UNEXPLAINED] -= excess;
    step.low = VT_MIN(step.low, vt_point_bytes(&step.point));
    steps->at[steps->count++] = step;
}

static void find_steps(const struct vt_timeline_source *source, const struct vt_track_record *track,
                       struct vt_steps *steps) {
    const struct vt_ledger *ledger = source->ledger;
    const struct vt_spans_record *pages[VT_SPANS / VT_SPANS_A_PAGE] = {0};
    VT_EACH_RECORD(ledger, spans, VT_RECORD_SPANS, page)
        if (vt_ledger_at(ledger, page->track, VT_RECORD_TRACK) == track)
            pages[page->page] = page;
    const struct vt_span *spans[VT_SPANS];
    size_t count = 0;
    for (unsigned i = 0; i < track->count && pages[i / VT_SPANS_A_PAGE]; i++) {
        const struct vt_span *span = &pages[i / VT_SPANS_A_PAGE]->spans[i % VT_SPANS_A_PAGE];
        if (span->start <= span->last.time && (!count || span->start > spans[count - 1]->last.time))
            spans[count++] = span;
    }

    const struct vt_account_record *account =
        vt_ledger_at(ledger, track->account, VT_RECORD_ACCOUNT);
    int64_t limit = track->figure == VT_FOOTPRINT ? account->max[VT_FOOTPRINT] : INT64_MAX / 2;
    for (size_t i = 0; i < count; i++) {
        const struct vt_span *span = spans[i];
        add_step(steps, (struct vt_step){span->start, span->low, span->high}, limit);
        /* Before a pause the span's last figure gets a step, or a spike would look like a plateau.
         */
        bool pause = i + 1 == count || spans[i + 1]->start - span->last.time >= track->width;
        if (pause && span->last.time != span->start)
            add_step(steps, (struct vt_step){span->last.time, INT64_MAX, span->last}, limit);
    }
}

static json_t *kinds_of(const struct vt_steps *steps) {
    json_t *kinds = json_object();
    for (unsigned part = 0; part < VT_PARTS; part++) {
        json_t *column = json_array();
        bool any = false;
        for (size_t i = 0; i < steps->count; i++) {
            any |= steps->at[i].point.parts[part] != 0;
            json_array_append_new(column, json_integer(steps->at[i].point.parts[part]));
        }
        if (any)
            json_object_set(kinds,
                            vt_kind_name(part == VT_PART_UNEXPLAINED ? VT_UNEXPLAINED : part),
                            vt_trimmed(column));
        json_decref(column);
    }
    return kinds;
}

static json_t *track_json(struct vt_timeline_source *source, const struct vt_track_record *track) {
    struct vt_steps *steps = vt_checked(calloc(1, sizeof *steps));
    find_steps(source, track, steps);
    json_t *time = json_array(), *high = json_array(), *low = json_array();
    for (size_t i = 0; i < steps->count; i++) {
        source->end = VT_MAX(source->end, steps->at[i].time);
        json_array_append_new(time, json_integer(microseconds(steps->at[i].time)));
        json_array_append_new(high, json_integer(vt_point_bytes(&steps->at[i].point)));
        json_array_append_new(low, json_integer(steps->at[i].low));
    }
    json_t *json = json_pack(
        "{so ss sI sI so so}", KEY_device, vt_ordinal_json(source->ledger, track->account),
        KEY_figure, vt_kind_name(track->figure), KEY_resolution_us,
        (json_int_t)microseconds(track->width), KEY_peak_us,
        (json_int_t)microseconds(track->peak_time), KEY_time_us, time, KEY_high, vt_trimmed(high));
    if (!json_equal(vt_trimmed(low), high))
        json_object_set(json, KEY_low, low);
    json_decref(low);
    if (track->figure == VT_FOOTPRINT)
        vt_set(json, KEY_kinds, kinds_of(steps));
    vt_set(json, KEY_lines, vt_convert_lines(source, steps));
    free(steps);
    return json;
}

static json_t *marks_json(const struct vt_timeline_source *source,
                          const struct vt_marks_record *row) {
    static const char *const columns[] = {KEY_start_us, KEY_duration_us, KEY_index, KEY_count,
                                          KEY_others};
    json_t *json = json_object();
    for (size_t i = 0; i < VT_COUNT(columns); i++)
        vt_set(json, columns[i], json_array());
    uint64_t before = 0;
    for (const struct vt_mark *mark = row->marks; mark < row->marks + row->count; mark++) {
        int64_t index = vt_index_of(source, mark->subject,
                                    row->row < VT_PHASE_ROWS ? VT_RECORD_PHASE : VT_RECORD_FAILURE);
        if (index < 0 || mark->start <= before)
            continue;
        before = VT_MAX(mark->end ? mark->end : source->end, mark->start);
        int64_t values[] = {microseconds(mark->start),
                            microseconds(before) - microseconds(mark->start), index,
                            (int64_t)mark->count, (int64_t)mark->others};
        for (size_t i = 0; i < VT_COUNT(columns); i++)
            vt_append(json, columns[i], json_integer(values[i]));
    }
    for (size_t i = 1; i < VT_COUNT(columns); i++)
        vt_trimmed(json_object_get(json, columns[i]));
    return json;
}

void vt_convert_timeline(struct vt_conversion *conversion) {
    const struct vt_ledger *ledger = conversion->ledger;
    const struct vt_clock_record *clock = vt_ledger_next(ledger, NULL, VT_RECORD_CLOCK);
    vt_convert_history(conversion);
    if (!clock)
        return;
    struct vt_timeline_source source = {
        ledger, conversion->process, vt_checked(calloc(ledger->header->used / 8, sizeof(uint32_t))),
        clock->now};
    number_records(&source, VT_RECORD_SITE);
    number_records(&source, VT_RECORD_PHASE);
    number_records(&source, VT_RECORD_FAILURE);
    json_t *timeline =
        json_pack("{sI sn s[] s[] s[]}", KEY_start_us, (json_int_t)microseconds(clock->start_ns),
                  KEY_duration_us, KEY_tracks, KEY_phases, KEY_failures);
    VT_EACH_RECORD(ledger, track, VT_RECORD_TRACK, track)
        vt_append(timeline, KEY_tracks, track_json(&source, track));
    VT_EACH_RECORD(ledger, marks, VT_RECORD_MARKS, row)
        vt_append(timeline, row->row < VT_PHASE_ROWS ? KEY_phases : KEY_failures,
                  marks_json(&source, row));
    vt_set(timeline, KEY_duration_us, json_integer(microseconds(source.end)));
    vt_set(conversion->process, KEY_timeline, timeline);
    free(source.indexes);
}
