#include "analyzer/metrics/efficiency.h"

#include "analyzer/metrics/counters.h"
#include "analyzer/metrics/per_iteration.h"
#include "analyzer/metrics/sensors.h"
#include "analyzer/metrics/teams.h"
#include "common/quantity.h"
#include "common/text.h"
#include "simulator/models/ideal.h"

#include <inttypes.h>

#define NO_USEFUL_TIME "no rank has useful time in the window"

struct analysis {
    const struct trace *trace;
    const struct analysis_settings *settings;
    struct window window;
    struct useful_time *usages;
    size_t present;
    int64_t runtime_ns;
    uint32_t *team_sizes; /* per rank */
    size_t threads;
    struct run *run;
};

/* With threads the MPI factors take all that the main thread does outside MPI as its work. */
static int64_t work_ns(const struct analysis *analysis, size_t rank)
{
    return analysis->usages[rank].useful_ns +
           (analysis->run->teams ? analysis->usages[rank].idle_ns : 0);
}

static void count_threads(struct analysis *analysis)
{
    const struct trace *trace = analysis->trace;
    size_t unfollowed = 0;
    for (size_t i = trace->ranks.count; i < trace->threads.count; i++)
        unfollowed +=
            trace->threads.items[i].steps && !thread_computes(trace, &trace->threads.items[i]);
    for (size_t rank = 0; rank < trace->ranks.count; rank++) {
        analysis->team_sizes[rank] *= rank_is_present(trace, rank);
        analysis->present += rank_is_present(trace, rank);
        analysis->threads += analysis->team_sizes[rank];
    }
    analysis->run->values[METRIC_RANKS] = (double)trace->ranks.count;
    analysis->run->values[METRIC_THREADS] =
        (double)(analysis->threads + trace->ranks.count - analysis->present);
    if (unfollowed)
        lines_add(&analysis->run->warnings,
                  "the figures describe MPI alone, as the main threads saw it; the trace has %zu "
                  "more thread%s",
                  unfollowed, plural(unfollowed));
    if (trace->notes[NOTE_RUNTIME])
        lines_add(&analysis->run->notes, "%s", trace_text(trace, trace->notes[NOTE_RUNTIME]));
}

static void describe_coverage(const struct analysis *analysis)
{
    const struct window *window = &analysis->window;
    struct run *run = analysis->run;
    int64_t origin_ns = analysis->trace->span.from_ns,
            length_ns = window->focus.window.to_ns - window->focus.window.from_ns;
    int64_t known_ns = MAXIMUM(window->run.to_ns - window->run.from_ns, length_ns);
    struct quantity_text from = quantity_time(seconds_of(window->focus.window.from_ns - origin_ns));
    struct quantity_text to = quantity_time(seconds_of(window->focus.window.to_ns - origin_ns));
    double percent = 100.0 * (double)length_ns / (double)known_ns;
    if (analysis->present < analysis->trace->ranks.count)
        lines_add(&run->warnings, "the figures cover %zu of the %zu ranks", analysis->present,
                  analysis->trace->ranks.count);
    if (window->shortened)
        lines_add(&run->warnings,
                  "the figures cover %s to %s, where the first rank's events end: %.0f%% of what "
                  "the trace shows of the run",
                  from.text, to.text, percent);
    else if (window->avoids_gaps && !analysis->trace->ranks.items[0].facts[FACT_WHOLE_SPAN_NS])
        lines_add(&run->notes,
                  "measurement was off at times; the window is the longest span that all ranks "
                  "recorded, %s to %s",
                  from.text, to.text);
    if (window->has_gaps)
        lines_add(&run->warnings,
                  "measurement was off during part of the window, which then counts as not useful");
    if (window->clipped)
        lines_add(&run->warnings, "the window is cut to the trace's end at %s", to.text);
    run->partial = window->shortened || analysis->present < analysis->trace->ranks.count;
    run->complete =
        !(analysis->trace->flags & TRACE_INCOMPLETE) && !run->partial && !window->has_gaps;
}

