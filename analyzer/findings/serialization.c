/* The findings about the waiting that would remain if each rank had the same work in all: an
 * imbalance that moves between ranks, or a chain of dependencies. */
#include "analyzer/findings/culprits.h"
#include "analyzer/findings/devices.h"
#include "common/quantity.h"
#include "common/text.h"

/* Averages over the main threads that run a phase. */
struct scatter {
    double scatter_ns, time_ns, bursts;
};

static struct scatter scatter_of(const struct diagnosis *diagnosis, size_t label)
{
    struct scatter sum = {0};
    double ranks = 0;
    for (size_t rank = 0; rank < diagnosis->context->trace->ranks.count; rank++) {
        const struct thread_share *share = phases_share(diagnosis->run->phases, rank, label);
        sum.scatter_ns += thread_share_scatter_ns(share);
        sum.time_ns += (double)share->time_ns;
        sum.bursts += (double)share->bursts;
        ranks += share->bursts > 0;
    }
    return (struct scatter){sum.scatter_ns / ranks, sum.time_ns / ranks, sum.bursts / ranks};
}

static void blame_unsteady_ranks(const struct diagnosis *diagnosis, struct finding *finding)
{
    size_t ranks = diagnosis->context->trace->ranks.count;
    double *scatters_ns = allocate(ranks, sizeof *scatters_ns);
    for (size_t rank = 0; rank < ranks; rank++)
        scatters_ns[rank] =
            thread_share_scatter_ns(phases_share(diagnosis->run->phases, rank, finding->label));
    blame_ranks_with_most(diagnosis, finding, scatters_ns, 1);
    exhibit_ranks(diagnosis, finding, "Variation of its bursts, summed", UNIT_SECONDS, scatters_ns,
                  1);
    free(scatters_ns);
}

/* The function in which the long bursts of those phases differ from their short ones. */
static struct blame blame_scatter(const struct diagnosis *diagnosis, uint32_t labels)
{
    const struct code_profile *code = &diagnosis->run->findings->code;
    double weights[MAX_PHASES + 1] = {0};
    for (uint32_t label = 1; label <= MAX_PHASES; label++) {
        double all = code_profile_sum(code, OVER_TIME, label, 0);
        weights[label] =
            labels >> label & 1 && all > 0 ? scatter_of(diagnosis, label).scatter_ns / all : 0;
    }
    struct node_excess *nodes = code_profile_excess(code, OVER_TIME, weights);
    struct blame blame = blame_find(&code->tree, nodes);
    free(nodes);
    return blame;
}

static const struct candidate *waiting_candidate(const struct diagnosis *diagnosis)
{
    const struct candidate *candidate = diagnosis->candidates.items;
    while (!candidate->shows_waits)
        candidate++;
    return candidate;
}

/* What steadying its phases saves, once the work is even. */
static double steadying_saves_s(const struct diagnosis *diagnosis, const struct candidate *moving)
{
    return seconds_of(waiting_candidate(diagnosis)->prediction.runtime_ns -
                      moving->prediction.runtime_ns);
}

static const char *on_top_text(const struct diagnosis *diagnosis)
{
    FOR_EACH (const struct finding, finding, diagnosis->run->findings)
        if (finding->kind->ground == ON_WORK)
            return " The saving comes on top of evening out the work.";
    return "";
}

/* For a fault that the machine's jitter could give as well. True if it saves too little to be
 * listed. */
static bool is_lost_in_jitter(const struct diagnosis *diagnosis, double saving_s)
{
    double saving_ns = 1e9 * saving_s;
    bool is_lost = saving_ns < 2 * notable_ns(diagnosis);
    diagnosis->run->findings->has_jitter |= is_lost && saving_ns >= notable_ns(diagnosis);
    return is_lost;
}

