#include "formats/model/memory_budget.h"

#include "formats/model/trace.h"

/* The program itself, its libraries and their buffers. */
#define BASE_MEMORY_BYTES (UINT64_C(32) << 20)

/* What a thread costs in the model and in the replay before it has any step. */
#define THREAD_OVERHEAD_BYTES 1024

static size_t budget_bytes(struct resources resources)
{
    return MAXIMUM(resources.memory_bytes, MIN_MEMORY_BYTES) - BASE_MEMORY_BYTES;
}

void storage_init(struct storage *storage, struct resources resources)
{
    storage->resources = resources;
    store_init(&storage->store, budget_bytes(resources) / 2);
}

bool trace_admits_threads(const struct trace *trace, size_t count, struct error *error)
{
    if (count > MAX_THREADS)
        return FAIL(error, "it has more than the limit of %u threads", MAX_THREADS);
    if (count * THREAD_OVERHEAD_BYTES > trace_memory_share(trace))
        return FAIL(error, "its %zu threads need --memory %zuMiB or more", count,
                    ((8 * count * THREAD_OVERHEAD_BYTES + BASE_MEMORY_BYTES) >> 20) + 1);
    return true;
}

size_t trace_memory_share(const struct trace *trace)
{
    return budget_bytes(trace->storage.resources) / 8;
}

uint32_t trace_block_steps(const struct trace *trace)
{
    size_t step_bytes = 128 + 8 * trace->counters.count;
    size_t steps = trace_memory_share(trace) / MAXIMUM(trace->threads.count, 1) / step_bytes;
    return (uint32_t)CLAMP(steps, 16, 4096);
}
