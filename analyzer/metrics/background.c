#include "analyzer/metrics/background.h"

#include "common/text.h"

#include <sched.h>

struct node {
    cpu_set_t cpus;
    size_t threads, ranks;
    size_t allowed; /* the number of CPUs of each rank, summed */
    bool unknown;
};

static void add_cpus(cpu_set_t *cpus, const char *list)
{
    for (char *end; *list; list = end + (*end != '\0')) {
        size_t first = strtoul(list, &end, 10),
               last = *end == '-' ? strtoul(end + 1, &end, 10) : first;
        for (size_t cpu = first; cpu <= last && cpu < CPU_SETSIZE; cpu++)
            CPU_SET(cpu, cpus);
    }
}

static void survey_cores(const struct trace *trace, struct core_sharing *sharing)
{
    struct node *nodes = allocate(trace->texts.count, sizeof *nodes);
    FOR_EACH (const struct thread, thread, &trace->threads) {
        const uint32_t *texts = trace->ranks.items[thread->rank].texts;
        struct node *node = &nodes[texts[TEXT_NODE]];
        if (!rank_is_present(trace, (size_t)thread->rank))
            continue;
        /* Main threads and OpenMP threads need a core. Any other may have slept throughout. */
        node->threads += !thread->index || (thread_computes(trace, thread) && thread->has_regions);
        node->unknown |= !texts[TEXT_BINDING] || !texts[TEXT_NODE];
        if (thread->index)
            continue;
        cpu_set_t own = {{0}};
        add_cpus(&own, trace_text(trace, texts[TEXT_BINDING]));
        CPU_OR(&node->cpus, &node->cpus, &own);
        node->allowed += (size_t)CPU_COUNT(&own);
        node->ranks++;
    }
    sharing->are_bound = true;
    for (const struct node *node = nodes; node < nodes + trace->texts.count; node++) {
        size_t cores = (size_t)CPU_COUNT(&node->cpus);
        /* A core may have two hardware threads. */
        sharing->are_bound &= !node->unknown && node->allowed == cores &&
                              (node->ranks > 1 || cores <= 2 * node->threads);
        if (!node->unknown && node->threads > MAXIMUM(cores, sharing->threads)) {
            sharing->threads = node->threads;
            sharing->cores = cores;
        }
    }
    free(nodes);
}

static void list_nodes(const struct trace *trace, char *list, size_t size)
{
    enum { LISTED = 4 };
    bool *is_seen = allocate(trace->texts.count, sizeof *is_seen);
    size_t count = 0;
    FOR_EACH (const struct rank, rank, &trace->ranks) {
        uint32_t node = rank->texts[TEXT_NODE];
        if (node && !is_seen[node] && count++ < LISTED)
            text_print(list + strlen(list), size - strlen(list), "%s%.50s", *list ? ", " : "",
                       trace_text(trace, node));
        is_seen[node] = true;
    }
    if (count > LISTED)
        text_print(list + strlen(list), size - strlen(list), " and %zu more", count - LISTED);
    free(is_seen);
}

void background_describe(const struct trace *trace, struct background *background)
{
    const uint32_t *notes = trace->notes;
    TEXT_PRINT(background->format, "%s", trace->format ? trace->format : "");
    TEXT_PRINT(background->producer, "%s", trace_text(trace, notes[NOTE_PRODUCER]));
    TEXT_PRINT(background->command, "%s", trace_text(trace, notes[NOTE_COMMAND]));
    TEXT_PRINT(background->date, "%s", trace_text(trace, notes[NOTE_DATE]));
    TEXT_PRINT(background->cpu_name, "%s", trace_text(trace, notes[NOTE_CPU_NAME]));
    TEXT_PRINT(background->mpi_library, "%s", trace_text(trace, notes[NOTE_MPI_LIBRARY]));
    list_nodes(trace, background->nodes, sizeof background->nodes);
    survey_cores(trace, &background->sharing);
}
