#include "analyzer/window/period.h"

#include "common/map.h"
#include "formats/model/device_work.h"

#include <math.h>

enum { BINS = 4 * 64, BUSIEST_PLACES = 4, THRESHOLDS = 4, MOST_PLACES = 4096, QUICK_RATIO = 400 };

/* A histogram of the lengths of the bursts before one place, with four bins per power of two. */
struct place_bursts {
    place_id place;
    uint64_t counts[BINS];
    uint64_t since_counts[BINS]; /* the same of all computation since the place's last call */
    int64_t work_ns;             /* of the thread, up to that call */
    double weight_ns, typical_ns;
    struct {
        place_id place;
        uint64_t count, bin_sum;
    } predecessors[PREDECESSORS];
};

typedef ARRAY(struct place_bursts) place_list;

/* A possible marker. Of its hits, `steady` counts those whose period is within a factor of 1.5 of
 * the one before, and `same_calls` those whose period has the same calls. */
struct contender {
    struct iteration_marker marker;
    double weight_ns;
    uint64_t hits, steady, same_calls;
    int64_t first_ns, last_ns, last_period_ns;
    uint64_t last_sum, last_content; /* checksums of calls: all so far, and the last period's */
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

/* `work_ns` is all computation of the thread so far. With paths, a call comes at once only if
 * nothing has been computed since it was last made. */
static void note_burst(struct place_bursts *place, const struct calls *calls, int64_t work_ns,
                       bool has_paths)
{
    size_t since = bin_of(work_ns - place->work_ns),
           bin = has_paths ? since : bin_of(calls->burst_ns), i = 0;
    place->counts[bin_of(calls->burst_ns)]++;
    place->since_counts[since]++;
    place->work_ns = work_ns;
    /* When the list is full its last entry is reused, so that calls from the set-up cannot keep out
     * the loop's. */
    while (i + 1 < PREDECESSORS && place->predecessors[i].count &&
           place->predecessors[i].place != calls->previous)
        i++;
    if (place->predecessors[i].place != calls->previous)
        place->predecessors[i].count = place->predecessors[i].bin_sum = 0;
    place->predecessors[i].place = calls->previous;
    place->predecessors[i].count++;
    place->predecessors[i].bin_sum += bin;
}

static bool survey(struct calls *calls, const bool *allowed, bool has_paths, place_list *places)
{
    struct map index = {0};
    for (int64_t work_ns = 0; calls_next(calls);) {
        work_ns += calls->burst_ns;
        uint64_t known = map_get(&index, calls->place, 0);
        if (!known && places->count < MOST_PLACES &&
            (!allowed || allowed[place_site(calls->place)])) {
            ARRAY_PUSH(places, (struct place_bursts){.place = calls->place});
            map_put(&index, calls->place, 0, known = places->count);
        }
        if (known)
            note_burst(&places->items[known - 1], calls, work_ns, has_paths);
    }
    map_free(&index);
    return cursor_close(&calls->cursor);
}

/* The two longest bursts are left out, as they may be set-up. The typical one is the median by
 * time. */
static void weigh(struct place_bursts *place)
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
    const struct place_bursts *a = left, *b = right;
    return a->weight_ns != b->weight_ns ? COMPARE(b->weight_ns, a->weight_ns)
                                        : COMPARE(a->place, b->place);
}

/* A place may be reached from some calls after a long burst, and from others at once. The marker
 * then ignores the second kind by the call before it, which noise cannot upset as it could a
 * threshold on the length. */
static void exclude_quick_ways(const struct place_bursts *place, struct iteration_marker *marker)
{
    for (size_t i = 0, count = 0; i < PREDECESSORS && place->predecessors[i].count; i++)
        if (place->predecessors[i].place &&
            middle_of(place->predecessors[i].bin_sum / place->predecessors[i].count) <
                place->typical_ns / 20)
            marker->not_after[count++] = place->predecessors[i].place;
}

