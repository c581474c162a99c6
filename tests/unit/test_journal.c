/* The clock, the merging of polls, and a journal from its writer to its reader. They need neither
 * MPI nor OTF2. */
#include "tests/unit/unit.h"

#include "common/files.h"
#include "formats/journal/walk.h"
#include "formats/journal/writer.h"
#include "tracer/core/clock.h"

#include <string.h>
#include <unistd.h>

enum { STEPS = 1000, TICKS_PER_STEP = 20 };

/* Two ticks are a nanosecond. Each call takes the second half of its ten. */
static void write_journal(char *path, enum journal_mode mode, bool sealed)
{
    struct journal_writer writer;
    struct journal_stream stream;
    struct clock_reference first = {1000, 0, 7000},
                           last = {1000 + STEPS * TICKS_PER_STEP, STEPS * TICKS_PER_STEP / 2, 0};
    assert_true(journal_start(&writer, mkstemp(path), &(struct journal_header){.ranks = 1}, mode,
                              UINT64_MAX));
    assert_true(journal_append(&writer, CHUNK_CLOCK_REFERENCE, 0, &first, sizeof first, NULL));
    assert_true(journal_append(&writer, CHUNK_CLOCK_REFERENCE, 0, &last, sizeof last, NULL));
    assert_true(journal_append(&writer, CHUNK_ROUTINE, 0, NULL, 0, "MPI_Barrier"));
    assert_true(journal_add_stream(&writer, &stream, 4096, first.ticks));
    for (uint64_t ticks = first.ticks; ticks < last.ticks; ticks += TICKS_PER_STEP) {
        struct journal_step step = {JOURNAL_STEP | STEP_CALL | 1 << 8, 0,
                                    ticks + TICKS_PER_STEP / 2, ticks + TICKS_PER_STEP};
        if (stream.tail->used + sizeof step > stream.capacity)
            assert_true(journal_flush(&writer, &stream, stream.tail->used));
        memcpy(stream.records + stream.tail->used, &step, sizeof step);
        stream.tail->used += sizeof step;
    }
    if (sealed)
        journal_seal(&writer, last);
    else if (mode == JOURNAL_WRITTEN)
        journal_heartbeat(&writer, last);
    journal_detach(&writer);
}

static void on_begin(void *calls, int64_t begin_ns)
{
    assert_int_equal(begin_ns, 7000);
    *(int *)calls = 0;
}

static bool on_step(void *context, const struct step *step)
{
    int *calls = context;
    if (step->kind == STEP_CALL) {
        assert_int_equal(step->enter_ns, 7005 + 10 * *calls);
        assert_int_equal(step->leave_ns, 7000 + 10 * ++*calls);
    }
    return true;
}

/* -1 if it is refused. */
static int count_calls(const char *path, bool *damaged)
{
    struct journal journal;
    struct error refusal;
    int calls = -1;
    *damaged = !journal_open(&journal, path, &refusal);
    if (!*damaged)
        assert_true(journal_walk(&journal, 0, &(struct journal_visitor){&calls, on_begin, on_step},
                                 damaged));
    *damaged |= journal.damaged;
    journal_close(&journal);
    return calls;
}

TEST(every_call_comes_back_sealed_or_not)
{
    for (unsigned way = 0; way < 4; way++) {
        char path[] = "journal-XXXXXX";
        bool damaged;
        write_journal(path, way % 2 ? JOURNAL_MAPPED : JOURNAL_WRITTEN, way / 2);
        assert_int_equal(count_calls(path, &damaged), STEPS);
        assert_false(damaged);
        unlink(path);
    }
}

TEST(a_cut_journal_gives_its_first_calls_and_says_so)
{
    char path[] = "journal-XXXXXX";
    bool damaged;
    int most = 0;
    write_journal(path, JOURNAL_MAPPED, true);
    for (off_t size = (off_t)STEPS * 24; size >= 0; size -= 37) {
        assert_int_equal(truncate(path, size), 0);
        int calls = count_calls(path, &damaged);
        assert_true(damaged && calls < STEPS);
        most = MAXIMUM(most, calls);
    }
    assert_true(most > 0);
    unlink(path);
}

TEST(ticks_keep_pace_with_the_monotonic_clock)
{
    double ticks_per_ns;
    clock_choose();
    clock_calibrate(clock_take_reference(), &ticks_per_ns);
    int64_t outer_ns = -clock_read_ns(CLOCK_MONOTONIC);
    uint64_t ticks = -clock_ticks();
    usleep(50000);
    ticks += clock_ticks();
    outer_ns += clock_read_ns(CLOCK_MONOTONIC);
    assert_true((double)ticks / ticks_per_ns > 0.95 * 50e6);
    assert_true((double)ticks / ticks_per_ns < 1.05 * (double)outer_ns);
}

static const struct poll_limits limits = {.gap_ticks = 10, .interrupt_ticks = 1000};

TEST(polls_merge_only_below_the_gap_limit)
{
    struct poll_run run = {.count = 1};
    uint32_t credit = 0;
    assert_true(poll_run_extend(&run, 9, false, &limits, &credit));
    assert_false(poll_run_extend(&run, 10, false, &limits, &credit));
    assert_int_equal(run.count, 2);
    assert_int_equal(run.gap_ticks, 9);
}

TEST(an_interrupt_is_short_rare_and_without_counters)
{
    struct poll_run run = {.count = 1};
    uint32_t credit = 0;
    for (int i = 0; i < 64; i++)
        poll_run_extend(&run, 1, false, &limits, &credit);
    assert_false(poll_run_extend(&run, 1000, false, &limits, &credit));
    assert_false(poll_run_extend(&run, 999, true, &limits, &credit));
    assert_true(poll_run_extend(&run, 999, false, &limits, &credit));
    assert_false(poll_run_extend(&run, 999, false, &limits, &credit));
    assert_int_equal(run.interrupt_ticks, 999);
    assert_int_equal(run.gap_ticks, 64);
}

TEST(interrupts_come_back_as_a_burst_that_is_not_merged_again)
{
    struct op polls = POLLS_FIRST;
    struct step steps[2] = {{.enter_ns = 100, .leave_ns = 9000, .op_count = 1}};
    polls_add(&polls, 20);
    polls_add(&polls, 30);
    assert_int_equal(poll_run_to_steps(steps, &polls, 0), 1);
    assert_int_equal(poll_run_to_steps(steps, &polls, 1), 2);
    assert_int_equal(steps[1].enter_ns - steps[0].leave_ns, POLL_GAP_NS);
    assert_int_equal(steps[1].leave_ns, 9000);
    assert_int_equal(polls.count, 2);
    assert_int_equal(polls.gaps_ns, 50);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_call_comes_back_sealed_or_not),
        cmocka_unit_test(a_cut_journal_gives_its_first_calls_and_says_so),
        cmocka_unit_test(ticks_keep_pace_with_the_monotonic_clock),
        cmocka_unit_test(polls_merge_only_below_the_gap_limit),
        cmocka_unit_test(an_interrupt_is_short_rare_and_without_counters),
        cmocka_unit_test(interrupts_come_back_as_a_burst_that_is_not_merged_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
