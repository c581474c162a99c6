/* The findings about the host's functions that run while a rank has launched nothing. */
#include "analyzer/findings/culprits.h"
#include "analyzer/findings/devices.h"
#include "analyzer/phases/code.h"
#include "common/text.h"
#include "formats/model/site_text.h"

static double ranks_with_devices(const struct trace *trace)
{
    double count = 0;
    FOR_EACH (const struct stored_work, work, &trace->devices.ranks)
        count += work->count > 0;
    return fmax(count, 1);
}

/* The idle time that no fix has taken yet, by function. The caller frees it. */
static struct node_excess *idle_by_node(const struct diagnosis *diagnosis, const bool *is_taken)
{
    const struct device_evidence *evidence = &diagnosis->evidence->devices;
    const struct code_tree *tree = &diagnosis->run->findings->code.tree;
    struct node_excess *nodes = allocate(tree->count, sizeof *nodes);
    for (size_t i = 0; i < evidence->uses.count; i++)
        nodes[evidence->uses.items[i].node].excess_ns +=
            is_taken[i] ? 0 : evidence->uses.items[i].idle_ns;
    for (size_t node = tree->count; node-- > 1;)
        nodes[tree->items[node].parent].excess_ns += nodes[node].excess_ns;
    return nodes;
}

/* Goes down to the function that holds the idle time. It passes over those that also launch or
 * wait, such as the time loop, and stops where no callee stands for its caller. */
static uint32_t idle_culprit(const struct code_tree *tree, const struct node_excess *nodes,
                             const bool *drives_device)
{
    for (uint32_t node = 0;;) {
        uint32_t most = 0;
        double own_ns = nodes[node].excess_ns;
        for (uint32_t child = node + 1; child < tree->count; child++) {
            if (tree->items[child].parent != node)
                continue;
            own_ns -= nodes[child].excess_ns;
            most = !most || nodes[child].excess_ns > nodes[most].excess_ns ? child : most;
        }
        if (!most || nodes[most].excess_ns <= own_ns ||
            (!drives_device[node] && (nodes[most].excess_ns < 0.85 * nodes[node].excess_ns ||
                                      !tree->items[most].has_symbol)))
            return node;
        node = most;
    }
}

/* For each node, whether it drives the device: an idle stretch begins or ends within it. The caller
 * frees it. */
static bool *find_drivers(const struct trace *trace, const struct device_evidence *evidence,
                          struct code_tree *tree)
{
    id_array nodes = {0};
    FOR_EACH (const struct idle_stretch, stretch, &evidence->stretches) {
        ARRAY_PUSH(&nodes, code_node_of_site(tree, trace, place_site(stretch->before)));
        ARRAY_PUSH(&nodes, code_node_of_site(tree, trace, place_site(stretch->after)));
    }
    bool *drives = allocate(tree->count, sizeof *drives);
    drives[0] = true;
    FOR_EACH (const uint32_t, last, &nodes)
        for (uint32_t node = *last; !drives[node]; node = tree->items[node].parent)
            drives[node] = true;
    ARRAY_FREE(&nodes);
    return drives;
}

struct idle_fix {
    double idle_ns, once_ns;   /* the second: in stretches that do not recur */
    struct idle_stretch worst; /* with the part of it that the fix removes */
};

/* Of a function that drives the device, such as the time loop, only its own time counts. */
static bool lies_in(const struct code_tree *tree, const struct idle_use *use, uint32_t node,
                    bool drives_device)
{
    return drives_device ? use->node == node : code_is_within(tree, use->node, node);
}

/* 0 for the application's own code. */
static uint32_t call_of(const struct device_evidence *evidence, const struct idle_use *use)
{
    return place_routine(evidence->stretches.items[use->stretch].call);
}

/* Gives the fix the node's own code, or its calls of one function of the runtime: whichever has
 * most of the idle time. */
static struct idle_fix take_uses(const struct diagnosis *diagnosis, size_t number, uint32_t node,
                                 bool drives_device, bool *is_taken)
{
    struct device_evidence *evidence = &diagnosis->evidence->devices;
    const struct code_tree *tree = &diagnosis->run->findings->code.tree;
    struct time_by_key calls = {0};
    for (size_t i = 0; i < evidence->uses.count; i++) {
        const struct idle_use *use = &evidence->uses.items[i];
        if (!is_taken[i] && lies_in(tree, use, node, drives_device))
            time_by_key_add(&calls, call_of(evidence, use), 0, llround(use->idle_ns));
    }
    uint64_t call = time_by_key_largest(&calls).a;
    time_by_key_free(&calls);
    struct idle_fix fix = {0};
    for (size_t i = 0; i < evidence->uses.count; i++) {
        const struct idle_use *use = &evidence->uses.items[i];
        if (is_taken[i] || !lies_in(tree, use, node, drives_device) ||
            call_of(evidence, use) != call)
            continue;
        const struct idle_stretch *stretch = &evidence->stretches.items[use->stretch];
        double *share = &evidence->shares.items[use->stretch].of_fix[number];
        is_taken[i] = true;
        *share += use->idle_ns / stretch->idle_ns;
        fix.idle_ns += use->idle_ns;
        fix.once_ns += stretch->recurs ? 0 : use->idle_ns;
        if (*share * stretch->idle_ns > fix.worst.idle_ns) {
            fix.worst = *stretch;
            fix.worst.idle_ns *= *share;
        }
    }
    return fix;
}

