/* The findings about OpenMP. The replay follows only the main threads, so each fix shortens their
 * time in a region by the share that the team loses there. */
#include "analyzer/findings/culprits.h"
#include "common/quantity.h"
#include "common/text.h"
#include "formats/model/own_code.h"

/* Tasks that are shorter on average are to blame for a region's overhead. */
#define FINE_TASK_NS 50e3

/* `region` is NULL for the serial code. Gives NULL if the loss is not notable. */
static struct finding *propose(struct diagnosis *diagnosis, const struct parallel_region *region,
                               double lost_ns)
{
    const struct team_time *time = region ? &region->time : &diagnosis->run->teams->serial;
    if (lost_ns / diagnosis->run->values[METRIC_THREADS] < notable_ns(diagnosis))
        return NULL;
    struct scenario scenario = {CHANGE_TEAM, .region = region ? region->place : 0,
                                .factor = 1 - lost_ns / time->available_ns};
    struct finding *finding = &candidate_add(diagnosis, scenario, FROM_BASELINE)->finding;
    TEXT_PRINT(finding->location, "%s", region ? region->name : "");
    const struct call_tree *tree = &diagnosis->context->trace->tree;
    uint32_t site = region ? place_site(region->place) : 0;
    while (site && function_is_foreign(tree, site_function(tree, site)))
        site = tree->sites.items[site].parent;
    TEXT_PRINT(finding->function, "%s", function_name_of(tree, site_function(tree, site)));
    blame_all_ranks(diagnosis, finding);
    if (region) {
        finding->exhibit.subject = (struct finding_subject){SUBJECT_REGION, .place = region->place};
        finding->exhibit.own_s = region->length_ns / 1e9 / diagnosis->run->values[METRIC_RANKS];
        EXHIBIT_TIME(finding, 1e9 * finding->exhibit.own_s, "Time in the region, per rank");
    }
    return finding;
}

/* A contrast in the phases that run in the region, or with 0 in the serial code. A phase counts by
 * the share of it that does. The caller frees it. */
static struct node_excess *excess_within(const struct diagnosis *diagnosis, place_id region,
                                         enum contrast contrast)
{
    const struct code_profile *code = &diagnosis->run->findings->code;
    double weights[MAX_PHASES + 1] = {0}, all_ns[MAX_PHASES + 1] = {0};
    FOR_EACH (const struct keyed_time, work, &diagnosis->evidence->region_work) {
        all_ns[work->b] += (double)work->time_ns;
        weights[work->b] += work->a == region ? (double)work->time_ns : 0;
    }
    for (size_t label = 0; label <= MAX_PHASES; label++)
        weights[label] /= fmax(all_ns[label], 1);
    return code_profile_excess(code, contrast, weights);
}

static struct blame blame_within(const struct diagnosis *diagnosis, place_id region,
                                 enum contrast contrast)
{
    const struct code_profile *code = &diagnosis->run->findings->code;
    struct node_excess *nodes = excess_within(diagnosis, region, contrast);
    struct blame blame =
        nodes[0].excess_ns > 0 ? blame_find(&code->tree, nodes) : (struct blame){0};
    free(nodes);
    return blame;
}

static double idle_ns(const struct team_time *time)
{
    return time->available_ns - time->useful_ns;
}

void propose_serial_section(struct diagnosis *diagnosis)
{
    const struct teams *teams = diagnosis->run->teams;
    const double *values = diagnosis->run->values;
    struct finding *finding =
        teams && teams->regions.count ? propose(diagnosis, NULL, idle_ns(&teams->serial)) : NULL;
    if (!finding)
        return;
    struct keyed_time worst = time_by_key_largest(&teams->serial_work);
    TEXT_PRINT(finding->location, "%s",
               stretch_text(diagnosis->context->trace, worst.a, worst.b).text);
    struct place_text function =
        blame_function(diagnosis, finding, blame_within(diagnosis, 0, PLAIN_TIME));
    finding->exhibit.subject = (struct finding_subject){SUBJECT_BURST, .place = worst.b};
    finding->exhibit.own_s = teams->serial.available_ns / 1e9 / values[METRIC_THREADS];
    const char *serial = EXHIBIT_TIME(finding, 1e9 * finding->exhibit.own_s,
                                      "Time outside parallel regions and MPI, per rank");
    EXHIBIT_TIME(finding, (double)worst.time_ns / values[METRIC_RANKS],
                 "Of that, in the largest stretch, on an average rank");
    finding_say(finding,
                "One thread works outside parallel regions while the others idle, for %s per rank, "
                "above all %s%s%s%s. Spread that work over the threads.",
                serial, *function.text ? "in " : "", function.text, *function.text ? ", " : "",
                stretch_brief(diagnosis->context->trace, worst.a, worst.b).text);
}

