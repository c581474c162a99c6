/* The findings about the work of devices: it comes in many small launches, nothing overlaps its
 * copies, or the devices of a rank get theirs in turn. */
#include "analyzer/findings/devices.h"

#include "analyzer/findings/culprits.h"
#include "analyzer/phases/code.h"
#include "common/text.h"
#include "formats/model/site_text.h"

static double busy_ns(const struct device_time *device)
{
    return (double)MAXIMUM(device->busy.sum_ns - device->waiting_ns, device->kernels.sum_ns);
}

struct device_losses device_losses_of(const struct diagnosis *diagnosis)
{
    const struct device_evidence *evidence = &diagnosis->evidence->devices;
    double most_busy_ns = 0, most_kernels_ns = 0;
    for (size_t i = 0; i < evidence->count; i++) {
        most_busy_ns = fmax(most_busy_ns, busy_ns(&evidence->devices[i]));
        most_kernels_ns = fmax(most_kernels_ns, (double)evidence->devices[i].kernels.sum_ns);
    }
    return evidence->count
               ? (struct device_losses){1e9 * diagnosis->run->values[METRIC_RUNTIME] - most_busy_ns,
                                        most_busy_ns - most_kernels_ns}
               : (struct device_losses){0};
}

bool take_bound(const struct diagnosis *diagnosis, struct candidate *candidate)
{
    const char *gap = diagnosis->run->device_replay_gap;
    candidate->finding.saving_s = candidate->most_saving_s;
    finding_say(&candidate->finding, " It is the most that can be saved, and is not replayed%s%s.",
                gap ? ": " : "", gap ? gap : "");
    return true;
}

static double largest(const double *values, size_t count)
{
    double most = 0;
    for (size_t i = 0; i < count; i++)
        most = fmax(most, values[i]);
    return most;
}

const char *the_devices(const struct diagnosis *diagnosis)
{
    return diagnosis->evidence->devices.count > 1 ? "The devices have" : "The device has";
}

struct candidate *device_candidate(struct diagnosis *diagnosis, unsigned change)
{
    struct candidate *candidate =
        candidate_add(diagnosis, (struct scenario){change}, FROM_BASELINE);
    if (diagnosis->run->device_replay_gap && change != CHANGE_LAUNCHES)
        candidate->conclude = take_bound;
    return candidate;
}

void propose_launch_cost(struct diagnosis *diagnosis)
{
    const struct device_evidence *evidence = &diagnosis->evidence->devices;
    const struct trace *trace = diagnosis->context->trace;
    double loss_ns = device_losses_of(diagnosis).idle_ns, all_ns = 0;
    if (!(fmin(loss_ns, evidence->launches * 2 * MOST_LAUNCH_COST_NS) >= notable_ns(diagnosis)))
        return;
    struct candidate *candidate = device_candidate(diagnosis, CHANGE_LAUNCHES);
    struct finding *finding = &candidate->finding;
    struct keyed_time commonest = {0};
    candidate->most_saving_s = loss_ns / 1e9;
    for (size_t i = 0; i < evidence->count; i++)
        all_ns += busy_ns(&evidence->devices[i]);
    FOR_EACH (const struct keyed_time, kernel, &evidence->kernels)
        commonest = kernel->count > commonest.count ? *kernel : commonest;
    TEXT_PRINT(finding->function, "%s", names_text(&trace->routine_names, commonest.b));
    blame_all_ranks(diagnosis, finding);
    finding->exhibit.subject = (struct finding_subject){SUBJECT_WORK, (uint32_t)commonest.b};
    EXHIBIT_TIME(finding, loss_ns, "Time in which even the busiest device rests");
    const char *count =
                   EXHIBIT_NUMBER(finding, evidence->launches, 0, "Kernels, copies and memsets"),
               *length = EXHIBIT_TIME(finding, all_ns / evidence->launches, "Their average length");
    EXHIBIT_TIME(finding, largest(evidence->overhead_ns, trace->ranks.count),
                 "A rank's most time in short calls of the runtime with nothing launched");
    finding_say(finding,
                "%s to wait for each of %s launches in all, of %s of work on average%s%s. Fuse "
                "kernels or launch them together, as a CUDA graph does, and wait for the device "
                "less often. The saving assumes a tenth of the launches and waits.",
                the_devices(diagnosis), count, length,
                commonest.count ? ", most often of the kernel " : "",
                routine_brief(trace, commonest.b).text);
}

struct place_text blame_launcher(const struct diagnosis *diagnosis, struct finding *finding,
                                 uint32_t site)
{
    struct code_tree *tree = &diagnosis->run->findings->code.tree;
    const struct trace *trace = diagnosis->context->trace;
    site = site_beyond_wrappers(&trace->tree, site);
    uint32_t node = code_node_of_site(tree, trace, site);
    struct place_text text = {""};
    TEXT_PRINT(finding->function, "%s", code_name(tree, node));
    TEXT_PRINT(finding->location, "%s", site_text(&trace->tree, site).text);
    if (node)
        TEXT_PRINT(text.text, ", launched in %.900s", finding->location);
    return text;
}

