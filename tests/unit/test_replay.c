/* Each row of the replay's table, with its ideal runtime under both sets of rules worked out by
 * hand.
 *
 * In most cases one rank enters at 10 and works for 50 after its call, and another enters at 30 and
 * then does nothing. So the ideal runtime is 80 if the first waits for the second, and else 60. */
#include "tests/unit/scripted.h"

#include "common/text.h"
#include "tests/support/random_program.h"

enum { FREE = 60, WAITS = 80 };

static void check(const char *script, double causal_us, double dimemas_us)
{
    struct series series = {0};
    double causal = analyse(&series, script, CAUSAL)[METRIC_IDEAL_RUNTIME] * 1e6;
    double dimemas = analyse(&series, script, DIMEMAS)[METRIC_IDEAL_RUNTIME] * 1e6;
    if (!(fabs(causal - causal_us) + fabs(dimemas - dimemas_us) < 1e-6) ||
        !series.items[0].complete)
        fail_msg("%s\ngives %g and %g, not %g and %g", script, causal, dimemas, causal_us,
                 dimemas_us);
    series_free(&series);
}

/* The early rank's call ends at `leave_us`. */
static void pair_until(int early, const char *first, int leave_us, const char *second,
                       double causal_us, double dimemas_us)
{
    char script[512];
    TEXT_PRINT(script, "ranks 2; %d 10 %d %s; %d %d %d end; %d 30 40 %s", early, leave_us, first,
               early, leave_us + 50, leave_us + 50, 1 - early, second);
    check(script, causal_us, dimemas_us);
}

static void pair(const char *first, const char *second, double causal_us, double dimemas_us)
{
    pair_until(0, first, 40, second, causal_us, dimemas_us);
}

static void both(const char *call, double causal_us, double dimemas_us)
{
    pair(call, call, causal_us, dimemas_us);
}

TEST(a_receive_waits_for_the_posting_of_its_send)
{
    pair("MPI_Recv recv:1", "MPI_Send send:0", WAITS, WAITS);
    check("ranks 2; 0 5 6 MPI_Irecv irecv req=1; 0 11 40 MPI_Wait recvd:1 req=1; 0 90 90 end;"
          "1 30 31 MPI_Isend send:0 req=1; 1 51 52 MPI_Wait sent req=1",
          WAITS, WAITS);
}

TEST(receives_match_in_the_order_of_posting)
{
    /* The request that is waited for first gets the second message, which is sent at ideal 29. */
    check("ranks 2; 0 1 1 MPI_Irecv irecv req=1; 0 2 2 MPI_Irecv irecv req=2;"
          "0 10 40 MPI_Wait recvd:1 req=2; 0 90 91 MPI_Wait recvd:1 req=1;"
          "1 5 6 MPI_Send send:0; 1 30 31 MPI_Send send:0",
          79, 79);
    /* Another tag or communicator is another queue. */
    check(
        "ranks 2; comm 0 1; 0 10 40 MPI_Recv recv:1 tag=1; 0 90 91 MPI_Recv recv:1; 0 91 92 "
        "MPI_Recv recv:1 tag=1 comm=1;"
        "1 5 5 MPI_Send send:0; 1 6 6 MPI_Send send:0 tag=1 comm=1; 1 30 31 MPI_Send send:0 tag=1",
        WAITS, WAITS);
}

TEST(a_blocking_probe_waits_only_under_causal_rules)
{
    check("ranks 2; 0 10 40 MPI_Probe probe:1; 0 90 95 MPI_Recv recv:1; 1 30 31 MPI_Send send:0",
          WAITS, FREE);
}

TEST(a_send_waits_by_its_mode_and_size)
{
    const char *receive = "MPI_Recv recv:0";
    pair("MPI_Send send:1 bytes=32767", receive, FREE, FREE);
    pair("MPI_Send send:1 bytes=32768", receive, WAITS, WAITS);
    pair("MPI_Ssend send:1 bytes=1", receive, WAITS, FREE);
    pair("MPI_Bsend send:1 bytes=99999", receive, FREE, FREE);
    pair_until(0, "MPI_Send send:1 bytes=32768", 20, receive, FREE, WAITS);
    check("ranks 2; 0 5 6 MPI_Isend send:1 bytes=32768 req=1; 0 11 40 MPI_Wait sent req=1; 0 90 90 "
          "end;"
          "1 30 40 MPI_Recv recv:0",
          WAITS, FREE);
}

