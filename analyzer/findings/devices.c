/* The findings about devices: the host keeps them idle, nothing overlaps their copies, or some have
 * more work than others. */
#include "analyzer/findings/culprits.h"
#include "analyzer/findings/empty_queue.h"
#include "analyzer/phases/code.h"
#include "common/text.h"
#include "formats/model/site_text.h"

static double busy_ns(const struct device_time *device)
{
    return (double)MAXIMUM(device->busy.sum_ns - device->waiting_ns, device->kernels.sum_ns);
}

/* What the table loses to orchestration and to communication, but with the waiting in collectives
 * counted as idle time. */
struct losses {
    double idle_ns, copies_ns;
};

static struct losses losses_of(const struct diagnosis *diagnosis)
{
    const struct device_evidence *evidence = &diagnosis->evidence->devices;
    double most_busy_ns = 0, most_kernels_ns = 0;
    for (size_t i = 0; i < evidence->count; i++) {
        most_busy_ns = fmax(most_busy_ns, busy_ns(&evidence->devices[i]));
        most_kernels_ns = fmax(most_kernels_ns, (double)evidence->devices[i].kernels.sum_ns);
    }
    return evidence->count
               ? (struct losses){1e9 * diagnosis->run->values[METRIC_RUNTIME] - most_busy_ns,
                                 most_busy_ns - most_kernels_ns}
               : (struct losses){0};
}

/* For a fix that the replay cannot follow. */
static bool take_bound(const struct diagnosis *diagnosis, struct candidate *candidate)
{
    const char *gap = diagnosis->run->device_replay_gap;
    candidate->finding.saving_s = candidate->most_saving_s;
    finding_say(&candidate->finding, " It is the most that can be saved, and is not replayed%s%s.",
                gap ? ": " : "", gap ? gap : "");
    return true;
}

static double ranks_with_devices(const struct trace *trace)
{
    double count = 0;
    FOR_EACH (const struct stored_work, work, &trace->devices.ranks)
        count += work->count > 0;
    return fmax(count, 1);
}

static double largest(const double *values, size_t count)
{
    double most = 0;
    for (size_t i = 0; i < count; i++)
        most = fmax(most, values[i]);
    return most;
}

static const char *the_devices(const struct diagnosis *diagnosis)
{
    return diagnosis->evidence->devices.count > 1 ? "The devices have" : "The device has";
}

/* A kernel's name without the lists of parameters, which templates and lambdas put in it. */
static struct place_text kernel_text(const struct trace *trace, uint64_t kernel)
{
    struct place_text text = {""};
    size_t length = 0;
    for (const char *at = names_text(&trace->routine_names, kernel); *at && length < 200;) {
        size_t span = 1;
        for (int depth = *at == '('; depth > 0 && at[span]; span++)
            depth += (at[span] == '(') - (at[span] == ')');
        bool is_list = span > 1 && memchr(at, ',', span);
        text_print(text.text + length, sizeof text.text - length, "%.*s", is_list ? 5 : (int)span,
                   is_list ? "(...)" : at);
        length += strlen(text.text + length);
        at += span;
    }
    return text;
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

/* For each node, whether an idle stretch begins or ends within it. The caller frees it. */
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

/* Of a driver, only its own time counts. */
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

static void describe_idle(struct diagnosis *diagnosis, struct finding *finding, uint32_t node,
                          const struct idle_fix *fix)
{
    const struct trace *trace = diagnosis->context->trace;
    const double *of_ranks = diagnosis->evidence->devices.idle_ns;
    const struct idle_stretch *worst = &fix->worst;
    bool is_in_call = worst->call != 0;
    struct place_text function = blame_function(diagnosis, finding, (struct blame){node, node});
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
                fix->once_ns > fix->idle_ns / 2
                    ? "That happens once, as start-up does, and weighs less in a longer run."
                : is_in_call ? "Make that call less often, or while kernels run; allocate and "
                               "compile once."
                             : "Launch the next kernels before that work, move it to the device, "
                               "or make it faster.");
}

