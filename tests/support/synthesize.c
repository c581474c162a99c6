/* Writes synthetic traces for the command-line tests and the benchmarks.
 *
 *     synthesize script FILE < SCRIPT        see script.h
 *     synthesize random SEED ACTIONS FILE    see random_program.h
 *     synthesize halo RANKS STEPS FILE       a ring exchange and an Allreduce: four calls a step
 *
 * FILE ends in .otf2, and is written without matching, so that faults stay in it. */
#include "common/parallel.h"
#include "common/text.h"
#include "formats/model/loading.h"
#include "formats/otf2/otf2.h"
#include "tests/support/random_program.h"
#include "tests/support/script.h"

#include <stdio.h>

struct halo {
    long steps;
    uint32_t routines[4];
};

static bool halo_thread(void *context, struct thread_load *load)
{
    enum { PERIOD_NS = 20000 };
    const struct halo *halo = context;
    int32_t rank = load->thread->rank, ranks = (int32_t)load->trace->ranks.count;
    uint64_t random = (uint64_t)rank;
    const struct op ops[] = {
        {.kind = OP_RECV},
        {.kind = OP_SEND, .peer = (rank + 1) % ranks, .bytes = 512},
        {.kind = OP_RECV_DONE, .peer = (rank + ranks - 1) % ranks, .bytes = 512},
        {.kind = OP_SEND_DONE},
        {.kind = OP_COLLECTIVE,
         .collective = COLLECTIVE_ALLREDUCE,
         .peer = PEER_NONE,
         .bytes = 8,
         .received_bytes = 8}};
    const uint64_t requests[] = {1, 2, 1, 2, NO_REQUEST};
    const size_t first_op[] = {0, 1, 2, 4, 5};
    const int64_t enters_ns[] = {2000, 5000, 8000, 14000}, leaves_ns[] = {3500, 6500, 11000, 18000};
    thread_load_begin(load, 0);
    for (int64_t start_ns = 0; start_ns < halo->steps * PERIOD_NS; start_ns += PERIOD_NS) {
        for (size_t call = 0; call < 4; call++) {
            struct step step = {.enter_ns =
                                    start_ns + enters_ns[call] + random_below(&random, 1000),
                                .routine = halo->routines[call]};
            load->end_ns = step.leave_ns = start_ns + leaves_ns[call] + random_below(&random, 1000);
            for (size_t i = first_op[call]; i < first_op[call + 1]; i++)
                if (!builder_op(&load->builder, &ops[i], requests[i], step.leave_ns, load->error))
                    return false;
            if (!builder_step(&load->builder, &step, load->error))
                return false;
        }
    }
    return true;
}

static struct trace *halo_trace(size_t ranks, long steps, struct resources resources,
                                struct error *error)
{
    static const char *const names[] = {"MPI_Irecv", "MPI_Isend", "MPI_Waitall", "MPI_Allreduce"};
    struct trace *trace = trace_create(resources);
    struct halo halo = {.steps = steps};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        halo.routines[i] = trace_add_routine(trace, names[i]);
    if (trace_set_ranks(trace, ranks, error)) {
        trace_find_world(trace);
        if (load_threads(trace, resources.jobs, halo_thread, &halo, error))
            return trace;
    }
    trace_free(trace);
    return NULL;
}

static struct trace *make(int count, char **arguments, struct error *error)
{
    struct resources resources = {parallel_default_jobs(), DEFAULT_MEMORY_BYTES};
    char *script = NULL;
    size_t size = 0;
    error_set(error, "wrong arguments");
    if (count == 5 && strcmp(arguments[1], "halo") == 0)
        return halo_trace(strtoul(arguments[2], NULL, 10), strtol(arguments[3], NULL, 10),
                          resources, error);
    bool made = count == 5 && strcmp(arguments[1], "random") == 0;
    if (made)
        script =
            random_program(strtoull(arguments[2], NULL, 10), (int)strtol(arguments[3], NULL, 10))
                .script;
    made = made || (count == 3 && getdelim(&script, &size, '\0', stdin) > 0);
    struct trace *trace = made ? script_trace(script, resources) : NULL;
    free(script);
    return trace;
}

int main(int count, char **arguments)
{
    struct error error;
    struct staging staging;
    char folder[PATH_MAX], stem[PATH_MAX];
    const char *name = path_name(arguments[count - 1]);
    path_folder(folder, arguments[count - 1]);
    TEXT_PRINT(stem, "%.*s", (int)strcspn(name, "."), name);
    struct trace *trace = make(count, arguments, &error);
    bool written = trace && folder_create(folder) && staging_begin(&staging, folder, &error);
    if (written) {
        written = otf2_write(trace, &staging, stem, name, &error);
        staging_end(&staging);
    }
    trace_free(trace);
    if (!written)
        fprintf(stderr, "synthesize: %s\n", error.text);
    return !written;
}
