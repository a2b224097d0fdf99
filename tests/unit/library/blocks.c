#include "books.h"

#define BASE (1024 * MIB)

static struct vt_block *allocate(int64_t address, int64_t bytes, const void *context) {
    struct vt_block *block = vt_block_book_at(
        &(struct vt_block){
            .key = {VT_SPACE_POINTER, address}, .bytes = bytes, .context = context, .paged = true},
        site_named("allocate", VT_ALLOCATED));
    vt_block_index(block);
    vt_commit(vt_account(0));
    return block;
}

static void release(int64_t address) {
    vt_block_unbook(vt_block_take(VT_SPACE_POINTER, address));
    vt_commit(vt_account(0));
}

TEST(a_shared_page_counts_once_and_goes_with_its_last_block) {
    allocate(BASE, 512, NULL);
    allocate(BASE + 512, 3 * MIB, NULL);
    assert_int_equal(now(VT_FOOTPRINT), 4 * MIB);
    assert_int_equal(now(VT_ROUNDING), MIB - 512);
    release(BASE + 512);
    assert_int_equal(now(VT_FOOTPRINT), 2 * MIB);
    release(BASE);
    assert_int_equal(now(VT_FOOTPRINT), 0);
}

TEST(a_block_that_is_taken_stays_in_the_accounts) {
    struct vt_block *old = allocate(BASE, 2 * MIB, NULL);
    assert_ptr_equal(vt_block_take(VT_SPACE_POINTER, BASE), old);
    struct vt_block *fresh = allocate(BASE, 4 * MIB, NULL);
    assert_int_equal(now(VT_ALLOCATED), 6 * MIB);
    vt_block_unbook(old);
    assert_int_equal(now(VT_ALLOCATED), 4 * MIB);
    assert_ptr_equal(vt_block_find(VT_SPACE_POINTER, BASE), fresh);
}

TEST(a_new_block_replaces_one_that_went_unseen) {
    allocate(BASE, 2 * MIB, NULL);
    allocate(BASE, 4 * MIB, NULL);
    assert_int_equal(most(VT_ALLOCATED), 4 * MIB);
    assert_null(vt_block_find(VT_SPACE_ARRAY, BASE));
}

TEST(a_context_takes_back_only_its_own_blocks) {
    static char ending, other;
    allocate(BASE, 2 * MIB, &ending);
    struct vt_block *kept = allocate(2 * BASE, 4 * MIB, &other);
    vt_blocks_take_back((const void *)&ending);
    assert_int_equal(now(VT_ALLOCATED), 4 * MIB);
    assert_int_equal(kept->site->record->taken_back, 2 * MIB);
    assert_null(vt_block_find(VT_SPACE_POINTER, BASE));
}

TEST(an_address_is_found_in_the_block_that_holds_it_now) {
    assert_null(vt_block_holding(BASE + 5 * MIB));
    struct vt_block *block = allocate(BASE, 6 * MIB, NULL);
    assert_ptr_equal(vt_block_holding(BASE + 5 * MIB), block);
    assert_null(vt_block_holding(BASE + 6 * MIB));
    release(BASE);
    assert_null(vt_block_holding(BASE + 5 * MIB));
}

TEST(the_index_and_the_pages_agree_with_a_plain_array) {
    enum { SLOTS = 600, SLOTS_A_PAGE = 4, SIZE = VT_PAGE / SLOTS_A_PAGE };
    bool live[SLOTS] = {0};
    unsigned seed = 1;
    for (int step = 0; step < 5000; step++) {
        int64_t slot = rand_r(&seed) % SLOTS, address = BASE + slot * SIZE, pages = 0;
        assert_int_equal(vt_block_find(VT_SPACE_POINTER, address) != NULL, live[slot]);
        if ((live[slot] = !live[slot]))
            allocate(address, SIZE, NULL);
        else
            release(address);
        for (int first = 0; first < SLOTS; first += SLOTS_A_PAGE)
            pages += memchr(&live[first], true, SLOTS_A_PAGE) != NULL;
        assert_int_equal(now(VT_FOOTPRINT), pages * VT_PAGE);
    }
}

int test_blocks(void) {
    const struct CMUnitTest tests[] = {
        FRESH(a_shared_page_counts_once_and_goes_with_its_last_block),
        FRESH(a_block_that_is_taken_stays_in_the_accounts),
        FRESH(a_new_block_replaces_one_that_went_unseen),
        FRESH(a_context_takes_back_only_its_own_blocks),
        FRESH(an_address_is_found_in_the_block_that_holds_it_now),
        FRESH(the_index_and_the_pages_agree_with_a_plain_array)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
