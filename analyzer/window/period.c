#include "analyzer/window/period.h"

#include "common/map.h"

#include <math.h>

enum { BINS = 4 * 64, BUSIEST_PLACES = 4, THRESHOLDS = 4, MOST_PLACES = 4096 };

/* The bursts before one place, in quarter octaves of their length. */
struct lead_in {
    place_id place;
    uint64_t counts[BINS];
    double weight_ns, typical_ns;
    struct {
        place_id place;
        uint64_t count, bin_sum;
    } predecessors[PREDECESSORS];
};

typedef ARRAY(struct lead_in) lead_in_list;

struct candidate {
    struct iteration_marker marker;
    double weight_ns;
    uint64_t beats, steady, alike;
    int64_t last_ns, last_period_ns;
    uint64_t last_sum, last_content; /* of the places, at the last beat and between the last two */
};

static size_t bin_of(int64_t length_ns)
{
    unsigned octave = 63U - (unsigned)__builtin_clzll((uint64_t)length_ns | 4);
    return 4 * (size_t)octave + ((uint64_t)length_ns >> (octave - 2) & 3);
}

static double middle_of(size_t bin)
{
    return ldexp(1 + ((double)(bin % 4) + 0.5) / 4, (int)(bin / 4));
}

static void note_burst(struct lead_in *place, const struct calls *calls)
{
    size_t bin = bin_of(calls->burst_ns), i = 0;
    place->counts[bin]++;
    /* The last entry goes to whichever came last, so that calls of the set-up cannot fill them all.
     */
    while (i + 1 < PREDECESSORS && place->predecessors[i].count &&
           place->predecessors[i].place != calls->previous)
        i++;
    if (place->predecessors[i].place != calls->previous)
        place->predecessors[i].count = place->predecessors[i].bin_sum = 0;
    place->predecessors[i].place = calls->previous;
    place->predecessors[i].count++;
    place->predecessors[i].bin_sum += bin;
}

static bool survey(struct calls *calls, lead_in_list *places, struct error *error)
{
    struct map index = {0};
    bool room = true;
    while (room && calls_next(calls)) {
        uint64_t known = map_get(&index, calls->place, 0);
        if (!known && places->count < MOST_PLACES)
            room = ARRAY_PUSH(places, (struct lead_in){.place = calls->place}) &&
                   map_put(&index, calls->place, 0, known = places->count);
        if (room && known)
            note_burst(&places->items[known - 1], calls);
    }
    map_free(&index);
    return cursor_close(&calls->cursor) && (room || FAIL_MEMORY(error));
}

/* The two longest bursts are left out, as they may be set-up. The typical one is the median by
 * time. */
static void weigh(struct lead_in *place)
{
    for (size_t bin = BINS, left_out = 0; bin-- > 0;) {
        for (; left_out < 2 && place->counts[bin]; left_out++)
            place->counts[bin]--;
        place->weight_ns += (double)place->counts[bin] * middle_of(bin);
    }
    double below_ns = 0;
    for (size_t bin = 0; below_ns < place->weight_ns / 2; bin++)
        below_ns += (double)place->counts[bin] * (place->typical_ns = middle_of(bin));
}

static int by_weight(const void *left, const void *right)
{
    const struct lead_in *a = left, *b = right;
    return a->weight_ns != b->weight_ns ? COMPARE(b->weight_ns, a->weight_ns)
                                        : COMPARE(a->place, b->place);
}

/* Where the call before it tells the long bursts from the short, noise cannot upset the count. */
static void exclude_quick_ways(const struct lead_in *place, struct iteration_marker *marker)
{
    for (size_t i = 0, count = 0; i < PREDECESSORS && place->predecessors[i].count; i++)
        if (place->predecessors[i].place &&
            middle_of(place->predecessors[i].bin_sum / place->predecessors[i].count) <
                place->typical_ns / 20)
            marker->not_after[count++] = place->predecessors[i].place;
}

static size_t nominate(lead_in_list *places, struct candidate *candidates)
{
    static const double thresholds[THRESHOLDS] = {0, 0, 0.25, 0.67};
    size_t count = 0;
    for (size_t i = 0; i < places->count; i++)
        weigh(&places->items[i]);
    ARRAY_SORT(places, by_weight);
    for (size_t i = 0; i < MINIMUM(places->count, BUSIEST_PLACES); i++) {
        const struct lead_in *place = &places->items[i];
        for (size_t t = 0; t < THRESHOLDS; t++) {
            struct candidate *candidate = &candidates[count++];
            *candidate = (struct candidate){
                .marker = {place->place, (int64_t)(thresholds[t] * place->typical_ns)}};
            if (t == 1)
                exclude_quick_ways(place, &candidate->marker);
            for (size_t bin = bin_of(candidate->marker.least_burst_ns); bin < BINS; bin++)
                candidate->weight_ns += (double)place->counts[bin] * middle_of(bin);
        }
    }
    return count;
}

static void beat(struct candidate *candidate, int64_t now_ns, uint64_t sum)
{
    int64_t period_ns = now_ns - candidate->last_ns;
    if (candidate->beats++ >= 2) {
        candidate->steady += 2 * period_ns < 3 * candidate->last_period_ns &&
                             2 * candidate->last_period_ns < 3 * period_ns;
        candidate->alike += sum - candidate->last_sum == candidate->last_content;
    }
    candidate->last_content = sum - candidate->last_sum;
    candidate->last_sum = sum;
    candidate->last_period_ns = period_ns;
    candidate->last_ns = now_ns;
}

/* A steady beat counts most. Failing that, the same several calls each time will do. */
static double score(const struct candidate *candidate)
{
    if (candidate->beats < LEAST_ITERATIONS)
        return 0;
    double steady = (double)candidate->steady / (double)(candidate->beats - 2),
           alike = (double)candidate->alike / (double)(candidate->beats - 2);
    if (candidate->marker.not_after[0] && alike >= 0.75)
        steady = fmax(steady, alike);
    if (steady >= 0.6)
        return candidate->weight_ns * steady * steady;
    return alike >= 0.9 ? candidate->weight_ns * 0.15 : 0;
}

bool period_find_marker(const struct trace *trace, const struct thread *thread,
                        struct interval within, struct iteration_marker *marker,
                        struct error *error)
{
    struct candidate candidates[BUSIEST_PLACES * THRESHOLDS];
    lead_in_list places = {0};
    struct calls calls;
    calls_open(&calls, trace, thread, within, error);
    bool surveyed = survey(&calls, &places, error);
    size_t count = nominate(&places, candidates);
    double all_ns = 0, best = 0;
    for (size_t i = 0; i < places.count; i++)
        all_ns += places.items[i].weight_ns;
    ARRAY_FREE(&places);
    if (!surveyed)
        return false;
    calls_open(&calls, trace, thread, within, error);
    for (uint64_t sum = 0; calls_next(&calls); sum += calls.place * 0x9E3779B97F4A7C15U)
        for (size_t i = 0; i < count; i++)
            if (calls_at(&calls, &candidates[i].marker))
                beat(&candidates[i], calls.cursor.step.enter_ns, sum);
    /* A higher threshold may miss a quick iteration, so it has to be clearly better. */
    *marker = (struct iteration_marker){0};
    for (size_t i = 0; i < count; i++) {
        if (score(&candidates[i]) > 1.25 * best && candidates[i].weight_ns > 0.02 * all_ns) {
            best = score(&candidates[i]);
            *marker = candidates[i].marker;
        }
    }
    return cursor_close(&calls.cursor);
}
