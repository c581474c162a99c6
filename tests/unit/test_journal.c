/* The clock, the merging of polls, and a journal from its writer to its reader. They need neither
 * MPI nor OTF2. */
#include "tests/unit/unit.h"

#include "common/files.h"
#include "common/text.h"
#include "formats/journal/walk.h"
#include "formats/journal/writer.h"
#include "tests/support/random_program.h"
#include "tracer/core/clock.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { STEPS = 5000, TICKS_PER_STEP = 20 };

#define BARRIER (STEP_CALL | 1 << 8)

/* Two ticks are a nanosecond. */
static const struct clock_reference first_reference = {1000, 0, 7000};

static struct clock_reference reference_at(uint64_t ticks)
{
    return (struct clock_reference){ticks, (int64_t)(ticks - first_reference.ticks) / 2, 0};
}

/* A journal that is being written, with one routine, two sites, a communicator and a counter. */
struct recording {
    char path[16];
    struct journal_writer writer;
    struct journal_stream stream;
    op_list ops;
};

static void recording_start(struct recording *recording, enum journal_mode mode,
                            enum journal_purpose purpose)
{
    *recording = (struct recording){"journal-XXXXXX"};
    struct journal_writer *writer = &recording->writer;
    struct clock_reference second = reference_at(2000);
    struct journal_comm self = {{1, 1}, JOURNAL_NONE, JOURNAL_NONE, JOURNAL_NONE};
    assert_true(journal_start(writer, mkstemp(recording->path),
                              &(struct journal_header){.ranks = 1, .purpose = purpose}, mode,
                              UINT64_MAX));
    assert_true(journal_append(writer, CHUNK_CLOCK_REFERENCE, 0, &first_reference,
                               sizeof first_reference, NULL));
    assert_true(journal_append(writer, CHUNK_CLOCK_REFERENCE, 0, &second, sizeof second, NULL));
    assert_true(journal_append(writer, CHUNK_ROUTINE, 0, NULL, 0, "MPI_Barrier"));
    assert_true(journal_append(writer, CHUNK_SITE_TEXT, 0, NULL, 0, "main"));
    assert_true(journal_append(writer, CHUNK_COMM, 0, &self, sizeof self, NULL));
    assert_true(journal_append(writer, CHUNK_COUNTER, 0, NULL, 0, "PAPI_TOT_INS"));
    assert_true(journal_add_stream(writer, &recording->stream, 4096, first_reference.ticks));
}

/* As the recorder does it: the quick way if that is open, and otherwise the general one. */
static void recording_put(struct recording *recording, struct journal_step step,
                          const struct op *ops, size_t op_count, const uint64_t *counter)
{
    struct journal_stream *stream = &recording->stream;
    recording->ops.count = 0;
    ARRAY_EXTEND(&recording->ops, op_count);
    for (size_t i = 0; i < op_count; i++)
        stream_take_op(stream, &recording->ops.items[i], &ops[i]);
    struct known_shape *shape =
        counter ? NULL : stream_prepare(stream, shape_key(step.head, step.site), &recording->ops);
    if (shape)
        stream_put(stream, shape, step.enter_ticks, step.leave_ticks);
    else
        assert_true(stream_write(&recording->writer, stream, step, &recording->ops, counter, 1));
}

/* Unless it is sealed, the journal is left as by a process that is killed after a heartbeat. */
static void recording_end(struct recording *recording, bool sealed)
{
    struct clock_reference last = reference_at(recording->stream.last_ticks);
    if (sealed)
        journal_seal(&recording->writer, last);
    else if (!recording->writer.mapped)
        journal_heartbeat(&recording->writer, last);
    journal_detach(&recording->writer);
    journal_stream_free(&recording->stream);
    ARRAY_FREE(&recording->ops);
}

/* Each call takes the second half of its ten nanoseconds. */
static void put_calls(struct recording *recording)
{
    for (uint64_t ticks = first_reference.ticks, i = 0; i < STEPS; i++, ticks += TICKS_PER_STEP)
        recording_put(
            recording,
            (struct journal_step){BARRIER, 0, ticks + TICKS_PER_STEP / 2, ticks + TICKS_PER_STEP},
            NULL, 0, NULL);
}

/* Gives whether it was damaged. */
static bool read_back(const char *path, struct journal_visitor visitor)
{
    struct journal journal;
    struct error refusal;
    bool damaged = !journal_open(&journal, path, &refusal);
    if (!damaged)
        assert_true(journal_walk(&journal, 0, &visitor, &damaged));
    damaged |= journal.damaged;
    journal_close(&journal);
    return damaged;
}

