#include "analyzer/findings/candidates.h"
#include "common/quantity.h"
#include "common/text.h"

/* Tasks that are shorter on average are to blame for a region's overhead. */
#define FINE_TASK_NS 50e3

/* NULL if the loss is not notable. */
static struct finding *propose(struct trials *trials, const char *kind, place_id region,
                               double lost_ns, double available_ns)
{
    if (lost_ns / trials->patient->run->values[METRIC_THREADS] < trials_notable_ns(trials))
        return NULL;
    struct trial *trial = trials_add(trials, kind, CURE_TEAM, false);
    trial->remedy.region = region;
    trial->remedy.factor = 1 - lost_ns / available_ns;
    return &trial->finding;
}

static void propose_serial(struct trials *trials, const struct teams *teams)
{
    const double *values = trials->patient->run->values;
    struct finding *finding =
        propose(trials, "serial_section", 0, teams->serial.available_ns - teams->serial.useful_ns,
                teams->serial.available_ns);
    if (!finding)
        return;
    struct keyed_time worst = time_by_key_largest(&teams->serial_work);
    TEXT_PRINT(finding->location, "%s",
               stretch_text(trials->patient->trace, worst.a, worst.b).text);
    TEXT_PRINT(finding->message,
               "One thread works outside parallel regions while the others idle, for %s per rank, "
               "above all %s. Spread it over the threads.",
               quantity_time(teams->serial.available_ns / 1e9 / values[METRIC_THREADS]).text,
               finding->location);
}

static void propose_region(struct trials *trials, const struct parallel_region *region)
{
    const struct team_time *time = &region->time;
    double overhead_ns = time->available_ns - time->useful_ns - time->uneven_ns,
           task_ns = time->useful_ns / region->tasks;
    /* The thread that makes fine tasks has the least useful time, which is no imbalance. */
    bool fine = task_ns < FINE_TASK_NS;
    struct finding *finding =
        propose(trials, fine ? "fine_tasks" : "thread_overhead", region->place,
                overhead_ns + (fine ? time->uneven_ns : 0), time->available_ns);
    if (finding && fine)
        TEXT_PRINT(finding->message,
                   "The region at %s runs %.0f tasks of %s each, and its threads are busy for only "
                   "%.0f%% of the time. Make the tasks larger.",
                   region->name, region->tasks, quantity_time(task_ns / 1e9).text,
                   100 * time->useful_ns / time->available_ns);
    else if (finding)
        TEXT_PRINT(
            finding->message,
            "In the region at %s even the busiest thread spends %.0f%% of the time in the runtime "
            "or in waits, over %.0f visits. Use fewer locks and barriers, or larger regions.",
            region->name, 100 * overhead_ns / time->available_ns, region->visits);
    if (finding)
        TEXT_PRINT(finding->location, "%s", region->name);
    if (fine || !(finding = propose(trials, "uneven_loop", region->place, time->uneven_ns,
                                    time->available_ns)))
        return;
    TEXT_PRINT(finding->location, "%s", region->name);
    TEXT_PRINT(finding->message,
               "In the region at %s the average thread has only %.0f%% of the work of the busiest. "
               "Try another schedule, such as dynamic.",
               region->name, 100 * time->useful_ns / (time->useful_ns + time->uneven_ns));
}

static double idle_ns(const struct parallel_region *region)
{
    return region->time.available_ns - region->time.useful_ns;
}

void propose_threads(struct trials *trials)
{
    const struct teams *teams = trials->patient->run->teams;
    const struct parallel_region *worst[2] = {NULL, NULL};
    if (!teams || !teams->regions.count)
        return;
    propose_serial(trials, teams);
    for (size_t i = 0; i < COUNT_OF(worst); i++) {
        for (const struct parallel_region *region = teams->regions.items;
             region < ARRAY_END(&teams->regions); region++)
            if ((!i || region != worst[0]) && (!worst[i] || idle_ns(region) > idle_ns(worst[i])))
                worst[i] = region;
        if (worst[i])
            propose_region(trials, worst[i]);
    }
}
