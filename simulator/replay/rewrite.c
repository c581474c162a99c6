#include "simulator/replay/rewrite.h"

#include "formats/model/partition.h"

void rewrite_begin(struct rewrite *rewrite, struct trace *trace)
{
    *rewrite = (struct rewrite){trace, allocate(trace->threads.count, sizeof *rewrite->threads)};
}

void rewrite_begin_thread(struct rewrite *rewrite, uint32_t thread, int64_t begin_ns)
{
    const struct thread *old = &rewrite->trace->threads.items[thread];
    struct rewritten_thread *fresh = &rewrite->threads[thread];
    *fresh = (struct rewritten_thread){.thread = {.rank = old->rank, .index = old->index}};
    thread_clear(rewrite->trace, &fresh->thread);
    encoder_init(&fresh->encoder, rewrite->trace, &fresh->thread, begin_ns);
}

bool rewrite_end(struct rewrite *rewrite, bool succeeded, struct error *error)
{
    struct trace *trace = rewrite->trace;
    for (size_t i = 0; i < trace->threads.count; i++) {
        struct rewritten_thread *fresh = &rewrite->threads[i];
        succeeded = succeeded && encoder_seal(&fresh->encoder, error);
        encoder_free(&fresh->encoder);
        thread_clear(trace, &trace->threads.items[i]);
        trace->threads.items[i] = fresh->thread;
    }
    free(rewrite->threads);
    partition_end(trace);
    trace_measure_span(trace);
    return succeeded;
}