static off_t size_of(const char *path)
{
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    return status.st_size;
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
    int calls = -1;
    *damaged = read_back(path, (struct journal_visitor){&calls, on_begin, on_step});
    return calls;
}

TEST(every_call_comes_back_sealed_or_not)
{
    for (unsigned way = 0; way < 8; way++) {
        struct recording recording;
        bool damaged;
        recording_start(&recording, way & 1 ? JOURNAL_MAPPED : JOURNAL_WRITTEN,
                        way & 2 ? JOURNAL_COMPACT : JOURNAL_FOR_ARCHIVE);
        put_calls(&recording);
        recording_end(&recording, way & 4);
        assert_int_equal(count_calls(recording.path, &damaged), STEPS);
        assert_false(damaged);
        unlink(recording.path);
    }
}

TEST(a_cut_journal_gives_its_first_calls_and_says_so)
{
    struct recording recording;
    bool damaged;
    int most = 0;
    recording_start(&recording, JOURNAL_MAPPED, JOURNAL_FOR_ARCHIVE);
    put_calls(&recording);
    recording_end(&recording, true);
    for (off_t size = size_of(recording.path) - 8; size >= 0; size -= 37) {
        assert_int_equal(truncate(recording.path, size), 0);
        int calls = count_calls(recording.path, &damaged);
        assert_true(damaged && calls < STEPS);
        most = MAXIMUM(most, calls);
    }
    assert_true(most > 0);
    unlink(recording.path);
}

/* A sequence of calls, made once for the writer and again to check the reader. */
struct varied_calls {
    uint64_t random, ticks;
    uint32_t count, request;
    struct journal_step step;
    uint64_t counter; /* 0 for none */
    ARRAY(struct op) ops;
};

enum { VARIED_CALLS = 60000 };

/* Of any length that number.h allows. */
static uint64_t any_number(uint64_t *random)
{
    return UINT64_MAX >> (8 + random_below(random, 56));
}

/* Half of the calls repeat, and the others are more than a thread remembers. A few have more ops
 * than all its shapes together. */
static void vary(struct varied_calls *calls)
{
    uint64_t *random = &calls->random;
    bool repeats = random_below(random, 2);
    int longest_ns = random_below(random, 50) ? 5000 : 1 << 30;
    calls->step = (struct journal_step){BARRIER, (uint32_t)random_below(random, 2)};
    calls->step.enter_ticks = calls->ticks + 2 * (uint64_t)random_below(random, longest_ns);
    calls->step.leave_ticks = calls->ticks =
        calls->step.enter_ticks + 2 * (uint64_t)random_below(random, longest_ns);
    calls->counter = random_below(random, 10) ? 0 : any_number(random);
    size_t op_count =
        ++calls->count % 20000 ? (size_t)random_below(random, 3) : JOURNAL_MAX_SHAPE_OPS + 100;
    calls->ops.count = 0;
    for (size_t i = 0; i < op_count; i++) {
        /* Requests wrap round, and pass over 0. */
        calls->request += calls->request == UINT32_MAX ? 2 : 1;
        struct op send = {.kind = OP_SEND, .request = calls->request, .peer = 1, .bytes = 8},
                  done = {.kind = OP_SEND_DONE, .request = calls->request};
        if (!repeats) {
            send.request = random_below(random, 2) ? send.request : 0;
            send.peer = (int32_t)random_below(random, 1000) - 3;
            send.bytes = any_number(random);
            send.tag = random_below(random, 1 << 30) - 1;
        }
        ARRAY_PUSH(&calls->ops, random_below(random, 3) ? send : done);
    }
}

static struct varied_calls varied_start(void)
{
    return (struct varied_calls){.ticks = first_reference.ticks, .request = UINT32_MAX - 1000};
}

static void ignore_begin(void *context UNUSED, int64_t begin_ns UNUSED)
{
}