static bool set_node_balance(const struct analysis *analysis, double average_ns, double most_ns,
                             struct error *error)
{
    const struct trace *trace = analysis->trace;
    struct node {
        double work_ns;
        size_t ranks;
    } *nodes = calloc(trace->texts.count, sizeof *nodes);
    if (!nodes)
        return FAIL_MEMORY(error);
    for (size_t rank = 0; rank < trace->ranks.count; rank++) {
        struct node *node = &nodes[trace->ranks.items[rank].texts[TEXT_NODE]];
        node->work_ns += (double)work_ns(analysis, rank) * analysis->team_sizes[rank];
        node->ranks += analysis->team_sizes[rank];
    }
    double busiest_ns = 0, count = 0, *values = analysis->run->values;
    for (size_t i = 0; i < trace->texts.count; i++) {
        count += nodes[i].ranks > 0;
        busiest_ns = nodes[i].ranks ? fmax(busiest_ns, nodes[i].work_ns / (double)nodes[i].ranks)
                                    : busiest_ns;
    }
    values[METRIC_NODES] = count;
    values[METRIC_ACROSS_NODES] = average_ns / busiest_ns;
    values[METRIC_WITHIN_NODES] = busiest_ns / most_ns;
    const char *reason = nodes[0].ranks ? "the trace does not say which node each rank ran on"
                         : most_ns == 0 ? NO_USEFUL_TIME
                                        : NULL;
    if (reason) {
        values[METRIC_NODES] = nodes[0].ranks ? NAN : count;
        run_withhold(analysis->run, METRIC_ACROSS_NODES, reason);
        run_withhold(analysis->run, METRIC_WITHIN_NODES, reason);
    }
    free(nodes);
    return true;
}

static bool set_balance(const struct analysis *analysis, struct error *error)
{
    double total_ns = 0, most_ns = 0, io_ns = 0, flush_ns = 0, gaps_ns = 0,
           *values = analysis->run->values;
    for (size_t rank = 0; rank < analysis->trace->ranks.count; rank++) {
        total_ns += (double)work_ns(analysis, rank) * analysis->team_sizes[rank];
        most_ns = fmax(most_ns, (double)work_ns(analysis, rank));
        io_ns += (double)analysis->usages[rank].io_ns;
        flush_ns += (double)analysis->usages[rank].flush_ns;
        gaps_ns += (double)analysis->usages[rank].poll_gaps_ns;
    }
    double average_ns = total_ns / (double)analysis->threads,
           runtime_ns = (double)analysis->runtime_ns;
    values[METRIC_RUNTIME] = runtime_ns / 1e9;
    values[METRIC_USEFUL_TOTAL] = total_ns / 1e9;
    values[METRIC_USEFUL_AVG] = average_ns / 1e9;
    values[METRIC_USEFUL_MAX] = most_ns / 1e9;
    values[METRIC_IO] = io_ns / 1e9;
    values[METRIC_FLUSH] = flush_ns / 1e9;
    values[METRIC_POLL_GAPS] = gaps_ns / 1e9;
    values[METRIC_PARALLEL] = values[METRIC_MPI_PARALLEL] = average_ns / runtime_ns;
    values[METRIC_LOAD_BALANCE] = average_ns / most_ns;
    values[METRIC_COMMUNICATION] = most_ns / runtime_ns;
    if (most_ns == 0)
        run_withhold(analysis->run, METRIC_LOAD_BALANCE, NO_USEFUL_TIME);
    return set_node_balance(analysis, average_ns, most_ns, error);
}

static bool set_replayed(const struct analysis *analysis, struct error *error)
{
    const struct trace *trace = analysis->trace;
    struct run *run = analysis->run;
    const char *obstacle =
        trace->notes[NOTE_NO_REPLAY] ? trace_text(trace, trace->notes[NOTE_NO_REPLAY]) : NULL;
    struct replay_report report = {0};
    int64_t ideal_ns = 0;
    if (!obstacle && !ideal_runtime(trace, &analysis->settings->rules, &analysis->window.focus,
                                    &ideal_ns, &report, error))
        return false;
    if (report.overflowed) {
        obstacle = REPLAY_OVERFLOW;
        lines_add(&run->warnings, "serialization and transfer cannot be computed: %s", obstacle);
    }
    if (obstacle) {
        run_withhold(run, METRIC_IDEAL_RUNTIME, obstacle);
        run_withhold(run, METRIC_SERIALIZATION, obstacle);
        run_withhold(run, METRIC_TRANSFER, obstacle);
        return true;
    }
    if (report.cycles.count && analysis->settings->rules.set == RULES_DIMEMAS)
        lines_add(&run->warnings,
                  "under --ideal dimemas calls wait for each other in a cycle; %" PRIu64
                  " wait%s had to be broken, the first in %s of rank %d at %.6f s",
                  report.cycles.count, plural(report.cycles.count),
                  names_text(&trace->routine_names, report.cycles.routine), report.cycles.rank,
                  seconds_of(report.cycles.time_ns - trace->span.from_ns));
    if (ideal_ns > analysis->runtime_ns && analysis->settings->rules.set == RULES_DIMEMAS)
        lines_add(&run->warnings, "transfer efficiency is above 100%% because --ideal dimemas adds "
                                  "waits that the run did not have");
    run->values[METRIC_REPLAYED] = seconds_of(analysis->runtime_ns);
    run->values[METRIC_IDEAL_RUNTIME] = seconds_of(ideal_ns);
    run->values[METRIC_SERIALIZATION] = run->values[METRIC_USEFUL_MAX] / seconds_of(ideal_ns);
    run->values[METRIC_TRANSFER] = (double)ideal_ns / (double)analysis->runtime_ns;
    if (ideal_ns == 0)
        run_withhold(run, METRIC_SERIALIZATION, NO_USEFUL_TIME);
    return true;
}

