#include "simulator/replay/eager_limit.h"

static void add(struct size_evidence *sum, const struct size_evidence *part)
{
    if (part->waiting && (!sum->waiting || part->least_waiting_bytes < sum->least_waiting_bytes))
        sum->least_waiting_bytes = part->least_waiting_bytes;
    sum->largest_eager_bytes = MAXIMUM(sum->largest_eager_bytes, part->largest_eager_bytes);
    sum->waiting += part->waiting;
    sum->eager += part->eager;
}

void eager_note_send(struct eager_evidence *evidence, bool leaves_node, uint64_t bytes,
                     bool has_waited)
{
    add(&evidence->sizes[leaves_node][63 - __builtin_clzll(bytes)],
        has_waited ? &(struct size_evidence){.waiting = 1, .least_waiting_bytes = bytes}
                   : &(struct size_evidence){.eager = 1, .largest_eager_bytes = bytes});
}

void eager_evidence_merge(struct eager_evidence *all, const struct eager_evidence *some)
{
    for (size_t link = 0; link < EAGER_LINKS; link++)
        for (size_t i = 0; i < SIZE_CLASSES; i++)
            add(&all->sizes[link][i], &some->sizes[link][i]);
}

/* A send that waits only until its receiver enters MPI, as in Open MPI's shared memory, now and
 * then ends early. So a few of those are outweighed by many that waited. */
static uint64_t largest_of_link(const struct size_evidence *sizes)
{
    enum { WAITS_PER_EXCEPTION = 4 };
    uint64_t bytes = 0;
    for (size_t i = 0; i < SIZE_CLASSES; i++)
        if (sizes[i].waiting < WAITS_PER_EXCEPTION * sizes[i].eager)
            bytes = sizes[i].largest_eager_bytes;
    return bytes;
}

uint64_t eager_largest_bytes(const struct eager_evidence *evidence)
{
    return MAXIMUM(largest_of_link(evidence->sizes[0]), largest_of_link(evidence->sizes[1]));
}

uint64_t eager_limit_shown(const struct eager_evidence *evidence, uint64_t most_bytes)
{
    for (size_t link = 0; link < EAGER_LINKS; link++) {
        const struct size_evidence *sizes = evidence->sizes[link];
        uint64_t eager_bytes = largest_of_link(sizes);
        for (size_t i = 0; i < SIZE_CLASSES; i++)
            if (sizes[i].least_waiting_bytes > eager_bytes)
                most_bytes = MINIMUM(most_bytes, sizes[i].least_waiting_bytes);
    }
    return most_bytes;
}