static bool on_varied_step(void *context, const struct step *step)
{
    struct varied_calls *expected = context;
    if (step->kind == STEP_END)
        return true;
    vary(expected);
    assert_int_equal(step->enter_ns, 7000 + reference_at(expected->step.enter_ticks).monotonic_ns);
    assert_int_equal(step->leave_ns, 7000 + reference_at(expected->step.leave_ticks).monotonic_ns);
    assert_int_equal(step->site, expected->step.site);
    assert_int_equal(step->counters ? step->counters[0] : 0, expected->counter);
    assert_int_equal(step->op_count, expected->ops.count);
    for (size_t i = 0; i < step->op_count; i++)
        assert_memory_equal(&step->ops[i], &expected->ops.items[i], sizeof(struct op));
    return true;
}

TEST(nothing_of_a_call_is_lost_however_seldom_it_repeats)
{
    struct recording recording;
    struct varied_calls calls = varied_start(), expected = varied_start();
    recording_start(&recording, JOURNAL_WRITTEN, JOURNAL_COMPACT);
    while (calls.count < VARIED_CALLS) {
        vary(&calls);
        recording_put(&recording, calls.step, calls.ops.items, calls.ops.count,
                      calls.counter ? &calls.counter : NULL);
    }
    recording_end(&recording, true);
    assert_false(read_back(recording.path,
                           (struct journal_visitor){&expected, ignore_begin, on_varied_step}));
    assert_int_equal(expected.count, VARIED_CALLS);
    ARRAY_FREE(&calls.ops);
    ARRAY_FREE(&expected.ops);
    unlink(recording.path);
}

TEST(a_call_that_repeats_takes_six_bytes_whatever_its_request)
{
    struct recording recording;
    recording_start(&recording, JOURNAL_WRITTEN, JOURNAL_COMPACT);
    for (uint32_t call = 1, used = 0; call < 100; call++, used = recording.stream.tail->used) {
        struct op send = {.kind = OP_SEND, .request = call, .peer = 70000, .bytes = 1 << 20};
        uint64_t ticks = call * UINT64_C(10000);
        recording_put(&recording, (struct journal_step){BARRIER, 1, ticks, ticks + 5000}, &send, 1,
                      NULL);
        assert_true(call == 1 || recording.stream.tail->used - used <= 6);
    }
    recording_end(&recording, true);
    unlink(recording.path);
}

/* New tags for long enough to make the cache rest, and then one tag for longer than it rests. */
enum { NEW_TAGS = 3 * JOURNAL_MAX_SHAPES, TAGGED_CALLS = 10 * JOURNAL_MAX_SHAPES };

static struct op tagged_send(uint32_t call)
{
    return (struct op){.kind = OP_SEND, .request = call, .tag = MINIMUM(call, (uint32_t)NEW_TAGS)};
}

static bool on_tagged_step(void *calls, const struct step *step)
{
    if (step->kind == STEP_CALL) {
        struct op expected = tagged_send(++*(uint32_t *)calls);
        assert_int_equal(step->op_count, 1);
        assert_memory_equal(step->ops, &expected, sizeof expected);
    }
    return true;
}

TEST(calls_shrink_again_when_they_begin_to_repeat)
{
    struct recording recording;
    uint32_t calls_read = 0;
    recording_start(&recording, JOURNAL_WRITTEN, JOURNAL_COMPACT);
    for (uint32_t call = 1; call <= TAGGED_CALLS; call++) {
        struct op send = tagged_send(call);
        uint64_t ticks = call * UINT64_C(10000), used = recording.stream.tail->used;
        recording_put(&recording, (struct journal_step){BARRIER, 1, ticks, ticks + 5000}, &send, 1,
                      NULL);
        assert_true(call != NEW_TAGS || recording.stream.resting_rounds);
        assert_true(call < TAGGED_CALLS - JOURNAL_MAX_SHAPES ||
                    recording.stream.tail->used <= used + 6);
    }
    recording_end(&recording, true);
    assert_false(read_back(recording.path,
                           (struct journal_visitor){&calls_read, ignore_begin, on_tagged_step}));
    assert_int_equal(calls_read, TAGGED_CALLS);
    unlink(recording.path);
}

TEST(both_writers_of_numbers_agree_with_the_reader_at_every_length)
{
    for (unsigned bits = 0; bits < 56; bits++) {
        for (uint64_t value = (UINT64_C(1) << bits) - 1; value <= UINT64_C(1) << bits; value++) {
            uint8_t any[NUMBER_BYTES], steady[NUMBER_BYTES];
            const uint8_t *at = any, *end = number_put(any, value);
            assert_int_equal(end - any, 1 + (value >> bits || !bits ? bits : bits - 1) / 7);
            assert_int_equal(number_put_steady(steady, value) - steady, end - any);
            assert_memory_equal(steady, any, (size_t)(end - any));
            assert_int_equal(number_get(&at), value);
            assert_ptr_equal(at, end);
        }
    }
}

