/* poptrace clusters: the compute phases. */
#include "analyzer/commands/present.h"
#include "analyzer/report/sections/timeline.h"

static struct phase_settings settings = {.least_burst_ns = NO_TIME};
static const char *histogram;

static bool parse_radius(const char *text, void *target)
{
    return share_option.parse(text, target) && *(double *)target >= 0.005;
}

static const struct option_kind radius_option = {"a share from 0.5% to 100%", parse_radius};

static const struct option_spec own_options[] = {
    {"features", "LIST", "up to three of duration, ipc, a counter, or COUNTER/COUNTER",
     &text_option, &settings.features},
    {"radius", "SHARE", "how much neighbouring bursts may differ, as in 5%", &radius_option,
     &settings.radius},
    {"min-points", "N", "bursts within the radius that make a cluster's core", &count_option,
     &settings.least_bursts},
    {"min-duration", "TIME", "leave out shorter bursts", &time_option, &settings.least_burst_ns},
    {"histogram", "FEATURE", "useful time by that feature, as in PAPI_TLB_DM/instructions",
     &text_option, &histogram},
    {0},
};

static void fill(struct page *page)
{
    runs_section(page, RUNS_DESCRIBED);
    phases_section(page);
    for (size_t run = 0; page->wants_pictures && run < page->series->count; run++)
        timeline_pictures(page, run);
    warnings_section(page);
}

static enum exit_status run(struct options *options, struct error *error)
{
    options->study.parts = PART_PHASES | (options->plot_folder ? PART_TIMELINES : 0);
    options->study.timeline =
        (struct timeline_request){.most_ranks = 256, .most_events = 50000, .most_sums = 20000};
    options->study.phases = settings;
    options->study.histogram = histogram;
    options->study.analysis.skips_replay = true;
    return present(options, fill, error);
}

const struct command clusters_command = {
    .name = "clusters",
    .operands = "TRACE...",
    .purpose = "Find the compute phases, and follow them across the runs",
    .details =
        "Options not given are chosen from the trace. A phase has one number in all runs.\n\n"
        "Examples:\n"
        "  poptrace clusters run4 run8 run16 --plot plots\n"
        "  poptrace clusters --features instructions,PAPI_L2_DCM/instructions run16\n",
    .option_sets = TAKES_FORMAT | TAKES_TABLE | TAKES_PLOT | TAKES_WINDOW | TAKES_REGION |
                   TAKES_SCALING | TAKES_SERIES,
    .own_options = own_options,
    .run = run,
};
