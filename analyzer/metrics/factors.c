#include "analyzer/metrics/factors.h"

#include "analyzer/results/node.h"

#define NO_WORK "no rank has useful time in the window"
#define NO_KERNELS "no device runs a kernel in the window"

/* A number, or NAN with the reason. Without a reason the factor does not apply to the run. */
struct value {
    double number;
    const char *reason;
};

/* Withheld with `obstacle` if that is not NULL, and with `if_zero` if it would divide by zero. */
static struct value ratio(double top, double bottom, const char *obstacle, const char *if_zero)
{
    if (obstacle || bottom == 0)
        return (struct value){NAN, obstacle ? obstacle : if_zero};
    return (struct value){top / bottom, NULL};
}

static struct value mpi_parallel_efficiency(const struct totals *totals)
{
    return (struct value){totals->work_avg_ns / totals->runtime_ns};
}

static struct value parallel_efficiency(const struct totals *totals)
{
    return totals->teams
               ? ratio(totals->useful_avg_s, totals->runtime_ns / 1e9, totals->why_no_threads, NULL)
               : mpi_parallel_efficiency(totals);
}

static struct value load_balance(const struct totals *totals)
{
    return ratio(totals->work_avg_ns, totals->work_max_ns, NULL, NO_WORK);
}

static struct value balance_across_nodes(const struct totals *totals)
{
    return ratio(totals->work_avg_ns, totals->busiest_node_ns, totals->why_no_nodes, NO_WORK);
}

static struct value balance_within_nodes(const struct totals *totals)
{
    return ratio(totals->busiest_node_ns, totals->work_max_ns, totals->why_no_nodes, NO_WORK);
}

static struct value communication_efficiency(const struct totals *totals)
{
    return (struct value){totals->work_max_ns / totals->runtime_ns};
}

static struct value serialization_efficiency(const struct totals *totals)
{
    return ratio(totals->replay.work_max_ns / 1e9, totals->replay.ideal_ns / 1e9,
                 totals->replay.why_not, NO_WORK);
}

static struct value io_ratio(const struct totals *totals, double top_ns, double bottom_ns)
{
    return totals->replay.why_not || isnan(totals->replay.without_io_ns)
               ? (struct value){NAN}
               : ratio(top_ns, bottom_ns, NULL, NO_WORK);
}

static struct value dependency_efficiency(const struct totals *totals)
{
    return io_ratio(totals, totals->replay.work_max_ns, totals->replay.without_io_ns);
}

static struct value file_io_efficiency(const struct totals *totals)
{
    return io_ratio(totals, totals->replay.without_io_ns, totals->replay.ideal_ns);
}

static struct value transfer_efficiency(const struct totals *totals)
{
    return ratio(totals->replay.ideal_ns, totals->replay.runtime_ns, totals->replay.why_not, NULL);
}

/* The OpenMP factors take the threads' time down to their useful time in three steps: from all that
 * the main threads spend outside MPI, to what is left without idling in serial code, to what is
 * left without uneven work in parallel regions. */
static double outside_mpi_ns(const struct totals *totals)
{
    return totals->teams ? 1e9 * totals->work_total_s : NAN;
}

static double without_serial_ns(const struct totals *totals)
{
    const struct teams *teams = totals->teams;
    return teams ? outside_mpi_ns(totals) - (teams->serial.available_ns - teams->serial.useful_ns)
                 : NAN;
}

static double without_uneven_ns(const struct totals *totals)
{
    return totals->teams ? without_serial_ns(totals) - totals->teams->parallel.uneven_ns : NAN;
}

static struct value thread_ratio(const struct totals *totals, double top_ns, double bottom_ns)
{
    return ratio(top_ns, bottom_ns, totals->why_no_threads,
                 "no rank has time outside MPI in the window");
}

static struct value omp_parallel_efficiency(const struct totals *totals)
{
    return thread_ratio(totals, totals->useful_total_ns, outside_mpi_ns(totals));
}

static struct value omp_serialization_efficiency(const struct totals *totals)
{
    return thread_ratio(totals, without_serial_ns(totals), outside_mpi_ns(totals));
}

static struct value omp_load_balance(const struct totals *totals)
{
    return thread_ratio(totals, without_uneven_ns(totals), without_serial_ns(totals));
}

static struct value omp_scheduling_efficiency(const struct totals *totals)
{
    return thread_ratio(totals, totals->useful_total_ns, without_uneven_ns(totals));
}

static struct value device_ratio(const struct totals *totals, double top_ns, double bottom_ns)
{
    return totals->devices.count > 0 ? ratio(top_ns, bottom_ns, NULL, NO_KERNELS)
                                     : (struct value){NAN};
}

static struct value device_parallel_efficiency(const struct totals *totals)
{
    return device_ratio(totals, totals->devices.kernels_avg_ns, totals->runtime_ns);
}

static struct value device_load_balance(const struct totals *totals)
{
    return device_ratio(totals, totals->devices.kernels_avg_ns, totals->devices.kernels_max_ns);
}

static struct value device_communication_efficiency(const struct totals *totals)
{
    return device_ratio(totals, totals->devices.kernels_max_ns, totals->devices.busy_max_ns);
}

static struct value device_orchestration_efficiency(const struct totals *totals)
{
    return device_ratio(totals, totals->devices.busy_max_ns, totals->runtime_ns);
}

static struct value offload_efficiency(const struct totals *totals)
{
    if (totals->devices.count == 0)
        return (struct value){NAN};
    return ratio(totals->useful_total_ns - totals->devices.calls_ns, totals->useful_total_ns,
                 isnan(totals->devices.calls_ns) ? "the trace has no calls of the devices' runtime"
                                                 : NULL,
                 NO_WORK);
}

static struct value host_parallel_efficiency(const struct totals *totals)
{
    struct value offload = offload_efficiency(totals);
    return (struct value){offload.number * parallel_efficiency(totals).number, offload.reason};
}

void factors_compute(const struct totals *totals, struct run *run)
{
    static struct value (*const functions[METRIC_COUNT])(const struct totals *) = {
#define METRIC(name, function, ...) [METRIC_##name] = (function),
#include "analyzer/results/metrics.def"
    };
    FOR_EACH_METRIC (metric) {
        if (!functions[metric])
            continue;
        struct value value = functions[metric](totals);
        run->values[metric] = value.number;
        if (value.reason)
            run_withhold(run, metric, value.reason);
    }
}
