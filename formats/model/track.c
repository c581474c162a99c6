#include "formats/model/track.h"

void track_add(struct track *track, struct sample sample)
{
    if (track->samples.count)
        sample.time_ns = MAXIMUM(sample.time_ns, ARRAY_LAST(&track->samples)->time_ns);
    ARRAY_PUSH(&track->samples, sample);
}

void track_thin(struct track *track, size_t most)
{
    struct sample *samples = track->samples.items;
    while (track->samples.count > MAXIMUM(most, 4)) {
        size_t kept = 1, last = track->samples.count - 1;
        for (size_t i = 1; i + 1 < last; i += 2) {
            bool is_peak = track->kind == TRACK_RESIDENT && samples[i].value > samples[i + 1].value;
            samples[kept++] = samples[is_peak ? i : i + 1];
        }
        if (last % 2 == 0)
            samples[kept++] = samples[last - 1];
        samples[kept] = samples[last];
        track->samples.count = kept + 1;
    }
}

/* The first sample from that time on, or else the last. */
static const struct sample *sample_from(const struct track *track, int64_t time_ns)
{
    const struct sample *low = track->samples.items, *high = ARRAY_LAST(&track->samples);
    while (low < high) {
        const struct sample *middle = low + (high - low) / 2;
        if (middle->time_ns < time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return high;
}

int64_t track_value_until(const struct track *track, int64_t time_ns)
{
    return sample_from(track, time_ns)->value;
}

double track_value_at(const struct track *track, int64_t time_ns)
{
    const struct sample *low = track->samples.items, *high = ARRAY_LAST(&track->samples);
    if (time_ns <= low->time_ns || time_ns >= high->time_ns)
        return (double)(time_ns >= high->time_ns ? high : low)->value;
    high = sample_from(track, time_ns + 1);
    low = high - 1;
    return (double)low->value + (double)(high->value - low->value) *
                                    (double)(time_ns - low->time_ns) /
                                    (double)(high->time_ns - low->time_ns);
}
