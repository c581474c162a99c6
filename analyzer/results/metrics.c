#include "analyzer/results/metrics.h"

#include "analyzer/metrics/sensors.h"
#include "analyzer/metrics/teams.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

const struct metric_definition metric_table[METRIC_COUNT] = {
    [METRIC_RANKS] = {"ranks", "Ranks", UNIT_COUNT},
    [METRIC_THREADS] = {"threads", "Threads", UNIT_COUNT},
    [METRIC_NODES] = {"nodes", "Nodes", UNIT_COUNT},
    [METRIC_WINDOW_START] = {"window_start_s", "Window start", UNIT_SECONDS},
    [METRIC_RUNTIME] = {"runtime_s", "Runtime", UNIT_SECONDS},
    [METRIC_IDEAL_RUNTIME] = {"ideal_runtime_s", "Runtime on an ideal network", UNIT_SECONDS},
    [METRIC_REPLAYED] = {"replayed_s", "Replayed part", UNIT_SECONDS},
    [METRIC_USEFUL_AVG] = {"useful_avg_s", "Useful time, average", UNIT_SECONDS},
    [METRIC_USEFUL_MAX] = {"useful_max_s", "Useful time, most", UNIT_SECONDS},
    [METRIC_USEFUL_TOTAL] = {"useful_total_s", "Useful time, all ranks", UNIT_SECONDS},
    [METRIC_IO] = {"io_s", "File I/O, all ranks", UNIT_SECONDS},
    [METRIC_FLUSH] = {"flush_s", "Recorder flushes, all ranks", UNIT_SECONDS},
    [METRIC_POLL_GAPS] = {"poll_gaps_s", "Gaps between polls, all ranks", UNIT_SECONDS},
    [METRIC_UNCOUNTED] = {"uncounted_s", "Useful time without counters", UNIT_SECONDS},
    [METRIC_INSTRUCTIONS] = {"instructions", "Instructions", UNIT_COUNT},
    [METRIC_CYCLES] = {"cycles", "Cycles", UNIT_COUNT},
    [METRIC_IPC] = {"ipc", "IPC", UNIT_RATIO},
    [METRIC_FREQUENCY] = {"frequency_ghz", "Frequency (GHz)", UNIT_RATIO},
    [METRIC_SPEEDUP] = {"speedup", "Speedup", UNIT_RATIO},
    [METRIC_GLOBAL] = {"global_efficiency", "Global efficiency", UNIT_EFFICIENCY},
    [METRIC_PARALLEL] = {"parallel_efficiency", "Parallel efficiency", UNIT_EFFICIENCY},
    [METRIC_MPI_PARALLEL] = {"mpi_parallel_efficiency", "MPI parallel efficiency", UNIT_EFFICIENCY},
    [METRIC_LOAD_BALANCE] = {"load_balance", "Load balance", UNIT_EFFICIENCY},
    [METRIC_ACROSS_NODES] = {"load_balance_across_nodes", "Across nodes", UNIT_EFFICIENCY},
    [METRIC_WITHIN_NODES] = {"load_balance_within_nodes", "Within nodes", UNIT_EFFICIENCY},
    [METRIC_COMMUNICATION] = {"communication_efficiency", "Communication efficiency",
                              UNIT_EFFICIENCY},
    [METRIC_SERIALIZATION] = {"serialization_efficiency", "Serialization efficiency",
                              UNIT_EFFICIENCY},
    [METRIC_TRANSFER] = {"transfer_efficiency", "Transfer efficiency", UNIT_EFFICIENCY},
    [METRIC_OMP_PARALLEL] = {"omp_parallel_efficiency", "OpenMP parallel efficiency",
                             UNIT_EFFICIENCY},
    [METRIC_OMP_SERIALIZATION] = {"omp_serialization_efficiency", "OpenMP serialization efficiency",
                                  UNIT_EFFICIENCY},
    [METRIC_OMP_LOAD_BALANCE] = {"omp_load_balance", "OpenMP load balance", UNIT_EFFICIENCY},
    [METRIC_OMP_SCHEDULING] = {"omp_scheduling_efficiency", "OpenMP scheduling efficiency",
                               UNIT_EFFICIENCY},
    [METRIC_DEVICE_PARALLEL] = {"device_parallel_efficiency", "Device parallel efficiency",
                                UNIT_EFFICIENCY},
    [METRIC_DEVICE_LOAD_BALANCE] = {"device_load_balance", "Device load balance", UNIT_EFFICIENCY},
    [METRIC_DEVICE_COMMUNICATION] = {"device_communication_efficiency",
                                     "Device communication efficiency", UNIT_EFFICIENCY},
    [METRIC_DEVICE_ORCHESTRATION] = {"device_orchestration_efficiency",
                                     "Device orchestration efficiency", UNIT_EFFICIENCY},
    [METRIC_COMPUTATION] = {"computation_scalability", "Computation scalability", UNIT_EFFICIENCY},
    [METRIC_INSTRUCTION_SCALABILITY] = {"instruction_scalability", "Instruction scalability",
                                        UNIT_EFFICIENCY},
    [METRIC_IPC_SCALABILITY] = {"ipc_scalability", "IPC scalability", UNIT_EFFICIENCY},
    [METRIC_FREQUENCY_SCALABILITY] = {"frequency_scalability", "Frequency scalability",
                                      UNIT_EFFICIENCY},
    [METRIC_MESSAGES] = {"messages", "Messages", UNIT_COUNT},
    [METRIC_UNMATCHED] = {"unmatched_messages", "Unmatched messages", UNIT_COUNT},
    [METRIC_ITERATIONS] = {"iterations", "Iterations", UNIT_COUNT},
    [METRIC_PERIOD] = {"period_s", "Period", UNIT_SECONDS},
    [METRIC_DEVICES] = {"devices", "Devices", UNIT_COUNT},
    [METRIC_FLOP] = {"flop", "FLOP", UNIT_AMOUNT},
    [METRIC_MEMORY_TRAFFIC] = {"memory_bytes", "Memory traffic", UNIT_BYTES},
    [METRIC_VECTORIZATION] = {"vectorization_ratio", "Vectorization ratio", UNIT_SHARE},
    [METRIC_RETIRING] = {"retiring", "Slots: retiring", UNIT_SHARE},
    [METRIC_FRONT_END] = {"front_end_bound", "Slots: front end", UNIT_SHARE},
    [METRIC_BAD_SPECULATION] = {"bad_speculation", "Slots: bad speculation", UNIT_SHARE},
    [METRIC_BACK_END] = {"back_end_bound", "Slots: back end", UNIT_SHARE},
    [METRIC_FLOP_RATE] = {"flop_per_s", "FLOP/s", UNIT_AMOUNT},
    [METRIC_INTENSITY] = {"operational_intensity", "FLOP per byte", UNIT_AMOUNT},
    [METRIC_ENERGY] = {"energy_j", "Energy", UNIT_JOULES},
    [METRIC_PACKAGE_ENERGY] = {"package_energy_j", "Energy of processors", UNIT_JOULES},
    [METRIC_DRAM_ENERGY] = {"dram_energy_j", "Energy of memory", UNIT_JOULES},
    [METRIC_POWER] = {"power_w", "Average power", UNIT_WATTS},
    [METRIC_FLOP_PER_WATT] = {"flop_per_s_per_w", "FLOP/s per watt", UNIT_AMOUNT},
    [METRIC_RESIDENT] = {"resident_bytes", "Memory of a rank, most", UNIT_BYTES},
    [METRIC_WORKING_SET] = {"working_set_bytes", "Working set of a rank", UNIT_BYTES},
};

