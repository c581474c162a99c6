/* Divides --memory among the things that grow with a trace. After a fixed amount for the program
 * itself and for each thread, half of it holds the trace's blocks, and those that do not fit go to
 * a temporary file. The other half is for large temporary structures, which are measured in shares.
 */
#ifndef FORMATS_MODEL_MEMORY_BUDGET_H
#define FORMATS_MODEL_MEMORY_BUDGET_H

#include "formats/model/store.h"

#define MIN_MEMORY_BYTES (UINT64_C(64) << 20)
#define DEFAULT_MEMORY_BYTES (UINT64_C(1) << 30)

/* What a command may use: --jobs and --memory. */
struct resources {
    unsigned jobs;
    uint64_t memory_bytes;
};

struct storage {
    struct resources resources;
    struct store store; /* holds the bytes of all blocks */
    bool partitioned;   /* for partition.h alone */
};

struct trace;

void storage_init(struct storage *storage, struct resources resources);

/* Call it when the trace has got more threads, which trace_admits_threads must have allowed. */
void storage_note_threads(struct storage *storage, size_t count);

/* One share, in bytes: an eighth of the budget. A large structure must stay within about that. */
size_t trace_memory_share(const struct trace *trace);

/* What the messages and collectives that are in flight in a replay may take, in all of its parts
 * that are in this process; and the --memory at which that would be `bytes`. */
size_t trace_in_flight_budget(const struct trace *trace);
uint64_t trace_memory_for_in_flight(const struct trace *trace, uint64_t bytes);

/* Fails if the trace may not have that many threads, because of MAX_THREADS or of --memory. */
bool trace_admits_threads(const struct trace *trace, size_t count, struct error *error);

/* How many steps a block may have. A replay holds one block of every thread, and all of those must
 * fit in one share. It may have more if a step took few bytes in the thread's last block, or else
 * very many threads would get blocks too short to be compact. */
uint32_t trace_block_steps(const struct trace *trace, size_t last_step_bytes);

#endif
