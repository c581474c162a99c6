/* Windows, factors, counters and scaling, worked out from the definitions. */
#include "tests/unit/scripted.h"

#include "analyzer/metrics/scaling.h"
#include "analyzer/study/study.h"
#include "formats/model/totals.h"

/* The window is 10 to 110. Rank 0 works 60 + 10 and rank 1 20 + 30, so Ti is 60 + 30. */
#define RUN                                                                                        \
    "ranks 2; node 0 a; node 1 a;"                                                                 \
    "0 0 8 MPI_Init; 0 70 80 MPI_Barrier coll ins=620 cyc=310; 0 90 120 MPI_Finalize ins=100 "     \
    "cyc=100; 0 130 130 end;"                                                                      \
    "1 2 10 MPI_Init; 1 30 80 MPI_Barrier coll ins=200 cyc=100; 1 110 120 MPI_Finalize ins=300 "   \
    "cyc=100"

TEST(the_default_window_runs_from_init_to_finalize)
{
    struct series series = {0};
    const double *values = analyse(&series, RUN, CAUSAL);
    assert_us(values[METRIC_WINDOW_START], 10);
    assert_us(values[METRIC_RUNTIME], 100);
    assert_close(values[METRIC_PARALLEL], 0.6);
    assert_close(values[METRIC_LOAD_BALANCE], 60.0 / 70);
    assert_close(values[METRIC_COMMUNICATION], 0.7);
    assert_close(values[METRIC_SERIALIZATION], 70.0 / 90);
    assert_close(values[METRIC_TRANSFER], 0.9);
    assert_close(values[METRIC_INSTRUCTIONS], 1200);
    assert_close(values[METRIC_IPC], 2);
    assert_close(values[METRIC_FREQUENCY], 600 / 120e3);
    series_free(&series);
}

TEST(other_windows_clip_bursts_and_counters)
{
    struct series series = {0};
    struct analysis_settings settings = CAUSAL;
    settings.window.kind = WINDOW_ALL;
    assert_us(analyse(&series, RUN, settings)[METRIC_USEFUL_TOTAL], 62 + 10 + 10 + 2 + 20 + 30);
    settings.window = (struct window_request){.kind = WINDOW_RANGE, .range = {20000, 50000}};
    const double *values = analyse(&series, RUN, settings);
    assert_us(values[METRIC_USEFUL_TOTAL], 30 + 10);
    assert_close(values[METRIC_INSTRUCTIONS], 300 + 100);
    series_free(&series);
}

TEST(the_default_window_avoids_time_with_measurement_off)
{
    struct series series = {0};
    const double *values =
        analyse(&series, "ranks 2; 0 10 30 off; 0 100 100 end; 1 20 40 off; 1 100 100 end", CAUSAL);
    assert_us(values[METRIC_WINDOW_START], 40);
    assert_us(values[METRIC_RUNTIME], 60);
    series_free(&series);
}

TEST(messages_sent_while_off_do_not_shift_later_ones)
{
    struct series series = {0};
    const double *values =
        analyse(&series,
                "ranks 2; 0 0 10 off skip_sends:1 count=1; 0 60 61 MPI_Send send:1;"
                "1 0 10 off; 1 11 12 MPI_Recv recv:0; 1 20 70 MPI_Recv recv:0; 1 80 80 end",
                CAUSAL);
    assert_true(series.items[0].complete);
    assert_us(values[METRIC_IDEAL_RUNTIME], 50 + 10);
    series_free(&series);
}

TEST(failed_polls_less_than_a_microsecond_apart_are_one_wait)
{
    struct series series = {0};
    const double *values = analyse(
        &series,
        "ranks 1; 0 10 11 MPI_Test; 0 11.5 12 MPI_Iprobe; 0 12.25 13 MPI_Test; 0 14 15 MPI_Test",
        CAUSAL);
    assert_us(values[METRIC_USEFUL_TOTAL], 11);
    assert_us(values[METRIC_POLL_GAPS], 0.75);
    series_free(&series);
}

TEST(load_balance_splits_over_nodes)
{
    struct series series = {0};
    const double *values = analyse(&series,
                                   "ranks 4; node 0 a; node 1 a; node 2 b; node 3 b; 0 80 80 end; "
                                   "1 40 40 end; 2 20 20 end; 3 20 20 end",
                                   CAUSAL);
    assert_close(values[METRIC_ACROSS_NODES], 40.0 / 60);
    assert_close(values[METRIC_WITHIN_NODES], 60.0 / 80);
    series_free(&series);
}