/* Past --max-size the recorder kept only totals, each rank from its own Init to its own Finalize.
 */
static bool has_totals(const struct analysis *analysis)
{
    const struct window_request *request = &analysis->settings->window;
    bool has = request->kind == WINDOW_DEFAULT && !request->region;
    for (size_t rank = 0; has && rank < analysis->trace->ranks.count; rank++)
        has = analysis->trace->ranks.items[rank].facts[FACT_WHOLE_SPAN_NS] ||
              !rank_is_present(analysis->trace, rank);
    return has;
}

static bool extend_by_totals(struct analysis *analysis, struct error *error)
{
    struct run *run = analysis->run;
    int64_t recorded_ns = analysis->runtime_ns;
    for (size_t rank = 0; rank < analysis->trace->ranks.count; rank++) {
        const int64_t *facts = analysis->trace->ranks.items[rank].facts;
        analysis->usages[rank] =
            (struct useful_time){.useful_ns = facts[FACT_WHOLE_USEFUL_NS],
                                 .io_ns = facts[FACT_WHOLE_IO_NS],
                                 .flush_ns = facts[FACT_WHOLE_FLUSH_NS],
                                 .poll_gaps_ns = facts[FACT_WHOLE_POLL_GAPS_NS]};
        analysis->runtime_ns = MAXIMUM(analysis->runtime_ns, facts[FACT_WHOLE_SPAN_NS]);
    }
    lines_add(
        &run->warnings,
        "the events stop early. Load balance and communication efficiency cover the whole run, "
        "from the "
        "recorder's totals; serialization, transfer, IPC and frequency cover its first %s (%.1f%%)",
        quantity_time(seconds_of(recorded_ns)).text,
        100.0 * (double)recorded_ns / (double)analysis->runtime_ns);
    static const enum metric of_the_part[] = {METRIC_IDEAL_RUNTIME, METRIC_INSTRUCTIONS,
                                              METRIC_CYCLES};
    for (size_t i = 0; i < COUNT_OF(of_the_part); i++)
        if (!isnan(run->values[of_the_part[i]]))
            run_withhold(run, of_the_part[i], "the events cover only a part of the run");
    run->values[METRIC_REPLAYED] = seconds_of(recorded_ns);
    run->complete = false;
    for (size_t i = 0; i < run->counter_totals.count; i++)
        run->counter_totals.items[i] = NAN;
    return set_balance(analysis, error);
}

/* So far the useful time was that outside MPI. From here on it is the work of all threads. */
static void set_thread_metrics(const struct analysis *analysis)
{
    const struct teams *teams = analysis->run->teams;
    double *values = analysis->run->values, useful_ns = (double)teams->workers.useful_ns,
           most_ns = teams->most_useful_ns;
    for (size_t rank = 0; rank < analysis->trace->ranks.count; rank++) {
        useful_ns += (double)analysis->usages[rank].useful_ns;
        most_ns = fmax(most_ns, (double)analysis->usages[rank].useful_ns);
    }
    double outside_ns = 1e9 * values[METRIC_USEFUL_TOTAL],
           parallel_ns = outside_ns - (teams->serial.available_ns - teams->serial.useful_ns),
           even_ns = parallel_ns - teams->parallel.uneven_ns;
    values[METRIC_USEFUL_TOTAL] = useful_ns / 1e9;
    values[METRIC_USEFUL_AVG] = useful_ns / 1e9 / (double)analysis->threads;
    values[METRIC_USEFUL_MAX] = most_ns / 1e9;
    values[METRIC_PARALLEL] = values[METRIC_USEFUL_AVG] / values[METRIC_RUNTIME];
    values[METRIC_OMP_PARALLEL] = useful_ns / outside_ns;
    values[METRIC_OMP_SERIALIZATION] = parallel_ns / outside_ns;
    values[METRIC_OMP_LOAD_BALANCE] = even_ns / parallel_ns;
    values[METRIC_OMP_SCHEDULING] = useful_ns / even_ns;
    if (values[METRIC_OMP_SCHEDULING] > 1.005)
        lines_add(
            &analysis->run->notes,
            "threads work while the main thread is in MPI, which lifts their factors above 100%%");
    for (unsigned metric = METRIC_OMP_PARALLEL; metric <= METRIC_OMP_SCHEDULING; metric++)
        if (!isfinite(values[metric]))
            run_withhold(analysis->run, metric,
                         "no main thread has time outside MPI in the window");
}