static bool describe_moving(const struct diagnosis *diagnosis, struct candidate *candidate)
{
    struct finding *finding = &candidate->finding;
    struct blame blame = blame_scatter(diagnosis, candidate->scenario.steadied);
    struct place_text function = blame.named ? blame_function(diagnosis, finding, blame)
                                             : blame_phase(diagnosis, finding, finding->label);
    finding->saving_s = fmin(steadying_saves_s(diagnosis, candidate), candidate->most_saving_s);
    struct scatter scatter = scatter_of(diagnosis, finding->label);
    double mean_ns = scatter.time_ns / scatter.bursts,
           variation = scatter.scatter_ns / scatter.time_ns;
    /* Equal work scatters that much on many machines. */
    bool may_be_jitter = variation < 0.2 && 1e9 * finding->saving_s < 4 * notable_ns(diagnosis);
    if (may_be_jitter && is_lost_in_jitter(diagnosis, finding->saving_s))
        return false;
    blame_unsteady_ranks(diagnosis, finding);
    finding->exhibit.subject =
        (struct finding_subject){SUBJECT_PHASE, finding->label, .repeats = 6};
    const char *mean =
                   EXHIBIT_TIME(finding, mean_ns, "Time between two MPI calls there, on average"),
               *deviation = EXHIBIT_TIME(finding, variation * mean_ns, "Its standard deviation");
    EXHIBIT_NUMBER(finding, scatter.bursts, 0, "Such bursts on an average rank");
    finding_say(finding,
                "The slowest rank changes between iterations, and the others wait for it%s%s. The "
                "time between two MPI calls there is %s on average, give or take %s. %sEven out "
                "each iteration, or synchronise less often.%s",
                *function.text ? ", as the work varies in " : "", function.text, mean, deviation,
                may_be_jitter ? "So little may also come from the machine. " : "",
                on_top_text(diagnosis));
    return true;
}

/* The phase that runs right after the place, if it takes at least that long there; or 0. */
static uint32_t phase_after(const struct phases *phases, place_id place, double least_ns)
{
    double times_ns[MAX_PHASES + 1] = {0};
    uint32_t label = 0;
    FOR_EACH (const struct cell, cell, &phases->cells)
        times_ns[cell->label] += cell->before == place ? (double)cell->time_ns : 0;
    for (uint32_t other = 1; other <= phases->count; other++)
        label = times_ns[other] > (label ? times_ns[label] : least_ns) ? other : label;
    return label;
}

/* The largest phase that ends at the place and that only some ranks run, while the others wait
 * there; or 0. */
static uint32_t phase_waited_for(const struct replay_context *context, place_id place,
                                 double least_ns)
{
    const struct phases *phases = context->run->phases;
    for (uint32_t label = 1; label <= phases->count; label++)
        if (!context->traits.pools[label] && phases->items[label - 1].after == place &&
            1e9 * phases->items[label - 1].time_s >= least_ns)
            return label;
    return 0;
}

/* Of the phase in the function, unless that has most of the run, as a time loop does. */
static double time_within(const struct diagnosis *diagnosis, uint32_t label, const char *function)
{
    const struct code_profile *code = &diagnosis->run->findings->code;
    double time_ns = 0, in_run_ns = 0;
    FOR_EACH (const struct code_use, use, &code->uses) {
        if (code->is_guessed || !use->node ||
            strcmp(code_name(&code->tree, use->node), function) != 0)
            continue;
        time_ns += use->label == label ? use->sums[PLAIN_TIME] : 0;
        in_run_ns += use->sums[PLAIN_TIME];
    }
    return in_run_ns < 0.8 * 1e9 * diagnosis->run->phases->useful_s ? time_ns : 0;
}

/* Whether a phase of that function ends in a send. */
static bool precedes_a_send(const struct diagnosis *diagnosis, const char *function)
{
    const struct names *routines = &diagnosis->context->trace->routine_names;
    FOR_EACH (const struct phase, phase, diagnosis->run->phases)
        if (strcmp(phase->name, function) == 0 &&
            text_ends(names_text(routines, place_routine(phase->after)), "send"))
            return true;
    return false;
}

/* A place where ranks wait, and the work that they are kept from there. */
struct chain_start {
    struct keyed_time wait;
    uint32_t label;
    enum { ANY_WAIT, BEFORE_WORK, WORK_IS_PASSED_ON, WAITER_HAS_WORK } evidence;
};

