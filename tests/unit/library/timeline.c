#include "vramtrack/timeline.h"

#include "books.h"
#include "ledger/store.h"

/* The nth record of a type. These tests make one track, and its pages come in order. */
static const void *record_of(enum vt_record_type type, unsigned nth) {
    for (vt_ref ref = vt_header()->size; ref < vt_header()->used;) {
        const struct vt_record *record = vt_store_at(ref);
        if (record->type == type && !nth--)
            return record;
        ref += record->size;
    }
    return NULL;
}

static unsigned span_count(void) {
    const struct vt_track_record *track = record_of(VT_RECORD_TRACK, 0);
    return track->count;
}

static const struct vt_span *span(unsigned index) {
    const struct vt_spans_record *page = record_of(VT_RECORD_SPANS, index / VT_SPANS_A_PAGE);
    return &page->spans[index % VT_SPANS_A_PAGE];
}

static void churn(struct vt_site *site, int pairs) {
    for (int i = 0; i < pairs; i++) {
        change(site, 1);
        change(site, -1);
    }
}

TEST(at_first_each_event_has_a_span) {
    change(site_named("a", VT_CONTEXT), 300);
    change(site_named("b", VT_ALLOCATED), 50);
    change(site_named("b", VT_ALLOCATED), -20);
    assert_int_equal(span_count(), 3);
    assert_int_equal(vt_point_bytes(&span(1)->high), 350);
    assert_int_equal(span(2)->last.parts[VT_ALLOCATED], 30);
    assert_int_equal(span(2)->last.parts[VT_CONTEXT], 300);
    assert_true(span(0)->start < span(1)->start && span(1)->start < span(2)->start);
}

TEST(merging_loses_no_spike_no_dip_and_no_order) {
    struct vt_site *base = site_named("a", VT_ALLOCATED), *spike = site_named("b", VT_CODE);
    change(base, 100);
    churn(base, 1000);
    change(spike, 900);
    change(spike, -900);
    change(base, -95);
    change(base, 95);
    churn(base, 20 * VT_SPANS);
    assert_in_range(span_count(), 1, VT_SPANS);
    const struct vt_point *highest = &span(0)->high;
    int64_t lowest = INT64_MAX;
    for (unsigned i = 0; i < span_count(); i++) {
        if (vt_point_bytes(&span(i)->high) > vt_point_bytes(highest))
            highest = &span(i)->high;
        lowest = VT_MIN(lowest, span(i)->low);
        assert_true(!i || span(i - 1)->last.time < span(i)->start);
    }
    assert_int_equal(highest->parts[VT_CODE], 900);
    assert_int_equal(highest->parts[VT_ALLOCATED], 100);
    assert_int_equal(lowest, 5);
    const struct vt_track_record *track = record_of(VT_RECORD_TRACK, 0);
    assert_int_equal(track->peak_time, highest->time);
    assert_int_equal(vt_point_bytes(&span(span_count() - 1)->last), 100);
}

TEST(a_track_has_a_fixed_number_of_pages) {
    churn(site_named("a", VT_ALLOCATED), 20 * VT_SPANS);
    assert_non_null(record_of(VT_RECORD_SPANS, VT_SPANS / VT_SPANS_A_PAGE - 1));
    assert_null(record_of(VT_RECORD_SPANS, VT_SPANS / VT_SPANS_A_PAGE));
}

int test_timeline(void) {
    const struct CMUnitTest tests[] = {FRESH(at_first_each_event_has_a_span),
                                       FRESH(merging_loses_no_spike_no_dip_and_no_order),
                                       FRESH(a_track_has_a_fixed_number_of_pages)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
