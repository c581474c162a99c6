#include "formats/model/memory_budget.h"

#include "formats/model/trace.h"

#include <inttypes.h>

/* The program itself, its libraries and their buffers. */
#define BASE_MEMORY_BYTES (UINT64_C(32) << 20)

/* What a thread costs in the model, in the replay and in the results, apart from its steps. */
#define THREAD_OVERHEAD_BYTES 2048

enum { SHARES = 8, IN_FLIGHT_SHARES = 2 };

/* However many threads a trace has, this much must be left. */
#define LEAST_BUDGET_BYTES (UINT64_C(16) << 20)

static uint64_t memory_bytes(const struct storage *storage)
{
    return MAXIMUM(storage->resources.memory_bytes, MIN_MEMORY_BYTES);
}

static uint64_t fixed_bytes(size_t threads)
{
    return BASE_MEMORY_BYTES + threads * THREAD_OVERHEAD_BYTES;
}

/* A replay holds a block of every thread, and a small block takes some hundred bytes. */
static uint64_t least_memory_bytes(size_t threads)
{
    return fixed_bytes(threads) + MAXIMUM(LEAST_BUDGET_BYTES, threads * THREAD_OVERHEAD_BYTES / 2);
}

static size_t budget_bytes(const struct storage *storage, size_t threads)
{
    return memory_bytes(storage) - fixed_bytes(threads);
}

void storage_init(struct storage *storage, struct resources resources)
{
    storage->resources = resources;
    store_init(&storage->store, budget_bytes(storage, 0) / 2);
}

void storage_note_threads(struct storage *storage, size_t count)
{
    storage->store.budget_bytes = budget_bytes(storage, count) / 2;
}

bool trace_admits_threads(const struct trace *trace, size_t count, struct error *error)
{
    if (count > MAX_THREADS)
        return FAIL(error, "it has more than the limit of %u threads", MAX_THREADS);
    if (least_memory_bytes(count) > memory_bytes(&trace->storage))
        return FAIL(error, "its %zu threads need --memory %" PRIu64 "MiB or more", count,
                    (least_memory_bytes(count) >> 20) + 1);
    return true;
}

size_t trace_memory_share(const struct trace *trace)
{
    return budget_bytes(&trace->storage, trace->threads.count) / SHARES;
}

size_t trace_in_flight_budget(const struct trace *trace)
{
    return IN_FLIGHT_SHARES * trace_memory_share(trace);
}

uint64_t trace_memory_for_in_flight(const struct trace *trace, uint64_t bytes)
{
    return fixed_bytes(trace->threads.count) + bytes * SHARES / IN_FLIGHT_SHARES;
}

uint32_t trace_block_steps(const struct trace *trace, size_t last_step_bytes)
{
    enum { LEAST = 16, MOST = 4096, COMPACT_FACTOR = 4 };
    size_t step_bytes = 128 + 8 * trace->counters.count;
    size_t steps = trace_memory_share(trace) / MAXIMUM(trace->threads.count, 1) / step_bytes;
    size_t factor = last_step_bytes <= step_bytes / COMPACT_FACTOR ? COMPACT_FACTOR : 1;
    return (uint32_t)MINIMUM(factor * MAXIMUM(steps, LEAST), MOST);
}
