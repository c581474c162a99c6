#include "formats/model/partition.h"

#include <string.h>

/* All processes are the same program, so they can pass structs as they are. */
struct outline {
    uint64_t index;
    struct thread thread;
};

static bool take_outlines(struct trace *trace, const byte_array *parcel)
{
    for (const uint8_t *at = parcel->items; at < ARRAY_END(parcel);) {
        struct outline outline;
        memcpy(&outline, at, sizeof outline);
        at += sizeof outline;
        struct thread *thread = &trace->threads.items[outline.index];
        size_t gaps = outline.thread.off.count;
        thread_clear(trace, thread);
        outline.thread.remote =
            (struct remote_blocks){(uint32_t)outline.index, (uint32_t)outline.thread.blocks.count};
        outline.thread.blocks = thread->blocks;
        outline.thread.off = thread->off;
        *thread = outline.thread;
        if (!ARRAY_EXTEND(&thread->off, gaps))
            return false;
        for (size_t i = 0; i < gaps; i++, at += sizeof(struct interval))
            memcpy(&thread->off.items[i], at, sizeof(struct interval));
    }
    return true;
}

bool partition_share_outlines(struct trace *trace, struct error *error)
{
    byte_array mine = {0};
    bool room = true;
    for (size_t i = 0; room && i < trace->threads.count; i++) {
        const struct thread *thread = &trace->threads.items[i];
        room = !partition_owns(trace, thread->rank) ||
               (bytes_append(&mine, &(struct outline){i, *thread}, sizeof(struct outline)) &&
                (!thread->off.count || bytes_append(&mine, thread->off.items,
                                                    thread->off.count * sizeof(struct interval))));
    }
    const byte_array *all =
        room || FAIL_MEMORY(error) ? processes_exchange(TO_ALL, &mine, error) : NULL;
    ARRAY_FREE(&mine);
    for (unsigned i = 0; all && i < process_count(); i++)
        if (i != process_index() && !take_outlines(trace, &all[i]))
            return FAIL_MEMORY(error);
    return all != NULL;
}

struct question {
    uint32_t thread, block;
};

const uint8_t *thread_block(const struct trace *trace, const struct thread *thread, size_t index,
                            byte_array *buffer, struct error *error)
{
    if (!thread->remote.count)
        return store_view(&trace->storage.store, &thread->blocks.items[index].chunk, buffer, error);
    struct question question = {thread->remote.thread, (uint32_t)index};
    return root_ask(partition_owner(trace, thread->rank), &question, sizeof question, buffer, error)
               ? buffer->items
               : NULL;
}

void partition_answer(const struct trace *trace, const byte_array *question)
{
    const struct question *wanted = (const void *)question->items;
    const struct chunk *chunk =
        &trace->threads.items[wanted->thread].blocks.items[wanted->block].chunk;
    struct error error;
    byte_array buffer = {0};
    worker_answer(store_view(&trace->storage.store, chunk, &buffer, &error), chunk->size, &error);
    ARRAY_FREE(&buffer);
}
