#include "formats/otf2/write.h"

#include "formats/base/progress.h"
#include "formats/base/text.h"
#include "formats/model/cursor.h"
#include "formats/otf2/definition_writer.h"
#include "formats/otf2/event_writer.h"

static bool write_steps(const struct trace *trace, const struct thread *thread,
                        struct event_writer *writer, struct error *error)
{
    ARRAY(struct op) ops = {0};
    struct cursor cursor;
    cursor_open(&cursor, trace, thread, error);
    if (thread->steps)
        event_writer_begin(writer, thread->begin_ns);
    bool room = true;
    while (!writer->failed && cursor_next(&cursor) &&
           (room = ARRAY_RESERVE(&ops, cursor.step.op_count + 1))) {
        struct step step = cursor.step;
        for (uint32_t i = 0; i < step.op_count; i++) {
            ops.items[i] = step.ops[i];
            comm_peer_from_world(&trace->comms, thread->rank, &ops.items[i]);
        }
        step.ops = ops.items;
        event_writer_step(writer, &step);
    }
    ARRAY_FREE(&ops);
    return cursor_close(&cursor) && (room || FAIL_MEMORY(error));
}

static bool write_events(const struct trace *trace, OTF2_Archive *archive, uint64_t *event_counts,
                         struct error *error)
{
    if (!archive_check(OTF2_Archive_OpenEvtFiles(archive), error))
        return false;
    for (size_t i = 0; i < trace->threads.count; i++) {
        const struct thread *thread = &trace->threads.items[i];
        struct event_writer writer = {.routines = trace->routines.items,
                                      .counter_count = trace->counters.count,
                                      .origin_ns = trace->span.from_ns,
                                      .requests_are_slots = true};
        if (!event_writer_open(&writer, archive, thread->rank, thread->index, error))
            return false;
        bool walked = write_steps(trace, thread, &writer, error);
        if (!event_writer_close(&writer, &event_counts[i], error) || !walked)
            return false;
    }
    return archive_check(OTF2_Archive_CloseEvtFiles(archive), error);
}

bool otf2_write(const struct trace *trace, const struct staging *staging, const char *stem,
                struct error *error)
{
    progress_stage("writing", trace_steps(trace));
    uint64_t *event_counts = calloc(trace->threads.count, sizeof *event_counts);
    if (!event_counts)
        return FAIL_MEMORY(error);
    struct archive_contents contents = {
        trace, event_counts, NULL, {0, trace->span.to_ns - trace->span.from_ns}, false};
    OTF2_Archive *archive = archive_create(staging->folder, stem, trace->ranks.count, error);
    bool written = archive && archive_close(archive,
                                            write_events(trace, archive, event_counts, error) &&
                                                definitions_write(archive, &contents, error),
                                            error);
    free(event_counts);
    char definitions[NAME_MAX + 1], anchor[NAME_MAX + 1];
    TEXT_PRINT(definitions, "%s.def", stem);
    TEXT_PRINT(anchor, "%s.otf2", stem);
    return written && staging_publish(staging, stem, error) &&
           staging_publish(staging, definitions, error) && staging_publish(staging, anchor, error);
}
