/* The metrics of a run that come from its tracks: energy, memory and preemption. */
#include "analyzer/metrics/node.h"

#include "analyzer/results/node.h"
#include "common/map.h"
#include "common/quantity.h"
#include "common/text.h"

#include <math.h>

/* Samples that cover less of the window are not extended to the whole. */
#define LEAST_COVERAGE 0.9

static double growth_in(const struct track *track, struct interval time)
{
    return track_growth(track, time.from_ns, time.to_ns);
}

static struct interval slice_of(const struct run *run, size_t point)
{
    struct interval window = run->focus.window;
    double step_ns = (double)(window.to_ns - window.from_ns) / CURVE_POINTS;
    return (struct interval){window.from_ns + (int64_t)(step_ns * (double)point),
                             window.from_ns + (int64_t)(step_ns * (double)(point + 1))};
}

static double covered_share(const struct track *track, struct interval time)
{
    return track->samples.count ? (double)overlap_ns(time, track->samples.items[0].time_ns,
                                                     ARRAY_LAST(&track->samples)->time_ns) /
                                      (double)(time.to_ns - time.from_ns)
                                : 0;
}

/* A sensor that several ranks of a node have read counts once. Every node must have one. */
static void set_energy(const struct trace *trace, enum track_kind kind, enum metric metric,
                       struct run *run, double *curve)
{
    struct map seen = {0};
    double joules = 0, nodes = 0, least_share = 1;
    FOR_EACH (const struct track, track, &trace->tracks) {
        uint32_t node = trace->ranks.items[track->rank].texts[TEXT_NODE];
        if (track->kind != kind || map_get(&seen, node, track->name) || !track->samples.count)
            continue;
        nodes += !map_get(&seen, node, NO_ID);
        map_put(&seen, node, track->name, 1);
        map_put(&seen, node, NO_ID, 1);
        least_share = fmin(least_share, covered_share(track, run->focus.window));
        joules +=
            growth_in(track, run->focus.window) / 1e6 / covered_share(track, run->focus.window);
        for (size_t i = 0; i < CURVE_POINTS; i++) {
            struct interval slice = slice_of(run, i);
            curve[i] += growth_in(track, slice) / 1e6 /
                        (covered_share(track, slice) * seconds_of(slice.to_ns - slice.from_ns));
        }
    }
    map_free(&seen);
    run->values[metric] = joules;
    const char *reason =
        nodes == 0                          ? "no energy sensor could be read"
        : nodes < run->values[METRIC_NODES] ? "some nodes have no energy sensor that could be read"
        : least_share < LEAST_COVERAGE      ? "the energy samples cover too little of the window"
        : joules > 0                        ? NULL
                                            : "the energy sensors did not advance";
    if (reason)
        run_withhold(run, metric, reason);
    for (size_t i = 0; reason && i < CURVE_POINTS; i++)
        curve[i] = NAN;
}

static int by_value(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

/* The median or the greatest of the samples in the window, and of the first after it. */
static double summary_of(const struct track *track, struct interval window, bool median)
{
    ARRAY(double) values = {0};
    for (size_t i = 0;
         i < track->samples.count && (i == 0 || track->samples.items[i - 1].time_ns < window.to_ns);
         i++)
        if (track->samples.items[i].time_ns >= window.from_ns)
            ARRAY_PUSH(&values, (double)track->samples.items[i].value);
    ARRAY_SORT(&values, by_value);
    double value =
        values.count ? values.items[median ? (values.count - 1) / 2 : values.count - 1] : NAN;
    ARRAY_FREE(&values);
    return value;
}

static int by_size(const void *left, const void *right)
{
    const struct large_mapping *a = left, *b = right;
    return a->resident_bytes != b->resident_bytes ? COMPARE(b->resident_bytes, a->resident_bytes)
           : a->rank != b->rank                   ? COMPARE(a->rank, b->rank)
                                                  : strcmp(a->name, b->name);
}

static void set_memory(const struct trace *trace, struct run *run, struct sensors *sensors)
{
    enum { MOST_MAPPINGS = 200 };
    FOR_EACH (const struct track, track, &trace->tracks) {
        bool touched = track->kind == TRACK_WORKING_SET;
        if ((touched || track->kind == TRACK_RESIDENT) && track->samples.count) {
            double *metric = &run->values[touched ? METRIC_WORKING_SET : METRIC_RESIDENT],
                   *curve = sensors->curves[touched ? CURVE_WORKING_SET : CURVE_RESIDENT];
            *metric = fmax(*metric, summary_of(track, run->focus.window, touched));
            for (size_t i = 0; i < CURVE_POINTS; i++)
                curve[i] = fmax(curve[i], track_value_at(track, slice_of(run, i).to_ns));
        } else if (track->kind == TRACK_MAPPING_TOUCHED && track > trace->tracks.items) {
            /* The track before it holds the resident size of the same mapping. */
            struct large_mapping mapping = {track->rank, "",
                                            summary_of(track - 1, run->focus.window, false),
                                            summary_of(track, run->focus.window, true)};
            TEXT_PRINT(mapping.name, "%s", trace_text(trace, track->name));
            if (mapping.resident_bytes > 0)
                ARRAY_PUSH(&sensors->mappings, mapping);
        }
    }
    ARRAY_SORT(&sensors->mappings, by_size);
    sensors->mappings.count = MINIMUM(sensors->mappings.count, (size_t)MOST_MAPPINGS);
}

static void sum_preemption(const struct trace *trace, struct run *run)
{
    double *sum_s = &run->values[METRIC_PREEMPTED];
    FOR_EACH (const struct track, track, &trace->tracks)
        if (track->kind == TRACK_PREEMPTED && track->samples.count)
            *sum_s = (isnan(*sum_s) ? 0 : *sum_s) + growth_in(track, run->focus.window) / 1e9;
}

void sensors_summarise(const struct trace *trace, struct run *run)
{
    struct sensors *sensors = run->sensors = allocate(1, sizeof *sensors);
    double *values = run->values;
    for (size_t i = 0; i < CURVE_POINTS; i++)
        sensors->curves[CURVE_RESIDENT][i] = sensors->curves[CURVE_WORKING_SET][i] = NAN;
    set_energy(trace, TRACK_PACKAGE_ENERGY, METRIC_PACKAGE_ENERGY, run,
               sensors->curves[CURVE_PACKAGE_POWER]);
    set_energy(trace, TRACK_DRAM_ENERGY, METRIC_DRAM_ENERGY, run,
               sensors->curves[CURVE_DRAM_POWER]);
    values[METRIC_ENERGY] = values[METRIC_PACKAGE_ENERGY] +
                            (isnan(values[METRIC_DRAM_ENERGY]) ? 0 : values[METRIC_DRAM_ENERGY]);
    values[METRIC_POWER] =
        values[METRIC_ENERGY] / seconds_of(run->focus.window.to_ns - run->focus.window.from_ns);
    for (unsigned i = 0; i < 2 && isnan(values[METRIC_ENERGY]); i++)
        run_withhold(run, i ? METRIC_POWER : METRIC_ENERGY, run->reasons[METRIC_PACKAGE_ENERGY]);
    if (isnan(values[METRIC_DRAM_ENERGY]) && !isnan(values[METRIC_ENERGY]))
        lines_add(&run->notes, "energy is that of the processors alone, without memory");
    set_memory(trace, run, sensors);
    sum_preemption(trace, run);
}