TEST(a_broadcast_waits_for_its_root)
{
    both("MPI_Bcast coll root=1", WAITS, WAITS);
    both("MPI_Bcast coll root=0", FREE, WAITS);
    both("MPI_Scatter coll root=1", WAITS, WAITS);
    both("MPI_Scatterv coll root=0", FREE, WAITS);
    pair_until(0, "MPI_Bcast coll root=1", 20, "MPI_Bcast coll root=1", FREE, WAITS);
}

TEST(only_the_root_of_a_reduce_waits)
{
    both("MPI_Reduce coll root=0", WAITS, WAITS);
    both("MPI_Reduce coll root=1", FREE, FREE);
}

TEST(a_gather_is_a_reduce_except_for_dimemas)
{
    both("MPI_Gather coll root=0", WAITS, WAITS);
    both("MPI_Gather coll root=1", FREE, WAITS);
    both("MPI_Gatherv coll root=1", FREE, WAITS);
}

TEST(a_scan_waits_for_lower_ranks)
{
    both("MPI_Scan coll", FREE, WAITS);
    pair_until(1, "MPI_Scan coll", 40, "MPI_Scan coll", WAITS, WAITS);
    pair_until(1, "MPI_Exscan coll", 40, "MPI_Exscan coll", WAITS, WAITS);
}

TEST(other_collectives_wait_for_all_who_had_entered)
{
    both("MPI_Barrier coll", WAITS, WAITS);
    both("MPI_Allreduce coll bytes=8", WAITS, WAITS);
    pair_until(0, "MPI_Alltoallv coll", 20, "MPI_Alltoallv coll", FREE, WAITS);
    /* Rank 0 leaves after rank 2 came at 18, and before rank 1. */
    check("ranks 3; 0 10 20 MPI_Alltoallv coll; 0 70 70 end; 1 30 40 MPI_Alltoallv coll; 2 18 40 "
          "MPI_Alltoallv coll",
          68, WAITS);
}

TEST(init_is_a_collective_of_all)
{
    struct series series = {0};
    struct analysis_settings all = CAUSAL;
    all.window.kind = WINDOW_ALL;
    assert_us(analyse(&series, "ranks 2; 0 10 40 MPI_Init; 0 90 90 end; 1 30 40 MPI_Init",
                      all)[METRIC_IDEAL_RUNTIME],
              WAITS);
    series_free(&series);
}

TEST(creations_and_fences_wait_only_under_causal_rules)
{
    both("MPI_Comm_dup coll as=create", WAITS, FREE);
    both("MPI_Win_fence coll as=sync", WAITS, FREE);
    pair("MPI_Win_wait await:1", "MPI_Win_complete signal:0", WAITS, FREE);
}

TEST(a_release_waits_only_where_it_is_recorded_as_a_collective)
{
    both("MPI_Comm_free", FREE, FREE);
    both("MPI_Comm_free coll as=destroy", WAITS, FREE);
}

TEST(a_neighbourhood_collective_waits_for_its_sources)
{
    pair("MPI_Neighbor_alltoall coll sources=1", "MPI_Neighbor_alltoall coll sources=1", WAITS,
         WAITS);
    pair("MPI_Neighbor_alltoall coll sources=0", "MPI_Neighbor_alltoall coll sources=0", FREE,
         FREE);
}

TEST(a_non_blocking_collective_waits_for_the_posting_calls)
{
    check("ranks 2; 0 5 6 MPI_Ibarrier icoll req=1; 0 11 40 MPI_Wait coll_done:MPI_Barrier req=1; "
          "0 90 90 end;"
          "1 30 31 MPI_Ibarrier icoll req=1; 1 51 52 MPI_Wait coll_done:MPI_Barrier req=1",
          WAITS, WAITS);
    check("ranks 2; 0 5 6 MPI_Ibcast icoll req=1; 0 11 40 MPI_Wait coll_done:MPI_Bcast root=0 "
          "req=1; 0 90 90 end;"
          "1 30 31 MPI_Ibcast icoll req=1; 1 31 52 MPI_Wait coll_done:MPI_Bcast root=0 req=1",
          FREE, WAITS);
}

TEST(file_calls_and_flushes_are_kept)
{
    pair("MPI_File_write", "MPI_Comm_free", 90, 90);
    pair("flush", "MPI_Comm_free", 90, 90);
    /* Of the flush from 25 to 36, the 6 after the send follow the wait. */
    pair("MPI_Recv recv:1 flush:25:36", "MPI_Send send:0", 86, 86);
    check("ranks 2; 0 20 20 begin; 0 30 40 MPI_Send send:1; 1 5 45 MPI_Recv recv:0; 1 50 50 end",
          35, 35);
}