TEST(a_region_has_a_table_of_its_own)
{
    struct series series = {0};
    struct analysis_settings settings = CAUSAL;
    settings.window.region = "solve";
    const double *values = analyse(
        &series,
        "ranks 2; 0 10 10 enter:solve; 0 40 50 MPI_Barrier coll; 0 50 50 leave:solve; 0 99 99 end;"
        "1 10 10 enter:solve; 1 20 50 MPI_Barrier coll; 1 50 50 leave:solve; 1 70 70 end",
        settings);
    assert_us(values[METRIC_RUNTIME], 40);
    assert_close(values[METRIC_LOAD_BALANCE], 20.0 / 30);
    assert_close(values[METRIC_TRANSFER], 30.0 / 40);
    series_free(&series);
}

static const double *scale(struct series *series, const char *larger, enum scaling scaling)
{
    analyse(series, larger, CAUSAL);
    analyse(series, "ranks 1; 0 100 100 end ins=1000 cyc=500", CAUSAL);
    scaling_sort(series);
    titles_choose(series);
    scaling_analyze(series, scaling);
    return series->items[1].values;
}

TEST(strong_scaling_is_relative_to_the_smallest_run)
{
    struct series series = {0};
    const double *values = scale(
        &series, "ranks 2; 0 75 75 end ins=700 cyc=400; 1 50 50 end ins=400 cyc=400", SCALING_AUTO);
    assert_int_equal(series.scaling, SCALING_STRONG);
    assert_close(values[METRIC_COMPUTATION], 0.8);
    assert_close(values[METRIC_INSTRUCTION_SCALABILITY], 1000.0 / 1100);
    assert_close(values[METRIC_IPC_SCALABILITY], 1100.0 / 800 / 2);
    assert_close(values[METRIC_FREQUENCY_SCALABILITY], 800.0 / 125 / 5);
    assert_close(values[METRIC_GLOBAL], 100.0 / 150);
    assert_close(values[METRIC_SPEEDUP], 100.0 / 75);
    series_free(&series);
}

TEST(weak_scaling_is_recognised_by_the_growth_of_work)
{
    struct series series = {0};
    const double *values = scale(&series, "ranks 2; 0 125 125 end; 1 125 125 end", SCALING_AUTO);
    assert_int_equal(series.scaling, SCALING_WEAK);
    assert_close(values[METRIC_COMPUTATION], 0.8);
    assert_close(values[METRIC_SPEEDUP], 1.6);
    assert_true(isnan(values[METRIC_IPC_SCALABILITY]));
    assert_non_null(strstr(series.items[1].reasons[METRIC_IPC_SCALABILITY], "no counters"));
    series_free(&series);
}

TEST(a_clock_that_is_ahead_is_set_right)
{
    /* Rank 1 is ahead by 5000, and both latencies are 2. */
    struct series series = {0};
    const double *values =
        analyse(&series,
                "ranks 2; 0 10 11 MPI_Send send:1; 0 20 42 MPI_Recv recv:1; 0 50 50 end;"
                "1 5000 5000 begin; 1 5005 5012 MPI_Recv recv:0; 1 5040 5041 MPI_Send send:0; 1 "
                "5050 5050 end",
                CAUSAL);
    assert_true(mentions(&series.items[0].warnings, "repaired"));
    assert_us(values[METRIC_RUNTIME], 50);
    assert_us(values[METRIC_IDEAL_RUNTIME], 10 + 28 + 9);
    series_free(&series);
}

/* The table alone must make a new factor fit into the tree, the additive model and the report. */
TEST(every_factor_is_in_the_tree_and_explained)
{
    size_t in_table = 0, in_tree = 0;
    FOR_EACH_METRIC (metric) {
        assert_int_equal(metric_with_key(metric_table[metric].key), metric);
        in_table += metric_is_factor(metric);
    }
    FOR_EACH_FACTOR (factor) {
        in_tree++;
        assert_non_null(metric_table[factor].explanation);
        if (!factor_next_child(factor, METRIC_NONE) || metric_table[factor].is_blamed_whole)
            assert_non_null(strstr(metric_table[factor].explanation, "It is low when "));
    }
    assert_int_equal(in_tree, in_table);
}