double *device_values_by_rank(const struct trace *trace, const double *of_devices)
{
    double *values = allocate(trace->ranks.count, sizeof *values);
    FOR_EACH (const struct device_stream, stream, &trace->devices.streams)
        values[stream->rank] = fmax(values[stream->rank], of_devices[stream->device]);
    return values;
}

static bool explain_small_saving(const struct diagnosis *diagnosis UNUSED,
                                 struct candidate *candidate)
{
    if (candidate->finding.saving_s < 0.8 * candidate->finding.exhibit.own_s)
        finding_say(&candidate->finding, " It is less than that time, as the device would then "
                                         "wait for its host or for other ranks.");
    return true;
}

void propose_exposed_copies(struct diagnosis *diagnosis)
{
    const struct device_evidence *evidence = &diagnosis->evidence->devices;
    const struct trace *trace = diagnosis->context->trace;
    double loss_ns = device_losses_of(diagnosis).copies_ns;
    struct keyed_time worst = time_by_key_largest(&evidence->copies);
    if (!(loss_ns >= notable_ns(diagnosis)) || !worst.count)
        return;
    struct candidate *candidate = device_candidate(diagnosis, CHANGE_COPIES);
    struct finding *finding = &candidate->finding;
    candidate->most_saving_s = loss_ns / 1e9;
    candidate->conclude = candidate->conclude ? candidate->conclude : explain_small_saving;
    double *exposed_ns = allocate(evidence->count, sizeof *exposed_ns), all_ns = 0;
    for (size_t i = 0; i < evidence->count; i++)
        all_ns += exposed_ns[i] =
            busy_ns(&evidence->devices[i]) - (double)evidence->devices[i].kernels.sum_ns;
    finding->exhibit.own_s = all_ns / 1e9 / (double)evidence->count;
    double *of_ranks = device_values_by_rank(trace, exposed_ns);
    blame_ranks_with_most(diagnosis, finding, of_ranks, 1);
    exhibit_ranks(diagnosis, finding, "Exposed copies", UNIT_SECONDS, of_ranks, 1);
    free(of_ranks);
    free(exposed_ns);
    struct place_text launcher = blame_launcher(diagnosis, finding, (uint32_t)worst.b);
    finding->exhibit.subject = (struct finding_subject){SUBJECT_WORK, (uint32_t)worst.a, worst.b};
    uint64_t bytes = map_get(&evidence->copied_bytes, worst.a, worst.b);
    finding_say(finding, "Data moves with no kernel beside it for %s%s. The largest part is '%s'%s",
                EXHIBIT_TIME(finding, 1e9 * finding->exhibit.own_s,
                             "Time in which a device only moves data, on average"),
                evidence->count > 1 ? " per device" : "", routine_brief(trace, worst.a).text,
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

/* The replay keeps the order of a rank's launches and waits, and so cannot follow this fix. */
void propose_devices_in_turn(struct diagnosis *diagnosis)
{
    const struct device_evidence *evidence = &diagnosis->evidence->devices;
    const struct trace *trace = diagnosis->context->trace;
    if (evidence->count < 2)
        return;
    double *any_ns = allocate(trace->ranks.count, sizeof *any_ns), most_ns = 0;
    for (size_t rank = 0; rank < trace->ranks.count; rank++)
        any_ns[rank] = (double)evidence->any_busy[rank].sum_ns;
    for (size_t i = 0; i < evidence->count; i++)
        most_ns = fmax(most_ns, (double)evidence->devices[i].busy.sum_ns);
    double longest_ns = largest(any_ns, trace->ranks.count);
    if (longest_ns - most_ns >= notable_ns(diagnosis)) {
        struct candidate *candidate = device_candidate(diagnosis, 0);
        struct finding *finding = &candidate->finding;
        candidate->most_saving_s = (longest_ns - most_ns) / 1e9;
        candidate->conclude = take_bound;
        blame_ranks_above(diagnosis, finding, any_ns, 1, (longest_ns + most_ns) / 2);
        exhibit_ranks(diagnosis, finding, "Time in which one of its devices works", UNIT_SECONDS,
                      any_ns, 1);
        const char *any = EXHIBIT_TIME(finding, longest_ns,
                                       "The most time in which some device of a rank works"),
                   *most = EXHIBIT_TIME(finding, most_ns, "The work of the busiest device");
        finding_say(
            finding,
            "The devices of %s work in turn: some device works for %s, but none for more than %s.",
            ranks_text(diagnosis, finding).text, any, most);
        struct keyed_time wait = time_by_key_largest(&evidence->waits);
        blame_launcher(diagnosis, finding, place_site(wait.b));
        finding->exhibit.subject = (struct finding_subject){
            wait.count ? SUBJECT_BURST : SUBJECT_NONE, .place = wait.a, .repeats = 2};
        if (wait.count)
            finding_say(finding, " The host waits longest in %s%s%s.",
                        names_text(&trace->routine_names, place_routine(wait.b)),
                        *finding->function ? ", called from " : "",
                        *finding->function ? finding->location : "");
        finding_say(finding,
                    " If their work is independent, launch it on all before waiting for any.");
    }
    free(any_ns);
}
