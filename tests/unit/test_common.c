/* Tests of common/: quantities, maps, heaps and UTF-8. */
#include "tests/unit/unit.h"

#include "common/heap.h"
#include "common/map.h"
#include "common/quantity.h"
#include "common/utf8.h"
#include "tests/support/random_program.h"

TEST(quantities_take_units_and_nothing_else)
{
    int64_t time_ns;
    uint64_t bytes;
    assert_true(quantity_parse_time("2us", &time_ns) && time_ns == 2000);
    assert_true(quantity_parse_time("1.5", &time_ns) && time_ns == 1500000000);
    assert_true(quantity_parse_size("32KiB", &bytes) && bytes == 32768);
    assert_true(quantity_parse_size("1.5GB", &bytes) && bytes == 1500000000);
    const char *const wrong[] = {"",         "s",   "-1s", "1,5s",
                                 "1 parsec", "nan", "inf", "99999999999999999999999"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_false(quantity_parse_time(wrong[i], &time_ns) ||
                     quantity_parse_size(wrong[i], &bytes));
    assert_string_equal(quantity_time(0.00125).text, "1.25 ms");
}

TEST(times_may_be_written_as_for_slurm)
{
    const struct {
        const char *text;
        int64_t seconds;
    } right[] = {{"1:30:00", 5400}, {"90:05", 5405},   {"48:00:00", 172800},
                 {"2-12", 216000},  {"1-0:30", 88200}, {"1-02:03:04", 93784}};
    const char *const wrong[] = {"1:60", "1:2:3:4", "1-24",  ":30",
                                 "1:",   "1:30s",   "1:2-3", "999999-0"};
    int64_t time_ns;
    for (size_t i = 0; i < COUNT_OF(right); i++)
        assert_true(quantity_parse_time(right[i].text, &time_ns) &&
                    time_ns == right[i].seconds * 1000000000);
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_false(quantity_parse_time(wrong[i], &time_ns));
}

TEST(a_small_b_means_bits_in_a_rate_and_bytes_in_a_size)
{
    const char *const same[] = {"100Gb/s",    "100gb/s", "100Gbps",  "100 Gbit/s", "100GBit/s",
                                "100Gbits/s", "100Gb",   "12.5GB/s", "12.5GBps",   "12.5e9"};
    const char *const wrong[] = {"/s", "b", "bit", "bps", "0Gb/s", "100Gps", "1,5GB/s"};
    double rate;
    uint64_t bytes;
    for (size_t i = 0; i < COUNT_OF(same); i++)
        assert_true(quantity_parse_rate(same[i], &rate) && rate == 12.5e9);
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_false(quantity_parse_rate(wrong[i], &rate));
    assert_true(quantity_parse_rate("8Kib/s", &rate) && rate == 1024);
    assert_true(quantity_parse_size("10gb", &bytes) && bytes == 10000000000);
}

TEST(a_map_agrees_with_an_array)
{
    enum { KEYS = 500 };
    uint64_t expected[KEYS] = {0}, random = 1;
    struct map map = {0};
    for (uint64_t turn = 1; turn < 50000; turn++) {
        uint64_t key = (uint64_t)random_below(&random, KEYS);
        assert_int_equal(map_get(&map, key / 7, key % 7), expected[key]);
        if (expected[key] && turn % 2)
            map_remove(&map, map_find(&map, key / 7, key % 7));
        else
            assert_true(map_put(&map, key / 7, key % 7, turn));
        expected[key] = expected[key] && turn % 2 ? 0 : turn;
    }
    map_free(&map);
}

TEST(a_heap_gives_the_least_first)
{
    heap queue = {0};
    for (int64_t i = 0; i < 1000; i++)
        heap_push(&queue, i * 37 % 1000, i);
    for (int64_t i = 0; i < 1000; i++)
        assert_int_equal(heap_pop(&queue).key, i);
    ARRAY_FREE(&queue);
}

TEST(control_codes_and_invalid_bytes_are_replaced)
{
    char *clean = utf8_clean("\xC3\xA9\033[1m\xFF\n");
    assert_string_equal(clean, "\xC3\xA9?[1m??");
    free(clean);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quantities_take_units_and_nothing_else),
        cmocka_unit_test(times_may_be_written_as_for_slurm),
        cmocka_unit_test(a_small_b_means_bits_in_a_rate_and_bytes_in_a_size),
        cmocka_unit_test(a_map_agrees_with_an_array),
        cmocka_unit_test(a_heap_gives_the_least_first),
        cmocka_unit_test(control_codes_and_invalid_bytes_are_replaced),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