TEST(children_multiply_up_and_their_additive_losses_add_up)
{
    struct series series = {0};
    analyse(&series, RUN, CAUSAL);
    scaling_analyze(&series, SCALING_STRONG);
    const double *values = series.items[0].values;
    size_t checked = 0;
    FOR_EACH_FACTOR (parent) {
        double product = 1, loss = 0;
        FOR_EACH_CHILD (child, parent) {
            product *= values[child];
            loss += 1 - factor_additive(values, child);
        }
        if (factor_next_child(parent, METRIC_NONE) && !isnan(product)) {
            assert_close(product, values[parent]);
            assert_close(1 - loss, factor_additive(values, parent));
            checked++;
        }
    }
    assert_true(checked >= 5);
    series_free(&series);
}

/* A rank of a summary that saved after `span_us`, and that saves within 10 us if it makes calls,
 * and within 60 us if not. */
static struct rank_totals saved(int64_t span_us, int64_t useful_us, bool was_computing)
{
    return (struct rank_totals){.span = {0, 1000 * span_us},
                                .main.useful_ns = 1000 * useful_us,
                                .was_computing = was_computing,
                                .saved_within_ns = 10000,
                                .silence_ns = 60000};
}

/* Rank 1 of the summary has computed for all of 100 us. */
static const struct run *analyse_summary(struct series *series, struct rank_totals first,
                                         bool was_killed)
{
    struct trace *trace = linked("ranks 2; 0 100 100 end; 1 100 100 end", 1);
    trace->totals = run_totals_create(2);
    trace->totals->ranks[0] = first;
    trace->totals->ranks[1] = saved(100, 100, true);
    trace->ranks.items[0].facts[FACT_CUT] = trace->ranks.items[1].facts[FACT_CUT] = was_killed;
    ARRAY_EXTEND(series, series->count + 1);
    run_init(ARRAY_LAST(series), "summary");
    assert_done(efficiency_analyze(trace, &CAUSAL, ARRAY_LAST(series), &error));
    trace_free(trace);
    return ARRAY_LAST(series);
}

TEST(a_killed_rank_of_a_summary_is_taken_to_have_gone_on_as_it_was)
{
    const struct {
        struct rank_totals rank;
        double useful_us;
        bool is_guess;
    } cases[] = {
        {saved(98, 49, false), 50, false},    /* making calls */
        {saved(50, 10, false), 10, true},     /* stuck in one */
        {saved(50, 10, true), 10 + 50, true}, /* computing */
        {saved(20, 10, true), 10 + 60, true}, /* and then dead, or it would have saved */
    };
    struct series series = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct run *run = analyse_summary(&series, cases[i].rank, true);
        assert_us(run->values[METRIC_RUNTIME], 100);
        assert_us(run->values[METRIC_USEFUL_TOTAL], 100 + cases[i].useful_us);
        assert_int_equal(mentions(&run->warnings, "is a guess"), cases[i].is_guess);
    }
    series_free(&series);
}

TEST(a_summary_whose_ranks_measured_at_different_times_is_doubted)
{
    struct series series = {0};
    struct rank_totals rank = saved(100, 50, false);
    rank.off_ns = 1000;
    assert_true(analyse_summary(&series, rank, false)->complete);
    rank.off_ns = 50000;
    const struct run *run = analyse_summary(&series, rank, false);
    assert_false(run->complete);
    assert_true(mentions(&run->warnings, "switched measurement at different times"));
    series_free(&series);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_default_window_runs_from_init_to_finalize),
        cmocka_unit_test(other_windows_clip_bursts_and_counters),
        cmocka_unit_test(the_default_window_avoids_time_with_measurement_off),
        cmocka_unit_test(messages_sent_while_off_do_not_shift_later_ones),
        cmocka_unit_test(failed_polls_less_than_a_microsecond_apart_are_one_wait),
        cmocka_unit_test(load_balance_splits_over_nodes),
        cmocka_unit_test(a_region_has_a_table_of_its_own),
        cmocka_unit_test(strong_scaling_is_relative_to_the_smallest_run),
        cmocka_unit_test(weak_scaling_is_recognised_by_the_growth_of_work),
        cmocka_unit_test(a_clock_that_is_ahead_is_set_right),
        cmocka_unit_test(every_factor_is_in_the_tree_and_explained),
        cmocka_unit_test(children_multiply_up_and_their_additive_losses_add_up),
        cmocka_unit_test(a_killed_rank_of_a_summary_is_taken_to_have_gone_on_as_it_was),
        cmocka_unit_test(a_summary_whose_ranks_measured_at_different_times_is_doubted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