static struct chain_start start_at(const struct diagnosis *diagnosis, struct keyed_time wait,
                                   double least_ns)
{
    if (wait.b)
        return (struct chain_start){wait, phase_waited_for(diagnosis->context, wait.a, least_ns)};
    struct chain_start start = {wait, phase_after(diagnosis->run->phases, wait.a, least_ns)};
    struct finding waiter = {0};
    if (!start.label)
        return start;
    blame_calls(diagnosis->context->trace, &(struct time_by_key){&wait, 1}, &waiter);
    start.evidence =
        time_within(diagnosis, start.label, waiter.function) >= least_ns ? WAITER_HAS_WORK
        : precedes_a_send(diagnosis, diagnosis->run->phases->items[start.label - 1].name)
            ? WORK_IS_PASSED_ON
            : BEFORE_WORK;
    return start;
}

/* The first ranks of a chain wait at its end as long as the last do at its start. So of the longest
 * waits, the one is taken that looks most like a start. */
static struct chain_start find_start(const struct diagnosis *diagnosis, double least_ns)
{
    enum { MOST_TRIED = 4 };
    struct time_by_key *waits = &diagnosis->evidence->costs[COST_WAITS];
    struct chain_start best = {0};
    time_by_key_sort(waits);
    for (size_t i = 0; i < MINIMUM(waits->count, (size_t)MOST_TRIED) &&
                       4 * waits->items[i].time_ns >= waits->items[0].time_ns;
         i++) {
        struct chain_start start = start_at(diagnosis, waits->items[i], least_ns);
        /* A collective gives way to any message, and to a collective with a phase to blame. */
        if (!i || start.evidence > best.evidence ||
            (best.wait.b && (!start.wait.b || (start.label && !best.label))))
            best = start;
    }
    return best;
}

/* The replay gives a rank with fewer visits no more of them, so it still waits where it would work.
 * If a faster core hides those visits, the table has that waiting as serialization. */
static bool evens_out_hidden_visits(const struct diagnosis *diagnosis)
{
    bool does = false;
    for (size_t label = 1; label <= MAX_PHASES; label++)
        does |= diagnosis->balanced.evened[label] > 0 && diagnosis->evidence->hidden_ns[label] > 0;
    return does;
}

static bool describe_chain(const struct diagnosis *diagnosis, struct candidate *candidate)
{
    const struct trace *trace = diagnosis->context->trace;
    struct finding *finding = &candidate->finding;
    double waiting_s =
        fmin(seconds_of(candidate->prediction.runtime_ns - candidate->prediction.without_waits_ns),
             candidate->most_saving_s);
    double evening_saves_s =
        seconds_of(diagnosis->baseline_prediction.runtime_ns - candidate->prediction.runtime_ns);
    /* What evening out has saved beyond the table's imbalance was part of its serialization. */
    waiting_s = fmin(waiting_s, candidate->most_saving_s + table_imbalance_s(diagnosis->run) -
                                    evening_saves_s);
    waiting_s -= evens_out_hidden_visits(diagnosis) ? evening_saves_s : 0;
    finding->saving_s = waiting_s;
    FOR_EACH (const struct candidate, other, &diagnosis->candidates)
        if (other->conclude == describe_moving)
            finding->saving_s -= fmax(steadying_saves_s(diagnosis, other), 0);
    if (finding->saving_s <= fmax(waiting_s / 2, 0))
        return false;
    struct chain_start start = find_start(diagnosis, 1e9 * finding->saving_s / 2);
    struct keyed_time worst = start.wait;
    /* Cores that are slow by turns leave such waits at collectives, with no code to blame. */
    if (worst.b && !start.label && is_lost_in_jitter(diagnosis, waiting_s))
        return false;
    if (describe_uneven_launches(diagnosis, finding))
        return true;
    blame_calls(trace, &(struct time_by_key){&worst, 1}, finding);
    struct place_text call = call_text(trace, worst.a, finding), function = {""};
    if (start.evidence == WAITER_HAS_WORK)
        TEXT_PRINT(function.text, "%s", finding->function);
    else if (start.label && *diagnosis->run->phases->items[start.label - 1].name)
        function = blame_phase(diagnosis, finding, start.label);
    *finding->subject = '\0';
    blame_all_ranks(diagnosis, finding);
    finding->exhibit.subject =
        (struct finding_subject){SUBJECT_CALL, .place = worst.a, .repeats = 2};
    const char *waiting = EXHIBIT_TIME(
        finding, worst.time_ns, "Waiting at that call over all ranks, once the work is even");
    EXHIBIT_NUMBER(finding, (double)worst.count, 0, "Calls that wait");
    if (*function.text)
        finding_say(finding, "The ranks run %s one after another. They wait", function.text);
    else
        finding_say(finding, "The ranks work in turn. They wait");
    finding_say(
        finding, " for %s in all at %s. %s The saving assumes that the waiting goes away.%s",
        waiting, call.text,
        worst.b ? "Let them work at the same time, or synchronise less often."
                : "That is a chain of dependencies: pass on smaller pieces, or send earlier.",
        on_top_text(diagnosis));
    return true;
}