/* Calls `visit` for the two regions in which threads idle longest. */
static void visit_worst_regions(struct diagnosis *diagnosis,
                                void (*visit)(struct diagnosis *, const struct parallel_region *))
{
    const struct teams *teams = diagnosis->run->teams;
    const struct parallel_region *worst[2] = {NULL, NULL};
    for (size_t i = 0; teams && i < COUNT_OF(worst); i++) {
        FOR_EACH (const struct parallel_region, region, &teams->regions)
            if ((!i || region != worst[0]) &&
                (!worst[i] || idle_ns(&region->time) > idle_ns(&worst[i]->time)))
                worst[i] = region;
        if (worst[i])
            visit(diagnosis, worst[i]);
    }
}

/* The thread that creates such tasks has the least useful time, which is then no imbalance. */
static bool has_fine_tasks(const struct parallel_region *region)
{
    return region->time.useful_ns / region->tasks < FINE_TASK_NS;
}

static void check_tasks(struct diagnosis *diagnosis, const struct parallel_region *region)
{
    const struct team_time *time = &region->time;
    double task_ns = time->useful_ns / region->tasks;
    struct finding *finding =
        has_fine_tasks(region) ? propose(diagnosis, region, idle_ns(time)) : NULL;
    if (!finding)
        return;
    const char *tasks = EXHIBIT_NUMBER(finding, region->tasks, 0, "Tasks"),
               *length = EXHIBIT_TIME(finding, task_ns, "Their average length");
    finding_say(finding,
                "The region at %s runs %s tasks of %s each, and its threads are busy for only "
                "%s of the time. Make the tasks larger.",
                region->name, tasks, length,
                EXHIBIT_SHARE(finding, time->useful_ns / time->available_ns, 0,
                              "Share of the threads' time in tasks or other work"));
}

void propose_fine_tasks(struct diagnosis *diagnosis)
{
    visit_worst_regions(diagnosis, check_tasks);
}

static void check_overhead(struct diagnosis *diagnosis, const struct parallel_region *region)
{
    const struct team_time *time = &region->time;
    double overhead_ns = idle_ns(time) - time->uneven_ns;
    struct finding *finding =
        has_fine_tasks(region) ? NULL : propose(diagnosis, region, overhead_ns);
    if (!finding)
        return;
    const char *visits = EXHIBIT_NUMBER(finding, region->visits, 0, "Visits");
    EXHIBIT_SHARE(finding, time->useful_ns / (time->available_ns - time->uneven_ns), 1,
                  "Scheduling efficiency: work, over the time that imbalance leaves");
    finding_say(finding,
                "In the region at %s even the busiest thread spends %s of the time in the runtime "
                "or in waits, over %s visit%s. Use fewer locks and barriers, or larger regions.",
                region->name,
                EXHIBIT_SHARE(finding, overhead_ns / time->available_ns, 0,
                              "Share in which even the busiest thread does not work"),
                visits, plural((size_t)region->visits));
}

void propose_thread_overhead(struct diagnosis *diagnosis)
{
    visit_worst_regions(diagnosis, check_overhead);
}

static void check_balance(struct diagnosis *diagnosis, const struct parallel_region *region)
{
    const struct team_time *time = &region->time;
    struct finding *finding =
        has_fine_tasks(region) ? NULL : propose(diagnosis, region, time->uneven_ns);
    if (!finding)
        return;
    finding_say(finding,
                "In the region at %s the average thread has only %s of the work of the busiest.",
                region->name,
                EXHIBIT_SHARE(finding, time->useful_ns / (time->useful_ns + time->uneven_ns), 0,
                              "Work of the average thread, over that of the busiest"));
    EXHIBIT_SHARE(finding, 1 - time->uneven_ns / time->available_ns, 1,
                  "Load balance: the same loss, against all the region's time");
    const struct code_profile *code = &diagnosis->run->findings->code;
    struct blame blame = blame_within(diagnosis, region->place, WITHIN_TEAM);
    /* A function that is all of the loop says no more than the loop does. */
    struct node_excess *times = excess_within(diagnosis, region->place, PLAIN_TIME);
    bool is_all = times[blame.named].excess_ns > 0.85 * times[0].excess_ns;
    free(times);
    if (blame.named && !code->is_guessed && !is_all &&
        strcmp(code_name(&code->tree, blame.named), finding->function) != 0)
        finding_say(finding, " The difference lies in %s.",
                    blame_function(diagnosis, finding, blame).text);
    finding_say(finding, " Share the work more evenly; for a loop, try a dynamic schedule.");
}

void propose_uneven_loop(struct diagnosis *diagnosis)
{
    visit_worst_regions(diagnosis, check_balance);
}
