/* Gives a finding about uneven work its ranks, its function and its message. */
#include "analyzer/findings/imbalance.h"
#include "common/quantity.h"
#include "common/text.h"

/* The phase among the pools in which the rank exceeds the average most; 0 if there is none. */
static uint32_t main_phase(const struct diagnosis *diagnosis, uint32_t pools, size_t rank)
{
    const struct phases *phases = diagnosis->run->phases;
    uint32_t main = 0;
    double most_ns = 0;
    for (uint32_t label = 1; label <= phases->count; label++) {
        size_t pool = diagnosis->context->traits.pools[label];
        double excess_ns =
            pool ? work_in(diagnosis->evidence, rank, pool)->work_ns -
                       diagnosis->evidence->average_ns[pool]
                 : (double)phases_share(phases, rank, label)->time_ns -
                       1e9 * phases->items[label - 1].time_s / (double)phases->threads;
        if (pools >> pool & 1 && excess_ns > most_ns) {
            most_ns = excess_ns;
            main = label;
        }
    }
    return main;
}

/* Counters tell more work from slower work. False if it is the second. */
static bool say_counters(const struct diagnosis *diagnosis, const struct imbalance *imbalance,
                         struct finding *finding)
{
    const struct phases *phases = diagnosis->run->phases;
    const struct thread_share *busiest = phases_share(phases, imbalance->busiest, finding->label),
                              *idlest = phases_share(phases, imbalance->idlest, finding->label);
    double times = (double)busiest->time_ns / (double)idlest->time_ns,
           instructions = busiest->instructions / idlest->instructions;
    if (!finding->label || !(idlest->instructions > 0) || instructions - 1 > (times - 1) / 3)
        return true;
    finding_say(finding,
                " Rank %zu has hardly more instructions there than rank %zu, but runs them more "
                "slowly. Look at how it uses memory, and at what shares its core or its cache.",
                imbalance->busiest, imbalance->idlest);
    return false;
}

/* The outermost function beside the blamed one that has most of the remaining excess. */
static uint32_t runner_up(const struct code_tree *tree, const struct node_excess *nodes,
                          struct blame blame)
{
    struct node_excess *rest = allocate(tree->count, sizeof *rest);
    memcpy(rest, nodes, tree->count * sizeof *rest);
    blame_remove(tree, rest, blame.named);
    struct blame next = blame_find(tree, rest);
    bool counts = next.named && !code_is_within(tree, blame.named, next.named) &&
                  code_is_within(tree, next.named, blame.covered) &&
                  rest[next.named].excess_ns > 0.1 * nodes[blame.covered].excess_ns &&
                  rest[next.named].excess_ns > 2 * sqrt(rest[next.named].variance);
    free(rest);
    return counts ? next.named : 0;
}

/* What the function has of the busiest rank's excess in the pools; NAN if that is not known. */
static double measured_share(const struct diagnosis *diagnosis, const struct imbalance *imbalance,
                             uint32_t pools, uint32_t node)
{
    /* The bit beyond those of the pools stands for all of them. */
    uint32_t all = 1U << diagnosis->evidence->labels;
    struct own_part part = own_part_of(diagnosis, pools & all ? all - 1 : pools, node);
    double share = part.over_average_ns
                       ? part.over_average_ns[imbalance->busiest] / imbalance->excess_ns
                       : NAN;
    free(part.over_average_ns);
    return share;
}

static void say_share(const struct diagnosis *diagnosis, const struct node_excess *nodes,
                      struct blame blame, double measured, struct finding *finding)
{
    const struct code_tree *tree = &diagnosis->run->findings->code.tree;
    const struct node_excess *named = &nodes[blame.named];
    bool has_earlier =
        share_explained(diagnosis, diagnosis->context->traits.pools[finding->label]) > 0;
    uint32_t other = blame.named && !has_earlier ? runner_up(tree, nodes, blame) : 0;
    /* The samples' estimate stands in if the measured share is unknown, or would round to 0%. */
    double share = measured >= 0.025 ? measured : named->excess_ns / nodes[0].excess_ns;
    if (!blame.named || share > 0.9 || (!other && !has_earlier && blame.covered == 0))
        return;
    finding_say(finding, " About %.0f%% of that difference lies in %s", 5 * round(20 * share),
                finding->function);
    if (share == measured)
        EXHIBIT_SHARE(finding, round(20 * share) / 20, 0, "Share of that difference in %.120s",
                      finding->function);
    if (other)
        finding_say(finding, ". %s is uneven as well, and the saving counts it too",
                    code_name(tree, other));
    finding_say(finding, ".");
}

/* Those that are heavy in the pools, unless it is not the function that makes them so. Frees the
 * part. */