/* The phases whose bursts scatter most, as bits, with those of one function together. */
static void propose_moving(struct diagnosis *diagnosis)
{
    enum { MOST_GROUPS = 3 };
    const struct run_traits *traits = &diagnosis->context->traits;
    double scatters_ns[MAX_PHASES + 1] = {0};
    uint32_t functions[MAX_PHASES + 1] = {0};
    const struct code_tree *tree = &diagnosis->run->findings->code.tree;
    for (uint32_t label = 1; label < traits->labels; label++) {
        scatters_ns[label] = traits->pools[label] ? scatter_of(diagnosis, label).scatter_ns : 0;
        if (scatters_ns[label] >= notable_ns(diagnosis) / 4)
            functions[label] = tree->items[blame_scatter(diagnosis, 1U << label).named].name;
    }
    for (size_t group = 0; group < MOST_GROUPS; group++) {
        uint32_t worst = 0;
        for (uint32_t label = 1; label < traits->labels; label++)
            worst = scatters_ns[label] > scatters_ns[worst] ? label : worst;
        if (scatters_ns[worst] < notable_ns(diagnosis) / 4)
            return;
        struct scenario scenario = diagnosis->balanced;
        for (uint32_t label = 1; label < traits->labels; label++) {
            if (label == worst || (functions[worst] && functions[label] == functions[worst])) {
                scenario.steadied |= 1U << label;
                scatters_ns[label] = 0;
            }
        }
        struct candidate *candidate = candidate_add(diagnosis, scenario, FROM_BASELINE);
        candidate->finding.label = worst;
        candidate->most_saving_s = table_serialization_s(diagnosis->run);
        candidate->conclude = describe_moving;
    }
}

void propose_serialization(struct diagnosis *diagnosis)
{
    /* Where light ranks got no more work, evening out leaves some waiting that the fix would not.
     */
    const struct scenario *balanced = &diagnosis->balanced;
    bool is_rough = balanced->changes & CHANGE_IMBALANCE;
    for (size_t label = 1; label <= MAX_PHASES; label++)
        is_rough |=
            balanced->evened[label] > 0 && diagnosis->context->traits.by_visits >> label & 1;
    /* A single rank waits for no other. What its table loses here is the recorder's flushes. */
    if (diagnosis->context->trace->ranks.count == 1 ||
        !(1e9 * table_serialization_s(diagnosis->run) >=
          (is_rough ? 3 : 1) * notable_ns(diagnosis)))
        return;
    struct candidate *candidate = candidate_add(diagnosis, diagnosis->balanced, FROM_BASELINE);
    candidate->most_saving_s = table_serialization_s(diagnosis->run);
    candidate->shows_waits = true;
    candidate->conclude = describe_chain;
    propose_moving(diagnosis);
}
