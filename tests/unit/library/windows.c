#include "books.h"
#include "meter.h"
#include "meter/budget.h"
#include "meter/sampler.h"
#include "meter/window.h"

static struct vt_device device;
static struct vt_window window;
static char module, other_module;

/* This is the start of the example in window.c: 400 MiB in sites, and 10 unexplained. */
static int start_with_a_device(void **state) {
    int failed = start_afresh(state);
    device = (struct vt_device){.account = vt_account(0), .chosen.id = OUR_ID};
    device.account->record->meter = VT_METER_PROCESS;
    change(site_named("context", VT_CONTEXT), 400 * MIB);
    meter_shows = 410 * MIB;
    vt_sample(&device);
    return failed;
}

static struct vt_site *code(void) {
    return site_named("load", VT_CODE);
}

static void charge(const void *object) {
    vt_window_charge(&window, &(struct vt_payer){.site = code()->key, .object = object});
}

static void load(const void *object, int64_t bytes) {
    vt_window_open(&window, &device, VT_WINDOW_LARGE, false);
    meter_shows += bytes;
    charge(object);
}

static void unload(const void *object, int64_t bytes) {
    vt_window_open(&window, &device, VT_WINDOW_LARGE, true);
    meter_shows -= bytes;
    vt_window_refund(&window, object);
}

/* The longest reading is forgiven, so it takes two to spend the budget. */
static void spend_the_budget(void) {
    vt_budget_spend(1000000000000);
    vt_budget_spend(1000000000000);
}

TEST(a_window_charges_the_rise_of_the_excess) {
    load(&module, 8 * MIB);
    assert_int_equal(now(VT_CODE), 8 * MIB);
    assert_int_equal(now(VT_UNEXPLAINED), 10 * MIB);
    assert_false(code()->record->flags & VT_SITE_ESTIMATE);
}

TEST(growth_from_before_a_window_is_unexplained) {
    meter_shows += 50 * MIB;
    load(&module, 8 * MIB);
    assert_int_equal(now(VT_CODE), 8 * MIB);
    assert_int_equal(now(VT_UNEXPLAINED), 60 * MIB);
}

TEST(an_overlapped_window_charges_the_least_and_gets_the_rest_later) {
    vt_window_open(&window, &device, VT_WINDOW_LARGE, false);
    vt_device_enter(&device, 104 * MIB);
    meter_shows = 518 * MIB;
    charge(&module);
    assert_int_equal(now(VT_CODE), 4 * MIB);
    change(site_named("allocate", VT_ALLOCATED), 100 * MIB);
    vt_device_leave(&device, 104 * MIB);
    vt_sample_if_unsettled(&device);
    assert_int_equal(now(VT_CODE), 8 * MIB);
    assert_int_equal(now(VT_UNEXPLAINED), 10 * MIB);
    assert_int_equal(most(VT_FOOTPRINT), 518 * MIB);
    assert_true(code()->record->flags & VT_SITE_ESTIMATE);
}

TEST(an_end_refunds_only_the_measured_drop) {
    load(&module, 8 * MIB);
    load(&other_module, 4 * MIB);
    unload(&module, 6 * MIB);
    assert_int_equal(now(VT_CODE), 6 * MIB);
    assert_int_equal(now(VT_UNEXPLAINED), 10 * MIB);
}

TEST(a_gap_with_a_free_in_it_has_an_upper_bound) {
    spend_the_budget();
    load(&module, 8 * MIB);
    assert_int_equal(now(VT_CODE), 0);
    assert_int_equal(device.gap.record->flags, VT_GAP_OPEN);
    change(site_named("allocate", VT_ALLOCATED), 100 * MIB);
    change(site_named("allocate", VT_ALLOCATED), -100 * MIB);
    load(&other_module, 4 * MIB);
    vt_sample(&device);
    assert_int_equal(now(VT_CODE), 12 * MIB);
    assert_int_equal(most(VT_FOOTPRINT), 510 * MIB);
    assert_int_equal(device.gap.record->at_most, 522 * MIB);
    assert_int_equal(device.gap.record->flags, 0);
}

TEST(what_comes_and_goes_within_a_gap_has_no_bound) {
    spend_the_budget();
    load(&module, 8 * MIB);
    unload(&module, 8 * MIB);
    vt_sample(&device);
    assert_int_equal(device.gap.record->flags, VT_GAP_UNBOUNDED);
}

TEST(a_window_that_gets_no_answer_leaves_a_gap) {
    vt_window_open(&window, &device, VT_WINDOW_LARGE, false);
    meter_shows = SILENT;
    charge(&module);
    assert_int_equal(now(VT_FOOTPRINT), 410 * MIB);
    assert_int_equal(device.gap.record->flags, VT_GAP_OPEN | VT_GAP_SILENT);
}

TEST(one_stall_does_not_spend_the_budget) {
    vt_budget_spend(1000000000000);
    assert_true(vt_budget_allows(VT_FOR_GAPS));
    vt_budget_spend(1000000000000);
    assert_false(vt_budget_allows(VT_FOR_GAPS));
}

#define ON_A_DEVICE(test) cmocka_unit_test_setup(test, start_with_a_device)

int test_windows(void) {
    const struct CMUnitTest tests[] = {
        ON_A_DEVICE(a_window_charges_the_rise_of_the_excess),
        ON_A_DEVICE(growth_from_before_a_window_is_unexplained),
        ON_A_DEVICE(an_overlapped_window_charges_the_least_and_gets_the_rest_later),
        ON_A_DEVICE(an_end_refunds_only_the_measured_drop),
        ON_A_DEVICE(a_gap_with_a_free_in_it_has_an_upper_bound),
        ON_A_DEVICE(what_comes_and_goes_within_a_gap_has_no_bound),
        ON_A_DEVICE(a_window_that_gets_no_answer_leaves_a_gap),
        FRESH(one_stall_does_not_spend_the_budget)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