void propose_idle_device(struct diagnosis *diagnosis)
{
    const struct trace *trace = diagnosis->context->trace;
    struct device_evidence *evidence = &diagnosis->evidence->devices;
    struct code_tree *tree = &diagnosis->run->findings->code.tree;
    double loss_ns = losses_of(diagnosis).idle_ns;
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

/* Adds a candidate whose timeline shows the host's longest waiting for the devices. */
static struct candidate *propose(struct diagnosis *diagnosis, enum scenario_change change)
{
    struct keyed_time wait = time_by_key_largest(&diagnosis->evidence->devices.waits);
    struct candidate *candidate =
        candidate_add(diagnosis, (struct scenario){change}, FROM_BASELINE);
    if (diagnosis->run->device_replay_gap && change != CHANGE_LAUNCHES)
        candidate->conclude = take_bound;
    if (wait.count)
        candidate->finding.exhibit.subject =
            (struct finding_subject){SUBJECT_BURST, .place = wait.a};
    return candidate;
}

void propose_launch_cost(struct diagnosis *diagnosis)
{
    const struct device_evidence *evidence = &diagnosis->evidence->devices;
    const struct trace *trace = diagnosis->context->trace;
    double loss_ns = losses_of(diagnosis).idle_ns, all_ns = 0;
    if (!(fmin(loss_ns, evidence->launches * 2 * MOST_LAUNCH_COST_NS) >= notable_ns(diagnosis)))
        return;
    struct candidate *candidate = propose(diagnosis, CHANGE_LAUNCHES);
    struct finding *finding = &candidate->finding;
    struct keyed_time commonest = {0};
    candidate->most_saving_s = loss_ns / 1e9;
    for (size_t i = 0; i < evidence->count; i++)
        all_ns += busy_ns(&evidence->devices[i]);
    FOR_EACH (const struct keyed_time, kernel, &evidence->kernels)
        commonest = kernel->count > commonest.count ? *kernel : commonest;
    TEXT_PRINT(finding->function, "%s", names_text(&trace->routine_names, commonest.b));
    blame_all_ranks(diagnosis, finding);
    const char *count =
                   EXHIBIT_NUMBER(finding, evidence->launches, 0, "Kernels, copies and memsets"),
               *length = EXHIBIT_TIME(finding, all_ns / evidence->launches, "Their average length");
    EXHIBIT_TIME(finding, largest(evidence->overhead_ns, trace->ranks.count),
                 "A rank's most time in short calls of the runtime with nothing launched");
    finding_say(finding,
                "%s to wait for each of %s launches in all, of %s of work on average%s%s. Fuse "
                "kernels, put more of them in one graph, and wait for the device less often. The "
                "saving assumes a tenth of the launches and waits.",
                the_devices(diagnosis), count, length, commonest.count ? ", most often of " : "",
                kernel_text(trace, commonest.b).text);
}

/* Names the function that launches at that site, and gives words that say so. */
static struct place_text blame_launcher(const struct diagnosis *diagnosis, struct finding *finding,
                                        uint32_t site)
{
    struct code_tree *tree = &diagnosis->run->findings->code.tree;
    const struct trace *trace = diagnosis->context->trace;
    uint32_t node = code_node_of_site(tree, trace, site_beyond_wrappers(&trace->tree, site));
    struct place_text text = {""};
    TEXT_PRINT(finding->function, "%s", code_name(tree, node));
    TEXT_PRINT(finding->location, "%s", site_text(&trace->tree, site).text);
    if (node)
        TEXT_PRINT(text.text, ", launched in %.900s", code_text(tree, node).text);
    return text;
}

/* Gives each rank that uses a device the value of the one that has most. The caller frees it. */
static double *by_rank(const struct trace *trace, const double *of_devices)
{
    double *values = allocate(trace->ranks.count, sizeof *values);
    FOR_EACH (const struct device_stream, stream, &trace->devices.streams)
        values[stream->rank] = fmax(values[stream->rank], of_devices[stream->device]);
    return values;
}

void propose_exposed_copies(struct diagnosis *diagnosis)
{
    const struct device_evidence *evidence = &diagnosis->evidence->devices;
    const struct trace *trace = diagnosis->context->trace;
    double loss_ns = losses_of(diagnosis).copies_ns;
    struct keyed_time worst = time_by_key_largest(&evidence->copies);
    if (!(loss_ns >= notable_ns(diagnosis)) || !worst.count)
        return;
    struct candidate *candidate = propose(diagnosis, CHANGE_COPIES);
    struct finding *finding = &candidate->finding;
    candidate->most_saving_s = loss_ns / 1e9;
    double *exposed_ns = allocate(evidence->count, sizeof *exposed_ns), all_ns = 0;
    for (size_t i = 0; i < evidence->count; i++)
        all_ns += exposed_ns[i] =
            busy_ns(&evidence->devices[i]) - (double)evidence->devices[i].kernels.sum_ns;
    double *of_ranks = by_rank(trace, exposed_ns);
    blame_ranks_with_most(diagnosis, finding, of_ranks, 1);
    exhibit_ranks(diagnosis, finding, "Exposed copies", UNIT_SECONDS, of_ranks, 1);
    free(of_ranks);
    free(exposed_ns);
    struct place_text launcher = blame_launcher(diagnosis, finding, (uint32_t)worst.b);
    uint64_t bytes = map_get(&evidence->copied_bytes, worst.a, worst.b);
    finding_say(finding, "Data moves with no kernel beside it for %s%s. The largest part is '%s'%s",
                EXHIBIT_TIME(finding, all_ns / (double)evidence->count,
                             "Time in which a device only moves data, on average"),
                evidence->count > 1 ? " per device" : "", kernel_text(trace, worst.a).text,
                launcher.text);
    finding_say(finding, ": %s times",
                EXHIBIT_NUMBER(finding, (double)worst.count, 0, "How often the largest part runs"));
    if (bytes)
        finding_say(finding, ", of %s on average",
                    EXHIBIT_SIZE(finding, (double)bytes / (double)worst.count, "Its average size"));
    finding_say(finding, ". %s The saving assumes that all of it is avoided or hidden.",
                trace->routines.items[worst.a].moves_data
                    ? "Run it on a stream of its own while kernels compute, or send less."
                : strcmp(names_text(&trace->routine_names, worst.a), WORK_UNNAMED_MEMSET) == 0
                    ? "Let the next kernel set those values, or clear less."
                    : "Keep the data on the device, or copy it from pinned memory on a stream of "
                      "its own while kernels run.");
}

/* The kernel in which that device exceeds the average one most. */
static uint32_t most_uneven_kernel(const struct trace *trace,
                                   const struct device_evidence *evidence, size_t device)
{
    double *excesses_ns = allocate(trace->routines.count, sizeof *excesses_ns);
    uint32_t worst = 0;
    FOR_EACH (const struct keyed_time, kernel, &evidence->kernels)
        excesses_ns[kernel->b] +=
            (double)kernel->time_ns * ((kernel->a == device) - 1 / (double)evidence->count);
    for (uint32_t name = 1; name < trace->routines.count; name++)
        worst = excesses_ns[name] > excesses_ns[worst] ? name : worst;
    free(excesses_ns);
    return worst;
}

void propose_uneven_devices(struct diagnosis *diagnosis)
{
    const struct device_evidence *evidence = &diagnosis->evidence->devices;
    const struct trace *trace = diagnosis->context->trace;
    if (!(evidence->balance.saving_ns >= notable_ns(diagnosis)))
        return;
    const struct device_time *devices = evidence->devices;
    double *kernels_ns = allocate(evidence->count, sizeof *kernels_ns), all_ns = 0;
    size_t busiest = 0;
    for (size_t i = 0; i < evidence->count; i++) {
        all_ns += kernels_ns[i] = (double)devices[i].kernels.sum_ns;
        busiest = kernels_ns[i] > kernels_ns[busiest] ? i : busiest;
    }
    struct candidate *candidate = propose(diagnosis, CHANGE_DEVICES);
    struct finding *finding = &candidate->finding;
    if (candidate->conclude)
        candidate->most_saving_s = evidence->balance.saving_ns / 1e9;
    double *of_ranks = by_rank(trace, kernels_ns), average_ns = all_ns / (double)evidence->count;
    blame_ranks_above(diagnosis, finding, of_ranks, 1, (average_ns + kernels_ns[busiest]) / 2);
    exhibit_ranks(diagnosis, finding, "Time in kernels", UNIT_SECONDS, of_ranks, 1);
    uint32_t kernel = most_uneven_kernel(trace, evidence, busiest);
    struct place_text launcher =
        blame_launcher(diagnosis, finding, (uint32_t)map_get(&evidence->launch_sites, kernel, 0));
    TEXT_PRINT(finding->function, "%s", names_text(&trace->routine_names, kernel));
    const char *most = EXHIBIT_TIME(finding, kernels_ns[busiest], "Kernels on the busiest device"),
               *average = EXHIBIT_TIME(finding, average_ns, "Kernels on the average device");
    finding_say(finding,
                "Device %.100s of rank %d computes for %s, and the average device for %s. The "
                "difference lies above all in the kernel %s%s. %s",
                trace_text(trace, devices[busiest].name), devices[busiest].rank, most, average,
                kernel_text(trace, kernel).text, launcher.text,
                evidence->balance.are_unlike
                    ? "The devices are of different models: give each work in "
                      "proportion to its speed, as `poptrace simulate --balance` "
                      "lists it."
                    : "Share the work more evenly among the devices.");
    free(of_ranks);
    free(kernels_ns);
}
