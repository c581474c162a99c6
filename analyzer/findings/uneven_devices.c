/* The findings about devices that compute for unequal times: in all, or from launch to launch. */
#include "analyzer/findings/culprits.h"
#include "analyzer/findings/devices.h"
#include "common/text.h"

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
    struct candidate *candidate = device_candidate(diagnosis, CHANGE_DEVICES);
    struct finding *finding = &candidate->finding;
    if (candidate->conclude)
        candidate->most_saving_s = evidence->balance.saving_ns / 1e9;
    double *of_ranks = device_values_by_rank(trace, kernels_ns),
           average_ns = all_ns / (double)evidence->count;
    blame_ranks_above(diagnosis, finding, of_ranks, 1, (average_ns + kernels_ns[busiest]) / 2);
    exhibit_ranks(diagnosis, finding, "Time in kernels", UNIT_SECONDS, of_ranks, 1);
    uint32_t kernel = most_uneven_kernel(trace, evidence, busiest);
    finding->exhibit.subject = (struct finding_subject){SUBJECT_WORK, kernel};
    struct place_text launcher =
        blame_launcher(diagnosis, finding, (uint32_t)map_get(&evidence->launch_sites, kernel, 0));
    TEXT_PRINT(finding->function, "%s", names_text(&trace->routine_names, kernel));
    const char *most = EXHIBIT_TIME(finding, kernels_ns[busiest], "Kernels on the busiest device"),
               *average = EXHIBIT_TIME(finding, average_ns, "Kernels on the average device");
    finding_say(finding,
                "Device %.100s of rank %d computes for %s, and the average device for %s. The "
                "difference lies above all in the kernel %s%s. %s",
                trace_text(trace, devices[busiest].name), devices[busiest].rank, most, average,
                routine_brief(trace, kernel).text, launcher.text,
                evidence->balance.are_unlike
                    ? "The devices are of different models: give each work in "
                      "proportion to its speed, as `poptrace simulate --balance` "
                      "lists it."
                    : "Share the work more evenly among the devices.");
    free(of_ranks);
    free(kernels_ns);
}

/* For each kernel, by how much its launches on the slowest device, whichever that is each time,
 * exceed those on the average one. The caller frees it. */
static double *launch_excesses_ns(const struct trace *trace, const struct device_evidence *evidence)
{
    double *times_ns = allocate(trace->routines.count, sizeof *times_ns),
           *devices = allocate(trace->routines.count, sizeof *devices);
    FOR_EACH (const struct keyed_time, kernel, &evidence->kernels) {
        times_ns[kernel->b] += (double)kernel->time_ns;
        devices[kernel->b]++;
    }
    for (size_t name = 0; name < trace->routines.count; name++) {
        const struct launch_lengths *lengths = &evidence->lengths[name];
        times_ns[name] *=
            lengths->all_ns > 0 ? lengths->longest_ns / lengths->all_ns - 1 / devices[name] : 0;
    }
    free(devices);
    return times_ns;
}

bool describe_uneven_launches(const struct diagnosis *diagnosis, struct finding *finding)
{
    const struct device_evidence *evidence = &diagnosis->evidence->devices;
    const struct trace *trace = diagnosis->context->trace;
    if (evidence->count < 2)
        return false;
    double *excesses_ns = launch_excesses_ns(trace, evidence), all_ns = 0;
    uint32_t kernel = 0;
    for (uint32_t name = 1; name < trace->routines.count; name++) {
        all_ns += excesses_ns[name];
        kernel = excesses_ns[name] > excesses_ns[kernel] ? name : kernel;
    }
    double own_ns = excesses_ns[kernel];
    free(excesses_ns);
    /* What is uneven in the totals too has a finding of its own. */
    if (all_ns - evidence->balance.saving_ns < 1e9 * finding->saving_s / 2)
        return false;
    struct place_text launcher =
        blame_launcher(diagnosis, finding, (uint32_t)map_get(&evidence->launch_sites, kernel, 0));
    TEXT_PRINT(finding->function, "%s", names_text(&trace->routine_names, kernel));
    blame_all_ranks(diagnosis, finding);
    finding->exhibit.subject = (struct finding_subject){SUBJECT_WORK, kernel, .repeats = 3};
    const char *all = EXHIBIT_TIME(finding, all_ns,
                                   "The slowest device of each launch, over the average one"),
               *own = EXHIBIT_TIME(finding, own_ns, "Of that, in the most uneven kernel");
    finding_say(finding,
                "The slowest device changes from one launch to another, and the others wait for "
                "it. In all it takes %s longer "
                "than the average one, and %s of that lies in the kernel %s%s. Even out each "
                "launch among the devices, or "
                "synchronise less often. The saving assumes that the waiting goes away.",
                all, own, routine_brief(trace, kernel).text, launcher.text);
    return true;
}
