#include "books.h"
#include "ledger/pools.h"

TEST(a_key_has_one_site) {
    assert_ptr_equal(site_named("a", VT_ALLOCATED), site_named("a", VT_ALLOCATED));
    assert_ptr_not_equal(site_named("a", VT_ALLOCATED), site_named("b", VT_ALLOCATED));
    assert_ptr_not_equal(site_named("a", VT_ALLOCATED), site_named("a", VT_CODE));
}

TEST(shares_are_those_of_the_first_of_equal_peaks) {
    struct vt_site *a = site_named("a", VT_ALLOCATED), *b = site_named("b", VT_ALLOCATED);
    change(a, 70);
    change(b, 30);
    change(a, -70);
    change(b, 70);
    assert_int_equal(most(VT_FOOTPRINT), 100);
    assert_int_equal(share_of_peak(a), 70);
    assert_int_equal(share_of_peak(b), 30);
    change(b, 1);
    assert_int_equal(share_of_peak(a), 0);
    assert_int_equal(share_of_peak(b), 101);
    assert_int_equal(a->record->peak, 70);
}

TEST(half_of_an_event_is_no_peak) {
    struct vt_site *from = site_named("a", VT_ALLOCATED), *to = site_named("b", VT_CODE);
    change(from, 100);
    vt_site_add(to, 100);
    change(from, -100);
    assert_int_equal(most(VT_FOOTPRINT), 100);
}

TEST(the_footprint_has_the_remainder_and_not_the_kinds_beside_it) {
    change(site_named("a", VT_ALLOCATED), 100);
    change(site_named("b", VT_MANAGED), 1000);
    vt_account_set(vt_account(0), VT_UNEXPLAINED, -8);
    assert_int_equal(now(VT_FOOTPRINT), 92);
    assert_int_equal(vt_account_known(vt_account(0)), 100);
    assert_int_equal(most(VT_MANAGED), 1000);
}

TEST(a_destroyed_pool_keeps_its_cache_until_its_last_block_goes) {
    struct vt_account *account = vt_account(0);
    struct vt_pool *pool =
        vt_pool_add(&account, account, VT_ALLOCATED, site_named("pool", VT_POOL_CACHE));
    vt_pool_set_reserved(pool, 32);
    vt_pool_add_live(pool, 32);
    vt_commit(account);
    assert_null(vt_pools_watched(account));
    vt_pool_add_live(pool, -22);
    vt_commit(account);
    assert_ptr_equal(vt_pools_watched(account), pool);
    vt_pool_set_destroyed(pool, true);
    vt_pool_end(pool);
    vt_commit(account);
    assert_int_equal(now(VT_POOL_CACHE), 22);
    vt_pool_add_live(pool, -10);
    vt_commit(account);
    assert_int_equal(now(VT_POOL_CACHE), 0);
    assert_int_equal(most(VT_POOL_CACHE), 22);
}

TEST(shares_add_up_to_the_peak_after_any_changes) {
    enum { SITES = 4 };
    struct vt_site *sites[SITES] = {site_named("a", VT_ALLOCATED), site_named("b", VT_ALLOCATED),
                                    site_named("c", VT_CODE), site_named("d", VT_GRAPHS)};
    int64_t held[SITES] = {0}, at_peak[SITES] = {0}, sum = 0, peak = 0;
    unsigned seed = 1;
    for (int step = 0; step < 5000; step++) {
        int which = rand_r(&seed) % SITES;
        int64_t bytes = rand_r(&seed) % 1000 - held[which];
        change(sites[which], bytes);
        held[which] += bytes;
        if ((sum += bytes) > peak) {
            peak = sum;
            memcpy(at_peak, held, sizeof held);
        }
        for (int i = 0; i < SITES; i++)
            assert_int_equal(share_of_peak(sites[i]), at_peak[i]);
    }
    assert_int_equal(most(VT_FOOTPRINT), peak);
}

int test_accounts(void) {
    const struct CMUnitTest tests[] = {
        FRESH(a_key_has_one_site),
        FRESH(shares_are_those_of_the_first_of_equal_peaks),
        FRESH(half_of_an_event_is_no_peak),
        FRESH(the_footprint_has_the_remainder_and_not_the_kinds_beside_it),
        FRESH(a_destroyed_pool_keeps_its_cache_until_its_last_block_goes),
        FRESH(shares_add_up_to_the_peak_after_any_changes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
