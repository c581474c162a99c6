#include "analyzer/figures.h"

#include "analyzer/sensors.h"
#include "analyzer/teams.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

const struct figure_name figure_names[FIGURE_COUNT] = {
    [FIGURE_RANKS] = {"ranks", "Ranks", UNIT_COUNT},
    [FIGURE_THREADS] = {"threads", "Threads", UNIT_COUNT},
    [FIGURE_NODES] = {"nodes", "Nodes", UNIT_COUNT},
    [FIGURE_WINDOW_START] = {"window_start_s", "Window start", UNIT_SECONDS},
    [FIGURE_RUNTIME] = {"runtime_s", "Runtime", UNIT_SECONDS},
    [FIGURE_IDEAL_RUNTIME] = {"ideal_runtime_s", "Runtime on an ideal network", UNIT_SECONDS},
    [FIGURE_REPLAYED] = {"replayed_s", "Replayed part", UNIT_SECONDS},
    [FIGURE_USEFUL_AVG] = {"useful_avg_s", "Useful time, average", UNIT_SECONDS},
    [FIGURE_USEFUL_MAX] = {"useful_max_s", "Useful time, most", UNIT_SECONDS},
    [FIGURE_USEFUL_TOTAL] = {"useful_total_s", "Useful time, all ranks", UNIT_SECONDS},
    [FIGURE_IO] = {"io_s", "File I/O, all ranks", UNIT_SECONDS},
    [FIGURE_FLUSH] = {"flush_s", "Recorder flushes, all ranks", UNIT_SECONDS},
    [FIGURE_POLL_GAPS] = {"poll_gaps_s", "Gaps between polls, all ranks", UNIT_SECONDS},
    [FIGURE_UNCOUNTED] = {"uncounted_s", "Useful time without counters", UNIT_SECONDS},
    [FIGURE_INSTRUCTIONS] = {"instructions", "Instructions", UNIT_COUNT},
    [FIGURE_CYCLES] = {"cycles", "Cycles", UNIT_COUNT},
    [FIGURE_IPC] = {"ipc", "IPC", UNIT_RATIO},
    [FIGURE_FREQUENCY] = {"frequency_ghz", "Frequency (GHz)", UNIT_RATIO},
    [FIGURE_SPEEDUP] = {"speedup", "Speedup", UNIT_RATIO},
    [FIGURE_GLOBAL] = {"global_efficiency", "Global efficiency", UNIT_EFFICIENCY},
    [FIGURE_PARALLEL] = {"parallel_efficiency", "Parallel efficiency", UNIT_EFFICIENCY},
    [FIGURE_MPI_PARALLEL] = {"mpi_parallel_efficiency", "MPI parallel efficiency", UNIT_EFFICIENCY},
    [FIGURE_LOAD_BALANCE] = {"load_balance", "Load balance", UNIT_EFFICIENCY},
    [FIGURE_ACROSS_NODES] = {"load_balance_across_nodes", "Across nodes", UNIT_EFFICIENCY},
    [FIGURE_WITHIN_NODES] = {"load_balance_within_nodes", "Within nodes", UNIT_EFFICIENCY},
    [FIGURE_COMMUNICATION] = {"communication_efficiency", "Communication efficiency",
                              UNIT_EFFICIENCY},
    [FIGURE_SERIALIZATION] = {"serialization_efficiency", "Serialization efficiency",
                              UNIT_EFFICIENCY},
    [FIGURE_TRANSFER] = {"transfer_efficiency", "Transfer efficiency", UNIT_EFFICIENCY},
    [FIGURE_OMP_PARALLEL] = {"omp_parallel_efficiency", "OpenMP parallel efficiency",
                             UNIT_EFFICIENCY},
    [FIGURE_OMP_SERIALIZATION] = {"omp_serialization_efficiency", "OpenMP serialization efficiency",
                                  UNIT_EFFICIENCY},
    [FIGURE_OMP_LOAD_BALANCE] = {"omp_load_balance", "OpenMP load balance", UNIT_EFFICIENCY},
    [FIGURE_OMP_SCHEDULING] = {"omp_scheduling_efficiency", "OpenMP scheduling efficiency",
                               UNIT_EFFICIENCY},
    [FIGURE_DEVICE_PARALLEL] = {"device_parallel_efficiency", "Device parallel efficiency",
                                UNIT_EFFICIENCY},
    [FIGURE_DEVICE_LOAD_BALANCE] = {"device_load_balance", "Device load balance", UNIT_EFFICIENCY},
    [FIGURE_DEVICE_COMMUNICATION] = {"device_communication_efficiency",
                                     "Device communication efficiency", UNIT_EFFICIENCY},
    [FIGURE_DEVICE_ORCHESTRATION] = {"device_orchestration_efficiency",
                                     "Device orchestration efficiency", UNIT_EFFICIENCY},
    [FIGURE_COMPUTATION] = {"computation_scalability", "Computation scalability", UNIT_EFFICIENCY},
    [FIGURE_INSTRUCTION_SCALABILITY] = {"instruction_scalability", "Instruction scalability",
                                        UNIT_EFFICIENCY},
    [FIGURE_IPC_SCALABILITY] = {"ipc_scalability", "IPC scalability", UNIT_EFFICIENCY},
    [FIGURE_FREQUENCY_SCALABILITY] = {"frequency_scalability", "Frequency scalability",
                                      UNIT_EFFICIENCY},
    [FIGURE_MESSAGES] = {"messages", "Messages", UNIT_COUNT},
    [FIGURE_UNMATCHED] = {"unmatched_messages", "Unmatched messages", UNIT_COUNT},
    [FIGURE_ITERATIONS] = {"iterations", "Iterations", UNIT_COUNT},
    [FIGURE_PERIOD] = {"period_s", "Period", UNIT_SECONDS},
    [FIGURE_DEVICES] = {"devices", "Devices", UNIT_COUNT},
    [FIGURE_FLOP] = {"flop", "FLOP", UNIT_AMOUNT},
    [FIGURE_MEMORY_TRAFFIC] = {"memory_bytes", "Memory traffic", UNIT_BYTES},
    [FIGURE_VECTORIZATION] = {"vectorization_ratio", "Vectorization ratio", UNIT_SHARE},
    [FIGURE_RETIRING] = {"retiring", "Slots: retiring", UNIT_SHARE},
    [FIGURE_FRONT_END] = {"front_end_bound", "Slots: front end", UNIT_SHARE},
    [FIGURE_BAD_SPECULATION] = {"bad_speculation", "Slots: bad speculation", UNIT_SHARE},
    [FIGURE_BACK_END] = {"back_end_bound", "Slots: back end", UNIT_SHARE},
    [FIGURE_FLOP_RATE] = {"flop_per_s", "FLOP/s", UNIT_AMOUNT},
    [FIGURE_INTENSITY] = {"operational_intensity", "FLOP per byte", UNIT_AMOUNT},
    [FIGURE_ENERGY] = {"energy_j", "Energy", UNIT_JOULES},
    [FIGURE_PACKAGE_ENERGY] = {"package_energy_j", "Energy of processors", UNIT_JOULES},
    [FIGURE_DRAM_ENERGY] = {"dram_energy_j", "Energy of memory", UNIT_JOULES},
    [FIGURE_POWER] = {"power_w", "Average power", UNIT_WATTS},
    [FIGURE_FLOP_PER_WATT] = {"flop_per_s_per_w", "FLOP/s per watt", UNIT_AMOUNT},
    [FIGURE_RESIDENT] = {"resident_bytes", "Memory of a rank, most", UNIT_BYTES},
    [FIGURE_WORKING_SET] = {"working_set_bytes", "Working set of a rank", UNIT_BYTES},
};

bool run_init(struct run *run, const char *trace)
{
    *run = (struct run){.trace = strdup(trace), .complete = true};
    for (size_t i = 0; i < FIGURE_COUNT; i++) {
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

void run_withhold(struct run *run, enum figure figure, const char *reason)
{
    run->values[figure] = NAN;
    run->reasons[figure] = reason ? names_add(&run->reason_texts, reason) : NO_ID;
}

const char *run_reason(const struct run *run, enum figure figure)
{
    return run->reasons[figure] == NO_ID ? NULL
                                         : names_text(&run->reason_texts, run->reasons[figure]);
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
