/* Clustering against labels that are known. */
#include "analyzer/phases/phases.h"
#include "tests/support/random_program.h"
#include "tests/unit/scripted.h"

#include <math.h>
#include <stdio.h>

enum { RANKS = 4, BURSTS = 1500, KINDS = 6, NOISE = KINDS };

static double scatter(uint64_t *random, double width)
{
    double sum = 0;
    for (int i = 0; i < 12; i++)
        sum += (double)random_below(random, 1000) / 1000 - 0.5;
    return exp(width * sum);
}

/* Phases of a few percent's spread between the same calls, and one burst in 25 anywhere. */
static char *labelled_script(uint64_t random, uint8_t truth[RANKS][BURSTS])
{
    static const double kinds[KINDS][2] = {{1e6, 1}, {1e6, 1.4}, {1.6e6, 1.2},
                                           {4e5, 2}, {3e6, 0.7}, {6e5, 0.8}};
    char *text;
    size_t size;
    FILE *script = open_memstream(&text, &size);
    fprintf(script, "ranks %d\n", RANKS);
    for (int rank = 0; rank < RANKS; rank++) {
        double now = 0;
        for (int i = 0; i < BURSTS; i++) {
            int kind = truth[rank][i] = (uint8_t)(random_below(&random, 25) ? i % KINDS : NOISE);
            double instructions =
                kind == NOISE ? 1e6 * scatter(&random, 1) : kinds[kind][0] * scatter(&random, 0.03);
            double cycles =
                instructions /
                (kind == NOISE ? scatter(&random, 0.6) : kinds[kind][1] * scatter(&random, 0.02));
            now += cycles / 1000;
            fprintf(script, "%d %.3f %.3f MPI_Wait ins=%.0f cyc=%.0f\n", rank, now, now,
                    instructions, cycles);
        }
    }
    fclose(script);
    return text;
}

static double pairs(double count)
{
    return count * (count - 1) / 2;
}

static double adjusted_rand_index(double table[KINDS + 1][MAX_PHASES + 1])
{
    double both = 0, rows = 0, columns = 0, column_sums[MAX_PHASES + 1] = {0};
    for (size_t kind = 0; kind <= KINDS; kind++) {
        double row_sum = 0;
        for (size_t label = 0; label <= MAX_PHASES; label++) {
            both += pairs(table[kind][label]);
            row_sum += table[kind][label];
            column_sums[label] += table[kind][label];
        }
        rows += pairs(row_sum);
    }
    for (size_t label = 0; label <= MAX_PHASES; label++)
        columns += pairs(column_sums[label]);
    double chance = rows * columns / pairs(RANKS * BURSTS);
    return (both - chance) / ((rows + columns) / 2 - chance);
}

static double agreement(uint64_t seed, unsigned jobs)
{
    static uint8_t truth[RANKS][BURSTS];
    struct run run;
    run_init(&run, "script");
    struct phases *phases = run.phases = allocate(1, sizeof *phases);
    double table[KINDS + 1][MAX_PHASES + 1] = {{0}};
    char *script = labelled_script(seed, truth);
    struct trace *trace = linked(script, jobs);
    struct focus focus = {trace->span, false, NO_ID};
    assert_done(phases_find(trace, &focus, &(struct phase_settings){.least_burst_ns = NO_TIME},
                            phases, &error));
    for (size_t rank = 0; rank < RANKS; rank++) {
        struct burst_walk walk = burst_walk_of(&focus, &trace->threads.items[rank]);
        struct burst burst;
        struct error error;
        struct cursor cursor = cursor_open(trace, &trace->threads.items[rank], &error);
        for (size_t i = 0; i < BURSTS && cursor_next(&cursor) && burst_take(&walk, &cursor, &burst);
             i++)
            table[truth[rank][i]][cells_label(&phases->cells, &burst)]++;
        assert_true(cursor_close(&cursor));
    }
    run_free(&run);
    trace_free(trace);
    free(script);
    return adjusted_rand_index(table);
}

TEST(clusters_agree_with_the_planted_labels_whatever_the_jobs)
{
    for (uint64_t seed = 1; seed <= 10; seed++) {
        double index = agreement(seed, 1);
        print_message("seed %d: adjusted Rand index %.4f\n", (int)seed, index);
        assert_near(index, 1, 0.05);
        assert_near(agreement(seed, 3), index, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(clusters_agree_with_the_planted_labels_whatever_the_jobs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
