/* poptrace simulate: the runtime with another network or other code. */
#include "analyzer/commands/console.h"
#include "analyzer/commands/output.h"
#include "analyzer/commands/present.h"
#include "analyzer/results/node.h"
#include "analyzer/study/simulation.h"
#include "common/quantity.h"
#include "common/text.h"
#include "simulator/matching/match.h"
#include "simulator/models/calibrate.h"

#include <math.h>

static struct simulation_request request = {.cpu_speed = 1};
static double latencies_ns[LINK_COUNT] = {NAN, NAN}, overheads_ns[LINK_COUNT] = {NAN, NAN},
              ns_per_byte[LINK_COUNT] = {NAN, NAN};
static const char *calibration;
static struct names option_warnings;

static bool parse_cost(const char *text, bool is_rate, double *cost)
{
    int64_t time_ns = 0;
    double rate = INFINITY;
    bool valid = is_rate ? strcmp(text, "inf") == 0 || quantity_parse_rate(text, &rate)
                         : quantity_parse_time(text, &time_ns);
    *cost = is_rate ? 1e9 / rate : (double)time_ns;
    return valid;
}

static bool has_unit(const char *text)
{
    return *text && strcmp(text, "inf") != 0 && !quantity_is_bare(text);
}

/* An empty side of the comma leaves that link as it is. A bare number beside one with a unit is
 * most likely a decimal comma, as in 1,5us. */
static bool parse_costs(const char *text, bool is_rate, double costs[LINK_COUNT])
{
    char within[64];
    const char *between = option_split(text, ',', within, sizeof within);
    if (!between)
        return parse_cost(text, is_rate, &costs[0]) && parse_cost(text, is_rate, &costs[1]);
    const char *bare = has_unit(within) ? between : has_unit(between) ? within : "";
    if (quantity_is_bare(bare) && strtod(bare, NULL) != 0)
        return false;
    if (quantity_is_bare(bare))
        lines_add(&option_warnings,
                  "'%s' is taken as %s within nodes and %s between them; a fraction is written "
                  "with a point",
                  text, within, between);
    return (!*within || parse_cost(within, is_rate, &costs[0])) &&
           (!*between || parse_cost(between, is_rate, &costs[1]));
}

static bool parse_times(const char *text, void *target)
{
    return parse_costs(text, false, target);
}

static bool parse_rates(const char *text, void *target)
{
    return parse_costs(text, true, target);
}

static bool parse_selection(const char *text, struct selection *selection)
{
    const char *name = strchr(text, ':');
    if (text_starts(text, "region:"))
        return name[1] && TEXT_PRINT(selection->region, "%s", name + 1);
    return (text_starts(text, "cluster:") || text_starts(text, "phase:")) &&
           count_option.parse(name + 1, &selection->phase);
}

static bool parse_speedup(const char *text, void *target UNUSED)
{
    char what[512];
    const char *factor = option_split(text, '=', what, sizeof what);
    if (!factor || request.speedup_count == MOST_SPEEDUPS)
        return false;
    struct speedup *speedup = &request.speedups[request.speedup_count++];
    return parse_selection(what, &speedup->what) && factor_option.parse(factor, &speedup->factor);
}

static bool parse_balance(const char *text, void *target UNUSED)
{
    request.balances = true;
    return !text || strcmp(text, "all") == 0 || parse_selection(text, &request.balanced);
}

static const struct option_kind times_option = {
    "a time such as 1.5us, or WITHIN,BETWEEN nodes with a unit on each", parse_times};
static const struct option_kind rates_option = {
    "a rate such as 12.5GB/s or inf, or WITHIN,BETWEEN nodes with a unit on each", parse_rates};
static const struct option_kind speedup_option = {
    "cluster:N=FACTOR or region:NAME=FACTOR, at most 16 times", parse_speedup};
static const struct option_kind balance_option = {"all, cluster:N or region:NAME", parse_balance};

static const struct option_spec own_options[] = {
    {"latency", "TIME[,TIME]", "of a message; with two, within and between nodes", &times_option,
     latencies_ns},
    {"bandwidth", "RATE[,RATE]", "as in 12.5GB/s or 100Gbit/s", &rates_option, ns_per_byte},
    {"overhead", "TIME[,TIME]", "that a rank spends on each message", &times_option, overheads_ns},
    {"calibrate", "[=TRACE]", "fit those three to this trace, or to another", &text_option,
     &calibration},
    {"sweep", NULL, "show how much more latency the run tolerates", &flag_option, &request.sweeps},
    {"cpu-speed", "FACTOR", "all computation runs that much faster", &factor_option,
     &request.cpu_speed},
    {"speedup", "PART=FACTOR", "so does cluster:N or region:NAME; may be repeated",
     &speedup_option},
    {"balance", "[=PART]", "even out every phase, or that part, and print each rank's share",
     &balance_option},
    {0},
};

static bool fit_network(const struct options *options, struct error *error)
{
    const char *path = *calibration ? calibration : options->operands[0];
    struct trace *trace = study_open(path, &options->study, error);
    struct window window = {0};
    bool measured[LINK_COUNT];
    bool fitted =
        trace &&
        ((window_choose(
              trace, *calibration ? &(struct window_request){0} : &options->study.analysis.window,
              &window, error) &&
          (!options->study.analysis.finds_eager_limit ||
           calibrate_eager_limit(trace, &request.network.eager_limit_bytes, error)) &&
          calibrate(trace, &window.focus, request.network.eager_limit_bytes, request.network.links,
                    measured, error)) ||
         FAIL_IN(error, "%s", path));
    request.borrowed_link = !fitted || (measured[0] && measured[1]) ? LINK_COUNT : measured[0];
    window_free(&window);
    trace_free(trace);
    return fitted;
}