static void blame_heavy_ranks(const struct diagnosis *diagnosis, const struct imbalance *imbalance,
                              struct own_part part, struct finding *finding)
{
    double *heavy = part.over_average_ns, bar_ns = imbalance->average_ns + imbalance->excess_ns / 2;
    if (!heavy) {
        blame_ranks_above(diagnosis, finding, imbalance->work_ns, 1, bar_ns);
        return;
    }
    for (size_t rank = 0; rank < diagnosis->context->trace->ranks.count; rank++)
        heavy[rank] = rank == imbalance->busiest || (imbalance->work_ns[rank] > bar_ns &&
                                                     heavy[rank] > imbalance->excess_ns / 10);
    blame_ranks_above(diagnosis, finding, heavy, 1, 0);
    free(heavy);
}

/* Without counters, a slow core looks like more work. One whose other hardware thread is busy takes
 * up to twice as long. */
static void advise(const struct diagnosis *diagnosis, const struct imbalance *imbalance,
                   uint32_t pools, struct finding *finding)
{
    const double *work_ns = imbalance->work_ns;
    double slow_ns =
        slow_core_ns(&diagnosis->paces, diagnosis->evidence, imbalance->busiest, pools);
    bool is_counted = !isnan(diagnosis->run->values[METRIC_IPC]),
         may_be_speed = !is_counted && !diagnosis->paces.are_known &&
                        work_ns[imbalance->busiest] < 2 * work_ns[imbalance->idlest] &&
                        !(diagnosis->context->traits.by_visits >> finding->label & 1);
    finding_say(finding, " Divide that work evenly among the ranks%s.",
                may_be_speed ? "; if it is even already, the cores differ in speed" : "");
    if (!is_counted && slow_ns > imbalance->excess_ns / 5 && slow_ns > imbalance->average_ns / 50)
        finding_say(finding,
                    " The core of rank %zu was %.0f%% slower than the average meanwhile, which may "
                    "be %s of the difference.",
                    imbalance->busiest, 100 * slow_ns / imbalance->average_ns,
                    slow_ns > 0.7 * imbalance->excess_ns ? "all" : "a part");
}

static void say_times(const struct diagnosis *diagnosis, const struct imbalance *imbalance,
                      bool is_all, struct finding *finding)
{
    const char *what = is_all ? "All computation" : "That stretch of the code";
    const char *most = EXHIBIT_TIME(finding, imbalance->work_ns[imbalance->busiest],
                                    "%s, on rank %zu (the most)", what, imbalance->busiest),
               *average = EXHIBIT_TIME(finding, imbalance->average_ns, "On average"),
               *least = EXHIBIT_TIME(finding, imbalance->work_ns[imbalance->idlest],
                                     "On rank %zu (the least)", imbalance->idlest);
    finding_say(finding, "%s takes %s on rank %zu, against %s on average and %s on rank %zu.", what,
                most, imbalance->busiest, average, least, imbalance->idlest);
    exhibit_ranks(diagnosis, finding,
                  is_all ? "All computation" : "Time in that stretch of the code", UNIT_SECONDS,
                  imbalance->work_ns, 1);
    finding->exhibit.subject = (struct finding_subject){SUBJECT_PHASE, finding->label};
}

static void say_visits(const struct phases *phases, const struct imbalance *imbalance,
                       struct finding *finding)
{
    const char *most = EXHIBIT_NUMBER(
                   finding,
                   (double)phases_share(phases, imbalance->busiest, finding->label)->bursts, 0,
                   "Bursts of its largest phase, on rank %zu", imbalance->busiest),
               *least = EXHIBIT_NUMBER(
                   finding, (double)phases_share(phases, imbalance->idlest, finding->label)->bursts,
                   0, "Those on rank %zu", imbalance->idlest);
    finding_say(finding, " Rank %zu runs it more often: %s times against %s.", imbalance->busiest,
                most, least);
}

void describe_imbalance(const struct diagnosis *diagnosis, uint32_t pools, uint32_t changed_pools,
                        const struct node_excess *nodes, struct blame blame,
                        struct finding *finding)
{
    struct imbalance imbalance = imbalance_of(diagnosis, pools);
    blame_heavy_ranks(diagnosis, &imbalance, own_part_of(diagnosis, changed_pools, blame.isolated),
                      finding);
    finding->label = main_phase(diagnosis, changed_pools, imbalance.busiest);
    struct place_text function = blame.named ? blame_function(diagnosis, finding, blame)
                                             : blame_phase(diagnosis, finding, finding->label);
    bool is_one = finding->rank_count == 1;
    finding_say(finding, "The others wait for %s, which %s more work%s%s. ",
                ranks_text(diagnosis, finding).text, is_one ? "has" : "have",
                *function.text ? " in " : "", function.text);
    say_times(diagnosis, &imbalance, pools >> diagnosis->evidence->labels, finding);
    if (diagnosis->context->traits.by_visits >> finding->label & 1)
        say_visits(diagnosis->run->phases, &imbalance, finding);
    say_share(diagnosis, nodes, blame, measured_share(diagnosis, &imbalance, pools, blame.named),
              finding);
    if (say_counters(diagnosis, &imbalance, finding))
        advise(diagnosis, &imbalance, pools, finding);
    free(imbalance.work_ns);
}