bool run_init(struct run *run, const char *trace)
{
    *run = (struct run){.trace = strdup(trace), .complete = true};
    for (size_t i = 0; i < METRIC_COUNT; i++) {
        run->values[i] = NAN;
        run->reasons[i] = NO_ID;
    }
    return run->trace != NULL;
}

void run_free(struct run *run)
{
    free(run->trace);
    names_free(&run->reason_texts);
    names_free(&run->warnings);
    names_free(&run->notes);
    names_free(&run->counter_names);
    ARRAY_FREE(&run->counter_totals);
    ARRAY_FREE(&run->iterations);
    if (run->teams)
        teams_free(run->teams);
    if (run->sensors)
        ARRAY_FREE(&run->sensors->mappings);
    free(run->teams);
    free(run->sensors);
}

void series_free(struct series *series)
{
    for (size_t i = 0; i < series->count; i++)
        run_free(&series->items[i]);
    names_free(&series->titles);
    ARRAY_FREE(series);
}

void run_withhold(struct run *run, enum metric metric, const char *reason)
{
    run->values[metric] = NAN;
    run->reasons[metric] = reason ? names_add(&run->reason_texts, reason) : NO_ID;
}

const char *run_reason(const struct run *run, enum metric metric)
{
    return run->reasons[metric] == NO_ID ? NULL
                                         : names_text(&run->reason_texts, run->reasons[metric]);
}

void lines_add(struct names *lines, const char *format, ...)
{
    struct error line;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line.text, sizeof line.text, format, arguments);
    va_end(arguments);
    names_add(lines, line.text);
}