static bool choose_network(const struct options *options, struct error *error)
{
    struct whatif_network *network = &request.network;
    network->eager_limit_bytes = options->study.analysis.rules.eager_limit_bytes;
    network->is_modelled = network->keeps_other_calls = calibration != NULL;
    request.borrowed_link = LINK_COUNT;
    if (calibration && !fit_network(options, error))
        return false;
    static struct whatif_network fitted;
    fitted = *network;
    request.fitted = calibration && !*calibration ? &fitted : NULL;
    for (size_t link = 0; link < LINK_COUNT; link++) {
        const double given[] = {latencies_ns[link], overheads_ns[link], ns_per_byte[link]};
        double *const costs[] = {&network->links[link].latency_ns,
                                 &network->links[link].overhead_ns,
                                 &network->links[link].ns_per_byte};
        for (size_t i = 0; i < COUNT_OF(given); i++) {
            network->is_modelled |= !isnan(given[i]);
            *costs[i] = isnan(given[i]) ? *costs[i] : given[i];
        }
    }
    return true;
}

/* The run's other warnings have been printed by now. */
static void warn_late(struct run *run, const char *text)
{
    struct names warnings = {0};
    names_add(&warnings, text);
    console_warn_all(run->trace, &warnings);
    names_free(&warnings);
    names_add(&run->warnings, text);
}

static void warn_of_poor_fit(struct run *run, double calibrated_s)
{
    const double tolerated = 0.05;
    double error =
        calibrated_s / seconds_of(run->focus.window.to_ns - run->focus.window.from_ns) - 1;
    char text[128];
    TEXT_PRINT(text,
               "the calibrated network misses the measured runtime by %+.0f%%, so predictions from "
               "it are rough",
               100 * error);
    if (fabs(error) > tolerated)
        warn_late(run, text);
}

static void allow_for_devices(struct run *run, struct simulation_result *result)
{
    if (!run->device_replay_gap)
        return;
    bool only_balances = result->devices.count && !request.speedup_count &&
                         request.cpu_speed == 1 && !request.network.is_modelled &&
                         !request.sweeps && !request.rewrites;
    bool is_bound = only_balances && result->shares_by_devices;
    if (is_bound)
        result->predicted_s = run->values[METRIC_RUNTIME] - result->device_saving_s;
    char text[256];
    TEXT_PRINT(text, "the prediction is %s: %s",
               is_bound ? "the best case, from the devices' times alone" : "rough",
               run->device_replay_gap);
    warn_late(run, text);
}

static bool simulate(const struct options *options, struct study *study, struct error *error)
{
    struct run *run = study->series.items;
    if (run_overlaps_notably(run) && (request.balances || request.speedup_count))
        return FAIL(error, "%s: --balance and --speedup follow " MAIN_THREADS_MISLEAD, run->trace);
    if (run_overlaps_notably(run))
        warn_late(run, "the prediction is rough, as it follows " MAIN_THREADS_MISLEAD);
    struct simulation_result result;
    struct page page = page_new(&study->series, options->plot_folder != NULL);
    bool done =
        (simulation_run(study->trace, &run->focus, run->phases, &request, &result, error) ||
         FAIL_IN(error, "%s", run->trace)) &&
        (!options->output || output_write(study->trace, &(struct derived){match_list_messages},
                                          options->output, error));
    if (done) {
        warn_of_poor_fit(run, result.calibrated_s);
        allow_for_devices(run, &result);
        runs_section(&page, RUNS_SINGLE);
        simulation_section(&page, &request, &result);
        warnings_section(&page);
    }
    done = done && present_page(options, &page, error);
    page_free(&page);
    ARRAY_FREE(&result.shares);
    ARRAY_FREE(&result.phases);
    ARRAY_FREE(&result.devices);
    return done;
}

static enum exit_status run(struct options *options, struct error *error)
{
    enum exit_status status =
        options->output ? output_prepare(options->output, options->force, error) : STATUS_DONE;
    if (status != STATUS_DONE)
        return status;
    console_warn_all("simulate", &option_warnings);
    names_free(&option_warnings);
    if (!choose_network(options, error))
        return STATUS_FAILED;
    struct study study = {0};
    request.rewrites = options->output != NULL;
    options->study.parts = simulation_needs_phases(&request) ? PART_PHASES : 0;
    options->study.analysis.skips_replay = true;
    bool done = present_study(options, &study, error) && simulate(options, &study, error);
    study_free(&study);
    return done ? STATUS_DONE : STATUS_FAILED;
}

const struct command simulate_command = {
    .name = "simulate",
    .operands = "TRACE",
    .purpose = "Predict the runtime with another network, faster code or even work",
    .details =
        "Without a network option each call keeps the cost that it had. "
        "With one, costs that are not\n"
        "given are zero, or those of --calibrate. -o writes the simulated run as convert would.\n\n"
        "Examples:\n"
        "  poptrace simulate --balance run16\n"
        "  poptrace simulate --latency 0.3us,2us --bandwidth 20GB/s,12.5GB/s run16\n"
        "  poptrace simulate --speedup cluster:1=2 -o faster.poppack run16\n",
    .option_sets = TAKES_FORMAT | TAKES_TABLE | TAKES_PLOT | TAKES_WINDOW | TAKES_EAGER_LIMIT |
                   TAKES_OUTPUT | TAKES_FORCE,
    .own_options = own_options,
    .single_operand = true,
    .run = run,
};