static const char *advice_for(const struct trace *trace, const struct idle_fix *fix)
{
    if (fix->once_ns > fix->idle_ns / 2)
        return "That happens once, as start-up does, and weighs less in a longer run.";
    if (!fix->worst.call)
        return "Launch the next kernels before that work, move it to the device, or make it "
               "faster.";
    return trace->routines.items[place_routine(fix->worst.call)].device_call == DEVICE_CALL_OTHER
               ? "Make that call less often, or while kernels run; allocate and compile once."
               : "Make that call less often, or while kernels run.";
}

static void describe_idle(struct diagnosis *diagnosis, struct finding *finding, uint32_t node,
                          const struct idle_fix *fix)
{
    const struct trace *trace = diagnosis->context->trace;
    const double *of_ranks = diagnosis->evidence->devices.idle_ns;
    const struct idle_stretch *worst = &fix->worst;
    bool is_in_call = worst->call != 0;
    struct place_text function = blame_function(diagnosis, finding, (struct blame){node, node});
    if (is_in_call && place_site(worst->call))
        TEXT_PRINT(
            function.text, "%s",
            site_text(&trace->tree, site_beyond_wrappers(&trace->tree, place_site(worst->call)))
                .text);
    blame_ranks_with_most(diagnosis, finding, of_ranks, 1);
    TEXT_PRINT(finding->location, "%s", stretch_text(trace, worst->before, worst->after).text);
    finding->exhibit.subject = (struct finding_subject){SUBJECT_BURST, .place = worst->after};
    finding->exhibit.own_s = fix->idle_ns / 1e9 / ranks_with_devices(trace);
    exhibit_ranks(diagnosis, finding, "Host time with nothing launched", UNIT_SECONDS, of_ranks, 1);
    finding_say(finding, "%s nothing to do for %s%s, while the host ", the_devices(diagnosis),
                EXHIBIT_TIME(finding, 1e9 * finding->exhibit.own_s,
                             "Time there with nothing launched, per rank"),
                trace->ranks.count > 1 ? " per rank" : "");
    EXHIBIT_SHARE(finding, diagnosis->run->values[METRIC_DEVICE_ORCHESTRATION], 1,
                  "Share of the runtime in which the busiest device works");
    if (is_in_call)
        finding_say(finding, "is in %s%s%s.",
                    names_text(&trace->routine_names, place_routine(worst->call)),
                    *function.text ? ", called from " : "", function.text);
    else if (*function.text && !place_site(worst->before) && !place_site(worst->after))
        finding_say(finding, "runs %s.", function.text);
    else
        finding_say(finding, "%s%s, above all %s.", *function.text ? "runs " : "computes",
                    function.text, stretch_brief(trace, worst->before, worst->after).text);
    finding_say(finding, " %s The saving assumes that the device no longer waits for it.",
                advice_for(trace, fix));
}

void propose_idle_device(struct diagnosis *diagnosis)
{
    const struct trace *trace = diagnosis->context->trace;
    struct device_evidence *evidence = &diagnosis->evidence->devices;
    struct code_tree *tree = &diagnosis->run->findings->code.tree;
    double loss_ns = device_losses_of(diagnosis).idle_ns;
    if (!(loss_ns >= notable_ns(diagnosis)))
        return;
    FOR_EACH (const struct idle_stretch, stretch, &evidence->stretches)
        ARRAY_PUSH(&evidence->shares, (struct idle_shares){stretch->before, stretch->after});
    bool *drives = find_drivers(trace, evidence, tree),
         *is_taken = allocate(evidence->uses.count, sizeof *is_taken);
    for (uint32_t number = 0; number < MOST_IDLE_FIXES; number++) {
        struct node_excess *nodes = idle_by_node(diagnosis, is_taken);
        uint32_t node = idle_culprit(tree, nodes, drives);
        free(nodes);
        struct idle_fix fix = take_uses(diagnosis, number, node, drives[node], is_taken);
        if (fix.idle_ns < notable_ns(diagnosis))
            continue;
        struct candidate *candidate =
            candidate_add(diagnosis, (struct scenario){.idle_fix = number + 1}, FROM_BASELINE);
        candidate->most_saving_s = loss_ns / 1e9;
        if (evidence->has_other_launchers) {
            candidate->most_saving_s = fmin(loss_ns, fix.idle_ns / ranks_with_devices(trace)) / 1e9;
            candidate->conclude = take_bound;
        }
        describe_idle(diagnosis, &candidate->finding, node, &fix);
    }
    free(drives);
    free(is_taken);
}
