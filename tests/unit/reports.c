#include <fcntl.h>
#include <unistd.h>

#include "load/parse.h"
#include "report/ending.h"
#include "unit.h"

/* The parser takes short cuts, and must still agree with jansson on every text, sound or not. */
TEST(parsing_agrees_with_jansson) {
    static const char sound[] =
        "{\"p\": [{\"s\": [{\"a\": 12, \"b\": [1, {\"c\": \"}\\\"],\"}], \"d\": \"\\\\\", \"e\": "
        "0},"
        " [3], {}, {\"a\":-1 ,\"B\":true}, {\"a\": 12}], \"h\": {\"m\": {\"a\": null}}}]}";
    static const char letters[] = "{}[]\",:\\ 0a1";
    int saved = dup(STDERR_FILENO), nowhere = open("/dev/null", O_WRONLY), accepted = 0,
        differing = 0;
    unsigned seed = 1;
    dup2(nowhere, STDERR_FILENO);
    for (int round = 0; round < 20000; round++) {
        char text[sizeof sound];
        memcpy(text, sound, sizeof sound);
        for (int change = 0; change < round % 3; change++)
            text[1 + rand_r(&seed) % (sizeof sound - 2)] =
                letters[rand_r(&seed) % (sizeof letters - 1)];
        json_t *ours = vt_parse(text, strlen(text), "text", "JSON");
        json_t *theirs = json_loads(text, JSON_REJECT_DUPLICATES, NULL);
        accepted += ours && round % 3;
        differing += (ours || theirs) && !json_equal(ours, theirs);
        json_decref(ours);
        json_decref(theirs);
    }
    dup2(saved, STDERR_FILENO);
    close(saved);
    close(nowhere);
    assert_int_equal(differing, 0);
    assert_true(accepted > 100);
}

TEST(ranges_of_ranks) {
    assert_string_equal(vt_ranges((int64_t[]){0, 1, 1, 2, 5, 7, 8}, 7), "0-2, 5, 7-8");
    int64_t odd[100];
    for (int i = 0; i < 100; i++)
        odd[i] = 2 * i + 1;
    assert_string_equal(vt_ranges(odd, 100), "1, 3, 5, 7, 9, 11, 13, 15, 17, ...");
}

TEST(missing_ranks_of_a_huge_job) {
    json_t *report = json_pack("{s[{si si} {si si}]}", "processes", "rank", 5, "world_size",
                               999999999, "rank", 0, "world_size", 1);
    assert_string_equal(vt_missing_ranks(report),
                        "ranks 0-4, 6-999999998 of 999999999 are missing");
    json_decref(report);
}

int test_reports(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(parsing_agrees_with_jansson),
                                       cmocka_unit_test(ranges_of_ranks),
                                       cmocka_unit_test(missing_ranks_of_a_huge_job)};
    return cmocka_run_group_tests_name("reports", tests, NULL, NULL);
}
