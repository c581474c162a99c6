/* Divides a trace among the analysis processes (common/mpi/processes.h), and hides how many there
 * are. Each process owns a run of consecutive ranks, its part, and holds the steps of those alone.
 * All know the definitions and every `struct thread`.
 *
 * Code outside needs none of this to be right: a cursor on the root reads any thread, by fetching
 * its blocks from their owner. To be fast, it runs on the executor (executor.h). */
#ifndef FORMATS_MODEL_PARTITION_H
#define FORMATS_MODEL_PARTITION_H

#include "formats/model/trace.h"

/* Calls `read` on every process, each with an empty trace. It must read the steps of the ranks that
 * partition_owns, and then call partition_share_threads; load_threads does both. Workers hold one
 * trace at a time, so an earlier trace that was read this way can afterwards only be freed. */
typedef bool partition_reader(const char *path, struct trace *trace, struct error *error);
bool partition_read(struct trace *trace, partition_reader *read, const char *path,
                    struct error *error);

/* Tells every process about the threads that the others have read: all but their steps. */
bool partition_share_threads(struct trace *trace, struct error *error);

/* Likewise about their work on devices. */
bool partition_share_work(struct trace *trace, struct error *error);

/* Calls `task` on every process that holds a part of the trace, or just here if it is not divided.
 * The call here gets `data` itself, and can leave its result there. The others get a copy of its
 * `size` bytes, in which pointers mean nothing. If one fails, all do, with its error. */
typedef bool partition_task(const struct trace *trace, void *data, struct error *error);
bool partition_run(const struct trace *trace, partition_task *task, void *data, size_t size,
                   struct error *error);

/* Called by a reader, on its own thread, with the result for its part. On every process, `merge`
 * then gets the result of each other part, in the order of their ranks. */
typedef void partition_merger(void *context, const void *result, size_t size);
bool partition_combine(const void *result, size_t size, partition_merger *merge, void *context,
                       struct error *error);

/* Each process loads the executable at another address. So a function or a static constant is sent
 * as its distance from `etext`, which the linker puts at the end of the code. */
extern const char etext[];

#define PARTITION_OFFSET(pointer) ((uintptr_t)etext - (uintptr_t)(pointer))
#define PARTITION_AT(type, offset) ((type *)((uintptr_t)etext - (offset)))

/* The process that holds the rank's steps. Rank 0 is always the root's. */
unsigned partition_owner(const struct trace *trace, int32_t rank);

/* Whether the rank is in this process's part. True of all ranks if the trace is not divided. */
bool partition_owns(const struct trace *trace, int32_t rank);

static inline bool partition_is_divided(const struct trace *trace)
{
    return trace->storage.partitioned;
}

/* Call it when giving the trace new steps, which the workers will not have. Tasks then run on this
 * process alone. The old steps can still be read. */
static inline void partition_end(struct trace *trace)
{
    trace->storage.partitioned = false;
}

static inline size_t thread_block_count(const struct thread *thread)
{
    return thread->blocks.count + thread->remote.count;
}

/* The bytes of one of the thread's blocks. If it is in the temporary file or in another process, it
 * is read into `buffer`. NULL if that fails. */
const uint8_t *thread_block(const struct trace *trace, const struct thread *thread, size_t index,
                            byte_array *buffer, struct error *error);

static inline size_t work_block_count(const struct trace *trace, int32_t rank)
{
    const struct stored_work *work = &trace->devices.ranks.items[rank];
    return work->blocks.count + work->remote_blocks;
}

/* The same for a block of the rank's work on devices. */
const uint8_t *work_block(const struct trace *trace, int32_t rank, size_t index, byte_array *buffer,
                          size_t *size, struct error *error);

/* What a worker does for its whole life: it runs the root's tasks and sends it blocks. */
void partition_serve(void);

#endif
