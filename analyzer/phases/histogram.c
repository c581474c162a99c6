/* How useful time is spread over the values of a counter or of a ratio of two. */
#include "analyzer/phases/phases.h"

#include "formats/model/walk.h"

/* The input of the walk, and with its times the state of a job and the result. */
struct binning {
    struct focus focus;
    struct feature feature;
    exact_sum time_ns[HISTOGRAM_BINS];
};

static void *start(const struct trace *trace UNUSED, const void *input)
{
    return memcpy(allocate(1, sizeof(struct binning)), input, sizeof(struct binning));
}

static bool add_thread(void *state, const struct trace *trace, const struct thread *thread,
                       byte_array *sums UNUSED, struct error *error)
{
    struct binning *binning = state;
    struct burst_walk walk = burst_walk_of(&binning->focus, thread);
    struct burst burst;
    struct cursor cursor = cursor_open(trace, thread, error);
    while (thread_computes(trace, thread) && cursor_next(&cursor)) {
        double value =
            burst_take(&walk, &cursor, &burst) ? feature_value(&binning->feature, &burst) : NAN;
        if (isnan(value))
            continue;
        double bin = HISTOGRAM_BINS / 2.0 + HISTOGRAM_BINS_PER_DECADE * log10(value) + 1e-9;
        binning->time_ns[(size_t)CLAMP(bin, 0, HISTOGRAM_BINS - 1)] += burst.useful_ns;
    }
    return cursor_close(&cursor);
}

static void finish(void *state, byte_array *sums)
{
    BUFFER_PUT(sums, ((struct binning *)state)->time_ns);
    free(state);
}

static void merge(void *result, const struct thread *thread UNUSED, const void *sums)
{
    for (size_t bin = 0; bin < HISTOGRAM_BINS; bin++)
        ((struct binning *)result)->time_ns[bin] += ((const exact_sum *)sums)[bin];
}

bool histogram_make(const struct trace *trace, const struct focus *focus, const char *feature,
                    struct histogram *histogram, struct error *error)
{
    static const struct walk walk = {"making the histogram", .start = start, .visit = add_thread,
                                     .merge = merge, .finish = finish};
    struct binning binning = {*focus};
    bool made = feature_parse(trace, feature, strlen(feature), &binning.feature, error) &&
                walk_run(trace, &walk, &binning, sizeof binning, &binning, error);
    *histogram = (struct histogram){binning.feature};
    for (size_t bin = 0; bin < HISTOGRAM_BINS; bin++)
        histogram->counted_s += histogram->time_s[bin] = (double)binning.time_ns[bin] / 1e9;
    return made;
}