bool trace_has_paths(const struct trace *trace)
{
    bool has = trace_samples(trace) > 0, calls_have_sites = false;
    FOR_EACH (const struct site, site, &trace->tree.sites) {
        has |= site->depth > 1;
        calls_have_sites |= site->makes_call;
    }
    /* A profiler of devices may give the paths of samples, and none of calls. */
    return has && (calls_have_sites || !trace_has_devices(trace));
}

/* Whether many calls of the place follow the last with next to no computation between, as within a
 * series of messages. */
static bool is_mostly_quick(const struct place_bursts *place)
{
    uint64_t quick = 0, all = 0;
    for (size_t bin = 0; bin < BINS; bin++) {
        all += place->since_counts[bin];
        quick += middle_of(bin) < place->typical_ns / QUICK_RATIO ? place->since_counts[bin] : 0;
    }
    return 3 * quick >= all;
}

/* With paths, times must not decide what an iteration is. Each place then has one way to count: all
 * its calls but those that come at once. */
static void keep_one_way(const struct place_bursts *place, struct contender *own)
{
    if (!own[1].marker.not_after[0] && is_mostly_quick(place))
        own[1].marker.least_burst_ns = (int64_t)(place->typical_ns / sqrt(QUICK_RATIO));
    own[0].weight_ns = own[2].weight_ns = own[3].weight_ns = 0;
}

static size_t nominate(place_list *places, bool has_paths, struct contender *contenders)
{
    static const double thresholds[THRESHOLDS] = {0, 0, 0.25, 0.67};
    size_t count = 0;
    for (size_t i = 0; i < places->count; i++)
        weigh(&places->items[i]);
    ARRAY_SORT(places, by_weight);
    for (size_t i = 0; i < MINIMUM(places->count, BUSIEST_PLACES); i++) {
        const struct place_bursts *place = &places->items[i];
        for (size_t t = 0; t < THRESHOLDS; t++) {
            struct contender *contender = &contenders[count++];
            *contender = (struct contender){
                .marker = {place->place,
                           .least_burst_ns = (int64_t)(thresholds[t] * place->typical_ns)}};
            if (t == 1)
                exclude_quick_ways(place, &contender->marker);
            for (size_t bin = bin_of(contender->marker.least_burst_ns); bin < BINS; bin++)
                contender->weight_ns += (double)place->counts[bin] * middle_of(bin);
        }
        if (has_paths)
            keep_one_way(place, &contenders[count - THRESHOLDS]);
    }
    return count;
}

static void note_hit(struct contender *contender, int64_t now_ns, uint64_t sum)
{
    int64_t period_ns = now_ns - contender->last_ns;
    contender->first_ns = contender->hits ? contender->first_ns : now_ns;
    if (contender->hits++ >= 2) {
        contender->steady += 2 * period_ns < 3 * contender->last_period_ns &&
                             2 * contender->last_period_ns < 3 * period_ns;
        contender->same_calls += sum - contender->last_sum == contender->last_content;
    }
    contender->last_content = sum - contender->last_sum;
    contender->last_sum = sum;
    contender->last_period_ns = period_ns;
    contender->last_ns = now_ns;
}

/* A steady period counts most. Failing that, the same calls in each period will do. */
static double score(const struct contender *contender)
{
    if (contender->hits < LEAST_ITERATIONS)
        return 0;
    double steady = (double)contender->steady / (double)(contender->hits - 2),
           same_calls = (double)contender->same_calls / (double)(contender->hits - 2);
    if (contender->marker.not_after[0] && same_calls >= 0.75)
        steady = fmax(steady, same_calls);
    if (steady >= 0.6)
        return contender->weight_ns * steady * steady;
    return same_calls >= 0.9 ? contender->weight_ns * 0.15 : 0;
}

