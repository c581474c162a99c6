/* Counts the samples of a summary by function. To keep the file small, a function gets a site only
 * once it matters, and then with all its samples so far. */
#include "tracer/sampling/sampler.h"

struct counted_function {
    struct journal_function_sums sums;
    uint64_t last_sample; /* so that a recursive function counts once in each */
    uint32_t site;
};

static ARRAY(struct counted_function) functions;
static struct map index_of_function; /* + 1 */
static struct journal_function_sums by_site[SUMMARY_MAX_FUNCTIONS];
static size_t site_count = 1;

static struct counted_function *find(const struct path_frame *frame)
{
    enum { MOST_FUNCTIONS = 1 << 16 };
    uint64_t source = 2 * (uint64_t)frame->source + frame->is_named,
             known = map_get(&index_of_function, source, frame->function);
    if (!known && functions.count < MOST_FUNCTIONS &&
        ARRAY_EXTEND(&functions, functions.count + 1) &&
        map_put(&index_of_function, source, frame->function, functions.count))
        known = functions.count;
    return known ? &functions.items[known - 1] : NULL;
}

static bool matters(struct journal_function_sums sums, uint64_t all)
{
    return (sums.exclusive >= 3 && sums.exclusive >= all / 200) ||
           (sums.inclusive >= 20 && sums.inclusive >= all / 10);
}

void function_sums_add(const struct path_frame *frames, size_t count)
{
    uint64_t sample = ++by_site[0].inclusive;
    for (size_t i = 0; i < count; i++) {
        struct counted_function *function = find(&frames[i]);
        if (!function || function->last_sample == sample)
            continue;
        function->last_sample = sample;
        function->sums.exclusive += i == 0;
        function->sums.inclusive++;
        if (!function->site && site_count < SUMMARY_MAX_FUNCTIONS &&
            matters(function->sums, sample))
            function->site = sites_define(0, &frames[i], 1, SITE_FUNCTION);
        if (function->site && function->site < SUMMARY_MAX_FUNCTIONS) {
            by_site[function->site] = function->sums;
            site_count = MAXIMUM(site_count, (size_t)function->site + 1);
        }
    }
}

void function_sums_save(void)
{
    if (by_site[0].inclusive && sites_save())
        journal_set_function_sums(&recorder.journal, by_site, site_count);
}