typedef ARRAY(struct step) step_array;

static bool keep_step(void *steps, const struct step *step)
{
    return ARRAY_PUSH((step_array *)steps, *step);
}

TEST(the_recorders_own_time_leaves_each_burst_as_far_as_that_lasts)
{
    /* In nanoseconds: as recorded, and the entry that a reader gives. */
    static const struct {
        uint32_t head;
        uint64_t enter, leave;
        int64_t read_enter;
    } steps[] = {{BARRIER, 100, 200, 70},
                 {BARRIER, 210, 300, 200},
                 {STEP_ENTER | 1 << 8, 400, 400, 370},
                 {BARRIER, 1400, 1500, 1320}};
    struct recording recording;
    step_array read = {0};
    recording_start(&recording, JOURNAL_WRITTEN, JOURNAL_COMPACT);
    struct journal_costs costs = {.burst_ns = 30, .mark_ns = 20};
    assert_true(journal_append(&recording.writer, CHUNK_COSTS, 0, &costs, sizeof costs, NULL));
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        recording_put(&recording,
                      (struct journal_step){steps[i].head, 0,
                                            first_reference.ticks + 2 * steps[i].enter,
                                            first_reference.ticks + 2 * steps[i].leave},
                      NULL, 0, NULL);
    recording_end(&recording, true);
    assert_false(
        read_back(recording.path, (struct journal_visitor){&read, ignore_begin, keep_step}));
    assert_int_equal(read.count, COUNT_OF(steps) + 1);
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        assert_int_equal(read.items[i].enter_ns - 7000, steps[i].read_enter);
    assert_int_equal(read.items[3].leave_ns - 7000, 1500);
    ARRAY_FREE(&read);
    unlink(recording.path);
}

static uint64_t hash_of_file(const struct recording *recording)
{
    static char bytes[1 << 16];
    ssize_t size = pread(recording->writer.fd, bytes, sizeof bytes, 0);
    assert_in_range(size, 1, sizeof bytes - 1);
    return bytes_hash(bytes, (size_t)size);
}

TEST(an_idle_rank_writes_every_five_to_seven_seconds)
{
    enum { BEATS_A_SECOND = 4, TICKS_A_BEAT = 500000000 };
    for (unsigned purpose = JOURNAL_COMPACT; purpose <= JOURNAL_SUMMARY; purpose++) {
        struct recording recording;
        recording_start(&recording, JOURNAL_WRITTEN, purpose);
        journal_save(&recording.writer, reference_at(3000));
        uint64_t hash = hash_of_file(&recording), quiet_beats = 0;
        for (uint64_t beat = 1; beat <= 300; beat++) {
            struct clock_reference now = reference_at(3000 + beat * TICKS_A_BEAT);
            journal_append_later(&recording.writer, CHUNK_CLOCK_REFERENCE, 0, &now, sizeof now);
            journal_heartbeat(&recording.writer, now);
            assert_true(++quiet_beats <= UINT64_C(7) * BEATS_A_SECOND);
            if (hash_of_file(&recording) == hash)
                continue;
            assert_true(quiet_beats >= UINT64_C(5) * BEATS_A_SECOND);
            hash = hash_of_file(&recording);
            quiet_beats = 0;
        }
        recording_end(&recording, true);
        unlink(recording.path);
    }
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
        cmocka_unit_test(nothing_of_a_call_is_lost_however_seldom_it_repeats),
        cmocka_unit_test(a_call_that_repeats_takes_six_bytes_whatever_its_request),
        cmocka_unit_test(calls_shrink_again_when_they_begin_to_repeat),
        cmocka_unit_test(both_writers_of_numbers_agree_with_the_reader_at_every_length),
        cmocka_unit_test(the_recorders_own_time_leaves_each_burst_as_far_as_that_lasts),
        cmocka_unit_test(an_idle_rank_writes_every_five_to_seven_seconds),
        cmocka_unit_test(ticks_keep_pace_with_the_monotonic_clock),
        cmocka_unit_test(polls_merge_only_below_the_gap_limit),
        cmocka_unit_test(an_interrupt_is_short_rare_and_without_counters),
        cmocka_unit_test(interrupts_come_back_as_a_burst_that_is_not_merged_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
