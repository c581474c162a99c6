#include "analyzer/metrics/efficiency.h"

#include "analyzer/metrics/background.h"
#include "analyzer/metrics/devices.h"
#include "analyzer/metrics/factors.h"
#include "analyzer/metrics/from_totals.h"
#include "analyzer/metrics/node.h"
#include "analyzer/metrics/teams.h"
#include "common/quantity.h"
#include "common/text.h"
#include "simulator/matching/overflow.h"
#include "simulator/models/ideal.h"

#include <inttypes.h>

struct analysis {
    const struct trace *trace;
    const struct analysis_settings *settings;
    struct window window;
    struct useful_time *times; /* of each rank's main thread */
    uint32_t *team_sizes;      /* of each rank; 0 if the trace lacks it */
    size_t present_ranks, threads;
    struct totals totals;
    struct overflow_text overflow;
    struct run *run;
};

static void count_threads(struct analysis *analysis)
{
    const struct trace *trace = analysis->trace;
    size_t unfollowed = 0;
    for (size_t i = 0; i < trace->threads.count; i++) {
        const struct thread *thread = &trace->threads.items[i];
        analysis->team_sizes[thread->rank] += thread_computes(trace, thread);
        unfollowed += i >= trace->ranks.count && thread->steps && !thread_computes(trace, thread);
    }
    for (size_t rank = 0; rank < trace->ranks.count; rank++) {
        if (trace->totals) {
            analysis->team_sizes[rank] = totals_team_size(trace, rank);
            unfollowed += 1 + trace->totals->ranks[rank].worker_count - analysis->team_sizes[rank];
        }
        analysis->team_sizes[rank] *= rank_is_present(trace, rank);
        analysis->present_ranks += rank_is_present(trace, rank);
        analysis->threads += analysis->team_sizes[rank];
    }
    analysis->run->values[METRIC_RANKS] = (double)trace->ranks.count;
    analysis->run->values[METRIC_THREADS] =
        (double)(analysis->threads + trace->ranks.count - analysis->present_ranks);
    if (unfollowed)
        lines_add(&analysis->run->warnings,
                  "the metrics describe MPI alone, as the main threads saw it; the trace has %zu "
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
    if (analysis->present_ranks < analysis->trace->ranks.count)
        lines_add(&run->warnings, "the metrics cover %zu of the %zu ranks", analysis->present_ranks,
                  analysis->trace->ranks.count);
    run->leaves_out_pauses = !window->shortened && window->avoids_gaps &&
                             !analysis->trace->ranks.items[0].facts[FACT_WHOLE_SPAN_NS];
    if (window->shortened)
        lines_add(&run->warnings,
                  "the metrics cover %s to %s, where the first rank's events end: %.0f%% of what "
                  "the trace shows of the run",
                  from.text, to.text, percent);
    else if (run->leaves_out_pauses)
        lines_add(&run->notes,
                  "measurement was off at times; the window is the longest span that all ranks "
                  "recorded, %s to %s",
                  from.text, to.text);
    if (window->has_gaps)
        lines_add(&run->warnings,
                  "measurement was off during part of the window, which then counts as not useful");
    if (window->clipped)
        lines_add(&run->warnings, "the window is cut to the trace's end at %s", to.text);
    run->partial = window->shortened || analysis->present_ranks < analysis->trace->ranks.count;
    for (size_t rank = 0; run->only_totals && rank < analysis->trace->ranks.count; rank++)
        run->partial |= analysis->trace->ranks.items[rank].facts[FACT_CUT] != 0;
    bool covers_all = !run->partial && !window->has_gaps;
    run->complete = covers_all && !(analysis->trace->flags & TRACE_INCOMPLETE);
    run->is_unmatched = covers_all && analysis->trace->flags & TRACE_UNCOUNTED_MESSAGES &&
                        analysis->trace->diagnostics.was_complete;
}

/* See struct totals. */
static double work_ns(const struct analysis *analysis, size_t rank)
{
    const struct useful_time *time = &analysis->times[rank];
    return (double)(time->useful_ns + (analysis->run->teams ? time->idle_ns : 0));
}

static void sum_nodes(struct analysis *analysis)
{
    const struct trace *trace = analysis->trace;
    /* Indexed by the id of the node's name, which is 0 where the trace gives none. */
    struct node {
        double work_ns, threads;
    } *nodes = allocate(trace->texts.count, sizeof *nodes);
    for (size_t rank = 0; rank < trace->ranks.count; rank++) {
        struct node *node = &nodes[trace->ranks.items[rank].texts[TEXT_NODE]];
        node->work_ns += work_ns(analysis, rank) * analysis->team_sizes[rank];
        node->threads += analysis->team_sizes[rank];
    }
    double busiest_ns = 0, count = 0;
    for (size_t i = 0; i < trace->texts.count; i++) {
        if (nodes[i].threads > 0) {
            count++;
            busiest_ns = fmax(busiest_ns, nodes[i].work_ns / nodes[i].threads);
        }
    }
    analysis->totals.busiest_node_ns = busiest_ns;
    if (nodes[0].threads > 0)
        analysis->totals.why_no_nodes = "the trace does not say which node each rank ran on";
    else
        analysis->run->values[METRIC_NODES] = count;
    free(nodes);
}

static void sum_ranks(struct analysis *analysis)
{
    struct totals *totals = &analysis->totals;
    const struct teams *teams = totals->teams;
    double all_work_ns = 0, io_ns = teams ? (double)teams->workers.io_ns : 0, flush_ns = 0,
           gaps_ns = 0, *values = analysis->run->values;
    double useful_ns = teams ? (double)teams->workers.useful_ns : 0,
           most_useful_ns = teams ? teams->most_useful_ns : 0;
    for (size_t rank = 0; rank < analysis->trace->ranks.count; rank++) {
        const struct useful_time *time = &analysis->times[rank];
        all_work_ns += work_ns(analysis, rank) * analysis->team_sizes[rank];
        totals->work_max_ns = fmax(totals->work_max_ns, work_ns(analysis, rank));
        ARRAY_PUSH(&analysis->run->work_s,
                   analysis->team_sizes[rank] ? (float)(work_ns(analysis, rank) / 1e9) : NAN);
        useful_ns += (double)time->useful_ns;
        most_useful_ns = fmax(most_useful_ns, (double)time->useful_ns);
        io_ns += (double)time->io_ns;
        flush_ns += (double)time->flush_ns;
        gaps_ns += (double)time->poll_gaps_ns;
    }
    double threads = (double)analysis->threads;
    totals->work_total_s = all_work_ns / 1e9;
    totals->work_avg_ns = all_work_ns / threads;
    totals->useful_total_ns = useful_ns;
    totals->useful_avg_s = teams ? useful_ns / 1e9 / threads : totals->work_avg_ns / 1e9;
    values[METRIC_RUNTIME] = totals->runtime_ns / 1e9;
    values[METRIC_USEFUL_TOTAL] = teams ? useful_ns / 1e9 : totals->work_total_s;
    values[METRIC_USEFUL_AVG] = totals->useful_avg_s;
    values[METRIC_USEFUL_MAX] = most_useful_ns / 1e9;
    values[METRIC_IO] = io_ns / 1e9;
    values[METRIC_FLUSH] = flush_ns / 1e9;
    values[METRIC_POLL_GAPS] = gaps_ns / 1e9;
    if (totals->why_no_threads) {
        run_withhold(analysis->run, METRIC_USEFUL_TOTAL, totals->why_no_threads);
        run_withhold(analysis->run, METRIC_USEFUL_AVG, totals->why_no_threads);
        run_withhold(analysis->run, METRIC_USEFUL_MAX, totals->why_no_threads);
    }
}

/* The first replay also shows the eager limit. Only if that is lower than it took is there a
 * second. */
static bool replay_ideally(const struct analysis *analysis, struct ideal_runtimes *ideal,
                           struct replay_report *report, struct error *error)
{
    const struct focus *focus = &analysis->window.focus;
    struct run *run = analysis->run;
    struct rules rules = analysis->settings->rules;
    bool by_rank = run->teams && run->teams->has_overlap;
    rules.watches_sends = analysis->settings->finds_eager_limit && rules.set == RULES_CAUSAL;
    if (!ideal_runtime(analysis->trace, &rules, focus, by_rank, ideal, report, error))
        return false;
    if (report->overflowed || (rules.checks && replay_found_faults(report)))
        return true;
    run->eager_limit_bytes = eager_limit_shown(&report->eager, rules.eager_limit_bytes);
    if (report->messages)
        run->values[METRIC_EAGER_LIMIT] = (double)run->eager_limit_bytes;
    return run->eager_limit_bytes == rules.eager_limit_bytes ||
           ideal_runtime(analysis->trace, &(struct rules){rules.set, run->eager_limit_bytes}, focus,
                         by_rank, ideal, report, error);
}

static bool has_file_io(const struct analysis *analysis)
{
    bool has = analysis->run->teams && analysis->run->teams->workers.io_ns;
    for (size_t rank = 0; rank < analysis->trace->ranks.count; rank++)
        has |= analysis->times[rank].io_ns > 0;
    return has;
}

static bool replay_on_ideal_network(struct analysis *analysis, struct error *error)
{
    const struct trace *trace = analysis->trace;
    const struct rules *rules = &analysis->settings->rules;
    struct totals *totals = &analysis->totals;
    struct run *run = analysis->run;
    struct replay_report report = {0};
    struct ideal_runtimes ideal = {0};
    if (trace->notes[NOTE_NO_REPLAY])
        totals->replay.why_not = trace_text(trace, trace->notes[NOTE_NO_REPLAY]);
    else if (!replay_ideally(analysis, &ideal, &report, error))
        return false;
    if (rules->checks) {
        *analysis->settings->report = report;
        if (replay_found_faults(&report))
            return FAIL(error, "it has yet to be matched");
    }
    if (report.overflowed) {
        analysis->overflow = overflow_describe(trace);
        totals->replay.why_not = analysis->overflow.text;
        lines_add(&run->warnings, "serialization and transfer cannot be computed: %s",
                  analysis->overflow.text);
    }
    if (totals->replay.why_not) {
        run_withhold(run, METRIC_IDEAL_RUNTIME, totals->replay.why_not);
        return true;
    }
    if (report.cycles.count && rules->set == RULES_DIMEMAS)
        lines_add(&run->warnings,
                  "under --ideal dimemas calls wait for each other in a cycle; %" PRIu64
                  " wait%s had to be broken, the first in %s of rank %d at %.6f s",
                  report.cycles.count, plural(report.cycles.count),
                  names_text(&trace->routine_names, report.cycles.routine), report.cycles.rank,
                  seconds_of(report.cycles.time_ns - trace->span.from_ns));
    if ((double)ideal.with_io_ns > totals->replay.runtime_ns && rules->set == RULES_DIMEMAS)
        lines_add(&run->warnings, "transfer efficiency is above 100%% because --ideal dimemas adds "
                                  "waits that the run did not have");
    if (names_find(&trace->routine_names, "MPI_Parrived") != NO_ID)
        lines_add(&run->warnings, "waiting for partitions with MPI_Parrived counts as transfer");
    if (trace_has_devices(trace) && run->teams && run->teams->has_overlap &&
        (double)ideal.with_io_ns < 0.99 * totals->replay.runtime_ns)
        lines_add(&run->warnings,
                  "other threads work while the main ones are in MPI, so the ideal runtime does "
                  "not follow the devices; communication that kernels hide counts as transfer");
    totals->replay.ideal_ns = (double)ideal.with_io_ns;
    if (has_file_io(analysis))
        totals->replay.without_io_ns = (double)ideal.without_io_ns;
    run->values[METRIC_REPLAYED] = totals->replay.runtime_ns / 1e9;
    run->values[METRIC_IDEAL_RUNTIME] = seconds_of(ideal.with_io_ns);
    return true;
}

/* Everything that needs the trace's events. */
static bool measure_events(struct analysis *analysis, struct error *error)
{
    const struct trace *trace = analysis->trace;
    const struct focus *focus = &analysis->window.focus;
    struct totals *totals = &analysis->totals;
    struct run *run = analysis->run;
    totals->teams = run->teams = teams_exist(trace) ? allocate(1, sizeof *run->teams) : NULL;
    if (!useful_time_measure(trace, focus, analysis->times, error) ||
        (run->teams && !teams_measure(trace, focus, run->teams, analysis->times, error)))
        return false;
    /* That of a region is the longest time that a rank spends in it. */
    double runtime_ns =
        focus->region == NO_ID ? (double)(focus->window.to_ns - focus->window.from_ns) : 0;
    for (size_t rank = 0; rank < trace->ranks.count; rank++) {
        runtime_ns = fmax(runtime_ns, (double)analysis->times[rank].inside_ns);
        totals->replay.work_max_ns = fmax(totals->replay.work_max_ns, work_ns(analysis, rank));
    }
    if (runtime_ns == 0)
        return FAIL(error, "no rank spends time in the region '%s' within the window%s",
                    analysis->settings->window.region,
                    run->teams ? " (only main threads count)" : "");
    if (run->teams && run->teams->has_own_visits && !run->teams->is_openmp)
        lines_add(&run->warnings, "other threads enter the region too, but only the time in which "
                                  "a rank's main thread is in it counts");
    totals->runtime_ns = totals->replay.runtime_ns = runtime_ns;
    totals->replay.ideal_ns = totals->replay.without_io_ns = NAN;
    if (!analysis->settings->skips_replay && !replay_on_ideal_network(analysis, error))
        return false;
    counters_summarise(trace, analysis->times, runtime_ns, run);
    return true;
}

/* Past --max-size the recorder writes no more events, but still adds up the times of each main
 * thread from its MPI_Init to its MPI_Finalize. Only the default window can use those sums. */
static bool has_recorders_sums(const struct analysis *analysis)
{
    const struct window_request *request = &analysis->settings->window;
    bool has = request->kind == WINDOW_DEFAULT && !request->region;
    for (size_t rank = 0; has && rank < analysis->trace->ranks.count; rank++)
        has = analysis->trace->ranks.items[rank].facts[FACT_WHOLE_SPAN_NS] ||
              !rank_is_present(analysis->trace, rank);
    return has;
}

static void take_recorders_sums(struct analysis *analysis)
{
    struct totals *totals = &analysis->totals;
    struct run *run = analysis->run;
    for (size_t rank = 0; rank < analysis->trace->ranks.count; rank++) {
        const int64_t *facts = analysis->trace->ranks.items[rank].facts;
        analysis->times[rank] =
            (struct useful_time){.useful_ns = facts[FACT_WHOLE_USEFUL_NS],
                                 .io_ns = facts[FACT_WHOLE_IO_NS],
                                 .flush_ns = facts[FACT_WHOLE_FLUSH_NS],
                                 .poll_gaps_ns = facts[FACT_WHOLE_POLL_GAPS_NS]};
        totals->runtime_ns = fmax(totals->runtime_ns, (double)facts[FACT_WHOLE_SPAN_NS]);
    }
    if (run->teams)
        totals->why_no_threads =
            "the events of the threads cover only a part of the run (--window all takes that part)";
    run->values[METRIC_REPLAYED] = totals->replay.runtime_ns / 1e9;
    run->complete = run->is_unmatched = false;
    lines_add(&run->warnings,
              "the events stop early. Load balance and communication efficiency cover the whole "
              "run, from the recorder's totals; serialization, transfer, IPC and frequency cover "
              "its first %s (%.1f%%)",
              quantity_time(run->values[METRIC_REPLAYED]).text,
              100 * totals->replay.runtime_ns / totals->runtime_ns);
    static const enum metric of_the_part[] = {METRIC_IDEAL_RUNTIME, METRIC_INSTRUCTIONS,
                                              METRIC_CYCLES};
    for (size_t i = 0; i < COUNT_OF(of_the_part); i++)
        if (!isnan(run->values[of_the_part[i]]))
            run_withhold(run, of_the_part[i], "the events cover only a part of the run");
    for (size_t i = 0; i < run->counter_totals.count; i++)
        run->counter_totals.items[i] = NAN;
}

/* For where a main thread's time outside MPI would have to stand for its rank's, and cannot. */
static void withhold_main_threads_view(struct run *run, const char *reason)
{
    FOR_EACH_FACTOR (factor)
        if (factor != METRIC_PARALLEL && factor_is_within(factor, METRIC_PARALLEL) &&
            !isnan(run->values[factor]))
            run_withhold(run, factor, reason);
}

/* Totals do not say when threads worked. But one that works longer than the busiest main thread is
 * outside MPI must do so beside its calls, and so must all if they work more than all. */
static bool totals_show_overlap(const struct analysis *analysis)
{
    const struct run *run = analysis->run;
    return run->teams && (run->values[METRIC_OMP_PARALLEL] > 1 ||
                          run->teams->most_useful_ns > 1.02 * analysis->totals.work_max_ns ||
                          from_totals_worker_calls_ns(analysis->trace) >
                              NOTABLE_OVERLAP * analysis->totals.runtime_ns *
                                  (double)analysis->trace->ranks.count);
}

static bool measure_totals(struct analysis *analysis, struct error *error)
{
    struct run *run = analysis->run;
    from_totals_take_times(analysis->trace, analysis->times, &analysis->totals, run);
    if (analysis->totals.runtime_ns <= 0)
        return FAIL(error, "measurement was off throughout");
    counters_summarise(analysis->trace, analysis->times, analysis->totals.runtime_ns, run);
    sum_ranks(analysis);
    sum_nodes(analysis);
    sensors_summarise(analysis->trace, run);
    factors_compute(&analysis->totals, run);
    from_totals_withhold(run);
    if (totals_show_overlap(analysis))
        withhold_main_threads_view(
            run, "other threads work or call MPI beside the main one, and " ONLY_TOTALS);
    return true;
}

static bool measure_devices(struct analysis *analysis, bool stops_early, struct error *error)
{
    struct run *run = analysis->run;
    if (!stops_early && run->focus.region == NO_ID)
        return devices_summarise(analysis->trace, &analysis->totals, run, error);
    lines_add(&run->notes, "waiting for a device counts as computation, and %s",
              stops_early ? "the devices' factors need events (--window all takes their part)"
                          : "a region has no factors of devices");
    return true;
}

static bool measure(struct analysis *analysis, struct error *error)
{
    struct run *run = analysis->run;
    if (!measure_events(analysis, error))
        return false;
    bool stops_early = has_recorders_sums(analysis);
    if (stops_early)
        take_recorders_sums(analysis);
    sum_ranks(analysis);
    sum_nodes(analysis);
    if (!stops_early && run->focus.region == NO_ID)
        sensors_summarise(analysis->trace, run);
    if (trace_has_devices(analysis->trace) && !measure_devices(analysis, stops_early, error))
        return false;
    factors_compute(&analysis->totals, run);
    if (stops_early && run->teams &&
        teams_overlap_notably(run->teams, analysis->totals.replay.runtime_ns))
        withhold_main_threads_view(run, "other threads work or call MPI beside the main one, and "
                                        "only its totals cover the whole run");
    else if (run->teams && teams_overlap_notably(run->teams, analysis->totals.runtime_ns))
        lines_add(&run->notes,
                  "other threads work or call MPI beside the main one, so a rank is "
                  "outside MPI whenever one of its threads computes or none is in MPI");
    if (analysis->window.first_iteration)
        return per_iteration_measure(analysis->trace, &analysis->window, run, error);
    if (analysis->settings->window.kind == WINDOW_AUTO)
        lines_add(&run->warnings, "no period was found, so the window is the default one");
    return true;
}

bool efficiency_analyze(const struct trace *trace, const struct analysis_settings *settings,
                        struct run *run, struct error *error)
{
    struct analysis analysis = {.trace = trace, .settings = settings, .run = run};
    if (!window_choose(trace, &settings->window, &analysis.window, error))
        return false;
    background_describe(trace, &run->background);
    for (size_t i = 0; i < trace->diagnostics.warnings.count; i++)
        lines_add(&run->warnings, "%s", names_text(&trace->diagnostics.warnings, i));
    TEXT_PRINT(run->label, "%s", trace_text(trace, trace->notes[NOTE_LABEL]));
    TEXT_PRINT(run->processor, "%s", trace_text(trace, trace->notes[NOTE_PROCESSOR]));
    TEXT_PRINT(run->why_no_counters, "%s", trace_text(trace, trace->notes[NOTE_NO_COUNTERS]));
    run->only_totals = trace->totals != NULL;
    run->focus = analysis.window.focus;
    run->eager_limit_bytes = settings->rules.eager_limit_bytes;
    run->trace_s = seconds_of(trace->span.to_ns - trace->span.from_ns);
    run->runs_by_devices = analysis.window.runs_by_devices;
    run->whole_s = seconds_of(analysis.window.run.to_ns - analysis.window.run.from_ns);
    run->values[METRIC_WINDOW_START] = seconds_of(run->focus.window.from_ns - trace->span.from_ns);
    if (!(trace->flags & TRACE_UNCOUNTED_MESSAGES)) {
        run->values[METRIC_MESSAGES] = (double)trace->messages;
        run->values[METRIC_UNMATCHED] = (double)trace->unmatched_messages;
    }
    if (trace->unmatched_messages && !(trace->flags & TRACE_INCOMPLETE))
        lines_add(&run->notes, "the program sent %" PRIu64 " message%s that it never received",
                  trace->unmatched_messages, plural(trace->unmatched_messages));
    analysis.team_sizes = allocate(trace->ranks.count, sizeof *analysis.team_sizes);
    analysis.times = allocate(trace->ranks.count, sizeof *analysis.times);
    count_threads(&analysis);
    describe_coverage(&analysis);
    bool measured = (run->only_totals ? measure_totals : measure)(&analysis, error);
    window_free(&analysis.window);
    free(analysis.times);
    free(analysis.team_sizes);
    return measured;
}