TEST(a_request_can_complete_on_another_thread)
{
    /* The main thread posts at ideal 30 what a worker completes, so the synchronous send waits. */
    check("ranks 2; 0 10 40 MPI_Ssend send:1; 0 90 90 end; 1 30 31 MPI_Irecv irecv req=1; 1.1 35 "
          "41 MPI_Wait recvd:0 req=1",
          WAITS, FREE);
}

static void check_fault(const char *script, const char *phrase)
{
    struct series series = {0};
    analyse(&series, script, CAUSAL);
    assert_false(series.items[0].complete);
    assert_true(mentions(&series.items[0].warnings, phrase));
    series_free(&series);
}

TEST(faults_are_named_and_hang_nothing)
{
    check_fault("ranks 2; 0 10 20 MPI_Recv recv:1 tag=4; 1 50 50 end",
                "MPI_Recv of rank 0 at 0.000010 s, from rank 1 with tag 4");
    check_fault("ranks 2; 0 10 20 MPI_Send send:1; 1 20 30 MPI_Mrecv; 1 50 50 end",
                "1 send without a receive");
    check_fault("ranks 2; 0 10 20 MPI_Barrier coll; 1 50 50 end", "lacks rank 1");
    check_fault("ranks 2; 0 10 20 MPI_Barrier coll; 1 10 20 MPI_Allreduce coll",
                "disagree on its collectives");
    check_fault("ranks 2; 0 10 20 MPI_Recv recv:1; 0 30 40 MPI_Send send:1; 1 10 20 MPI_Recv "
                "recv:0; 1 30 40 MPI_Send send:0",
                "cycle");
}

/* From 18 ranks on, each of three jobs replays a part. */
TEST(random_programs_agree_with_a_plain_replay_whatever_the_jobs)
{
    for (uint64_t seed = 1; seed <= 300; seed++) {
        struct random_program program =
            random_program(seed, seed % 50 ? 60 : 4000, seed % 3 ? 0 : 18 + (int)seed % 23, 1);
        struct series series = {0};
        for (int jobs = 1; jobs <= 3; jobs++)
            analyse(&series, program.script, CAUSAL);
        const double *values = series.items[0].values;
        assert_true(series.items[0].complete);
        assert_us(values[METRIC_IDEAL_RUNTIME], program.ideal_us);
        assert_close(values[METRIC_MESSAGES], program.messages);
        assert_true(values[METRIC_USEFUL_MAX] <= values[METRIC_IDEAL_RUNTIME]);
        assert_true(values[METRIC_IDEAL_RUNTIME] <= values[METRIC_RUNTIME]);
        assert_close(values[METRIC_LOAD_BALANCE] * values[METRIC_SERIALIZATION] *
                         values[METRIC_TRANSFER],
                     values[METRIC_PARALLEL]);
        assert_memory_equal(values, series.items[1].values, sizeof series.items[0].values);
        assert_memory_equal(values, series.items[2].values, sizeof series.items[0].values);
        series_free(&series);
        free(program.script);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_receive_waits_for_the_posting_of_its_send),
        cmocka_unit_test(receives_match_in_the_order_of_posting),
        cmocka_unit_test(a_blocking_probe_waits_only_under_causal_rules),
        cmocka_unit_test(a_send_waits_by_its_mode_and_size),
        cmocka_unit_test(a_broadcast_waits_for_its_root),
        cmocka_unit_test(only_the_root_of_a_reduce_waits),
        cmocka_unit_test(a_gather_is_a_reduce_except_for_dimemas),
        cmocka_unit_test(a_scan_waits_for_lower_ranks),
        cmocka_unit_test(other_collectives_wait_for_all_who_had_entered),
        cmocka_unit_test(init_is_a_collective_of_all),
        cmocka_unit_test(creations_and_fences_wait_only_under_causal_rules),
        cmocka_unit_test(a_release_waits_only_where_it_is_recorded_as_a_collective),
        cmocka_unit_test(a_neighbourhood_collective_waits_for_its_sources),
        cmocka_unit_test(a_non_blocking_collective_waits_for_the_posting_calls),
        cmocka_unit_test(file_calls_and_flushes_are_kept),
        cmocka_unit_test(a_request_can_complete_on_another_thread),
        cmocka_unit_test(faults_are_named_and_hang_nothing),
        cmocka_unit_test(random_programs_agree_with_a_plain_replay_whatever_the_jobs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