static struct iteration_marker choose_steadiest(const struct contender *contenders, size_t count,
                                                double all_ns)
{
    struct iteration_marker marker = {0};
    double best = 0;
    /* A higher threshold may miss a quick iteration, so it has to be clearly better. */
    for (size_t i = 0; i < count; i++) {
        if (score(&contenders[i]) > 1.25 * best && contenders[i].weight_ns > 0.02 * all_ns) {
            best = score(&contenders[i]);
            marker = contenders[i].marker;
        }
    }
    return marker;
}

static double span_ns(const struct contender *contender)
{
    return (double)(contender->last_ns - contender->first_ns);
}

static double common_span_ns(const struct contender *a, const struct contender *b)
{
    return (double)overlap_ns((struct interval){a->first_ns, a->last_ns}, b->first_ns, b->last_ns);
}

/* Whether they are in two loops that follow each other. */
static bool are_apart(const struct contender *a, const struct contender *b)
{
    return 2 * common_span_ns(a, b) < fmin(span_ns(a), span_ns(b));
}

/* Whether the first is a better marker than a heavier call. Within one nest of loops, the more
 * frequent is. Of two loops that are apart, one is set-up or output, and mostly the time that they
 * take decides. */
static bool is_better(const struct contender *own, const struct contender *heavier, double all_ns)
{
    double density = (double)own->hits / (double)heavier->hits;
    if (are_apart(own, heavier))
        return span_ns(own) * pow(density, 0.25) > span_ns(heavier);
    return density > 1.5 && own->weight_ns > 0.1 * all_ns &&
           2 * common_span_ns(own, heavier) >= span_ns(heavier);
}

static bool recurs(const struct contender *own, double all_ns)
{
    return own->hits >= LEAST_ITERATIONS && own->weight_ns > 0.02 * all_ns &&
           5 * MAXIMUM(own->steady, own->same_calls) >= 2 * (own->hits - 2);
}

/* A heavy call may come only now and then, as output does. So of those that end much computation
 * the most frequent is taken, and nest.h finds the loops around it. They come by falling weight. */
static void choose_densest(const struct contender *contenders, size_t count, double all_ns,
                           struct period_choice *choice)
{
    const struct contender *best = NULL, *end = contenders + count;
    for (const struct contender *own = contenders; own < end; own++)
        if (recurs(own, all_ns) && (!best || is_better(own, best, all_ns)))
            best = own;
    if (!best)
        return;
    choice->marker = best->marker;
    for (const struct contender *own = contenders; own < end && !choice->other; own++)
        if (recurs(own, all_ns) && are_apart(own, best) && 3 * span_ns(own) >= span_ns(best))
            choice->other = own->marker.place;
}

bool period_find_marker(const struct trace *trace, const struct thread *thread,
                        struct interval within, const bool *allowed, struct period_choice *choice,
                        struct error *error)
{
    struct contender contenders[BUSIEST_PLACES * THRESHOLDS];
    place_list places = {0};
    bool has_paths = trace_has_paths(trace);
    struct calls calls = calls_open(trace, thread, within, error);
    bool surveyed = survey(&calls, allowed, has_paths, &places);
    size_t count = nominate(&places, has_paths, contenders);
    double all_ns = 0;
    *choice = (struct period_choice){.busiest = places.count ? places.items[0].place : 0};
    for (size_t i = 0; i < places.count; i++)
        all_ns += places.items[i].weight_ns;
    ARRAY_FREE(&places);
    if (!surveyed)
        return false;
    calls = calls_open(trace, thread, within, error);
    for (uint64_t sum = 0; calls_next(&calls); sum += calls.place * 0x9E3779B97F4A7C15U)
        for (size_t first = 0; first < count; first += THRESHOLDS) /* those of one place */
            for (size_t i = first;
                 calls.place == contenders[first].marker.place && i < first + THRESHOLDS; i++)
                if (calls_at(&calls, &contenders[i].marker))
                    note_hit(&contenders[i], calls.cursor.step.enter_ns, sum);
    if (has_paths)
        choose_densest(contenders, count, all_ns, choice);
    else
        choice->marker = choose_steadiest(contenders, count, all_ns);
    return cursor_close(&calls.cursor);
}