/* The recorder's totals are those of the main threads. */
static void withhold_thread_metrics(struct run *run)
{
    static const enum metric metrics[] = {METRIC_PARALLEL,         METRIC_USEFUL_AVG,
                                          METRIC_USEFUL_MAX,       METRIC_USEFUL_TOTAL,
                                          METRIC_OMP_PARALLEL,     METRIC_OMP_SERIALIZATION,
                                          METRIC_OMP_LOAD_BALANCE, METRIC_OMP_SCHEDULING};
    for (size_t i = 0; i < COUNT_OF(metrics); i++)
        run_withhold(run, metrics[i],
                     "the events of the threads cover only a part of the run (--window all takes "
                     "that part)");
}

static bool add_sensors(const struct analysis *analysis)
{
    struct run *run = analysis->run;
    return run->focus.region != NO_ID || has_totals(analysis) ||
           ((run->sensors = calloc(1, sizeof *run->sensors)) &&
            sensors_summarise(analysis->trace, run, run->sensors));
}

static bool measure(struct analysis *analysis, struct error *error)
{
    const struct focus *focus = &analysis->window.focus;
    struct run *run = analysis->run;
    if (teams_exist(analysis->trace) && !(run->teams = calloc(1, sizeof *run->teams)))
        return FAIL_MEMORY(error);
    if (!useful_time_measure(analysis->trace, focus, analysis->usages, error) ||
        (run->teams && !teams_measure(analysis->trace, focus, run->teams, error)))
        return false;
    analysis->runtime_ns = focus->region == NO_ID ? focus->window.to_ns - focus->window.from_ns : 0;
    for (size_t rank = 0; rank < analysis->trace->ranks.count; rank++)
        analysis->runtime_ns = MAXIMUM(analysis->runtime_ns, analysis->usages[rank].inside_ns);
    if (analysis->runtime_ns == 0)
        return FAIL(error, "no rank spends time in the region '%s' within the window",
                    analysis->settings->window.region);
    if (!set_balance(analysis, error) ||
        (!analysis->settings->skips_replay && !set_replayed(analysis, error)))
        return false;
    if (!counters_summarise(analysis->trace, analysis->usages, run) || !add_sensors(analysis))
        return FAIL_MEMORY(error);
    if (has_totals(analysis) && !extend_by_totals(analysis, error))
        return false;
    if (run->teams && has_totals(analysis))
        withhold_thread_metrics(run);
    else if (run->teams)
        set_thread_metrics(analysis);
    return true;
}

static bool describe_loop(const struct analysis *analysis, struct error *error)
{
    const struct window_request *request = &analysis->settings->window;
    if (analysis->window.first_iteration)
        return per_iteration_measure(analysis->trace, &analysis->window, analysis->run, error);
    if (request->kind == WINDOW_AUTO)
        lines_add(&analysis->run->warnings,
                  "no period was found, so the window is the default one");
    return true;
}

bool efficiency_analyze(const struct trace *trace, const struct analysis_settings *settings,
                        struct run *run, struct error *error)
{
    struct analysis analysis = {.trace = trace, .settings = settings, .run = run};
    if (!window_choose(trace, &settings->window, &analysis.window, error))
        return false;
    for (size_t i = 0; i < trace->diagnostics.warnings.count; i++)
        lines_add(&run->warnings, "%s", names_text(&trace->diagnostics.warnings, i));
    analysis.team_sizes = teams_count_threads(trace);
    if (!analysis.team_sizes) {
        window_free(&analysis.window);
        return FAIL_MEMORY(error);
    }
    count_threads(&analysis);
    describe_coverage(&analysis);
    run->values[METRIC_WINDOW_START] =
        seconds_of(analysis.window.focus.window.from_ns - trace->span.from_ns);
    if (!(trace->flags & TRACE_UNCOUNTED_MESSAGES)) {
        run->values[METRIC_MESSAGES] = (double)trace->messages;
        run->values[METRIC_UNMATCHED] = (double)trace->unmatched_messages;
    }
    analysis.usages = calloc(trace->ranks.count, sizeof *analysis.usages);
    const char *producer = trace_text(trace, trace->notes[NOTE_PRODUCER]),
               *command = trace_text(trace, trace->notes[NOTE_COMMAND]);
    TEXT_PRINT(run->origin, "%s: %s%s%s%s%s", run->trace, trace->format, *producer ? " of " : "",
               producer, *command ? ", running " : "", command);
    run->focus = analysis.window.focus;
    bool measured = analysis.usages ? measure(&analysis, error) && describe_loop(&analysis, error)
                                    : FAIL_MEMORY(error);
    window_free(&analysis.window);
    free(analysis.usages);
    free(analysis.team_sizes);
    return measured;
}
