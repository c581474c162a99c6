/* Writes a trace as an OTF2 archive. */
#include "formats/otf2/otf2.h"

#include "common/progress.h"
#include "common/text.h"
#include "formats/model/cursor.h"
#include "formats/otf2/definition_writer.h"
#include "formats/otf2/event_writer.h"
#include "formats/otf2/stream_writer.h"

#include <dirent.h>
#include <errno.h>

static bool write_steps(const struct trace *trace, const struct thread *thread,
                        struct event_writer *writer, struct error *error)
{
    ARRAY(struct op) ops = {0};
    struct cursor cursor = cursor_open(trace, thread, error);
    if (thread->steps)
        event_writer_begin(writer, thread->begin_ns);
    while (!writer->failed && cursor_next(&cursor)) {
        ARRAY_RESERVE(&ops, (size_t)cursor.step.op_count + 1);
        struct step step = cursor.step;
        for (uint32_t i = 0; i < step.op_count; i++) {
            ops.items[i] = step.ops[i];
            comm_peer_from_world(&trace->comms, thread->rank, &ops.items[i]);
        }
        step.ops = ops.items;
        struct burst_samples samples = cursor_samples(&cursor, ALL_TIME);
        FOR_EACH (const struct stack_sample, sample, &samples)
            event_writer_sample(writer, sample->time_ns, sample->site);
        event_writer_step(writer, &step);
    }
    ARRAY_FREE(&ops);
    return cursor_close(&cursor);
}

struct writing {
    const struct trace *trace;
    uint64_t *event_counts; /* per location */
    work_list work;         /* of one rank, by stream and start */
    int32_t rank_of_work;
};

static int by_stream(const void *left, const void *right)
{
    const struct device_work *a = left, *b = right;
    return a->stream != b->stream               ? COMPARE(a->stream, b->stream)
           : a->time.from_ns != b->time.from_ns ? COMPARE(a->time.from_ns, b->time.from_ns)
                                                : COMPARE(a->time.to_ns, b->time.to_ns);
}

static bool write_stream(struct writing *writing, OTF2_Archive *archive, size_t id,
                         struct error *error)
{
    const struct trace *trace = writing->trace;
    const struct device_stream *stream = &trace->devices.streams.items[id];
    if (writing->rank_of_work != stream->rank) {
        writing->rank_of_work = stream->rank;
        writing->work.count = 0;
        if (!work_load(trace, stream->rank, &writing->work, error))
            return false;
        ARRAY_SORT(&writing->work, by_stream);
    }
    struct stream_writer writer;
    if (!stream_writer_open(&writer, archive, stream->rank, stream->index, trace->span.from_ns,
                            error))
        return false;
    FOR_EACH (const struct device_work, work, &writing->work)
        if (work->stream == id)
            stream_writer_add(&writer, work);
    return stream_writer_close(&writer, &writing->event_counts[trace->threads.count + id], error);
}

static bool write_events(void *context, OTF2_Archive *archive, size_t first, size_t end,
                         struct error *error)
{
    struct writing *writing = context;
    const struct trace *trace = writing->trace;
    if (!archive_check(OTF2_Archive_OpenEvtFiles(archive), error))
        return false;
    for (size_t i = first; i < MINIMUM(end, trace->threads.count); i++) {
        const struct thread *thread = &trace->threads.items[i];
        struct event_writer writer = {
            .routines = trace->routines.items,
            .counter_count = trace->counters.count,
            .site_count = trace->tree.sites.count,
            .origin_ns = trace->span.from_ns,
            .team = (uint32_t)trace->comms.count + (uint32_t)thread->rank,
            .team_size =
                (uint32_t)((trace->threads.count + trace->ranks.count - 1) / trace->ranks.count),
            .requests_are_slots = true};
        if (!event_writer_open(&writer, archive, thread->rank, thread->index, error))
            return false;
        bool walked = write_steps(trace, thread, &writer, error);
        if (!event_writer_close(&writer, &writing->event_counts[i], error) || !walked)
            return false;
    }
    for (size_t i = MAXIMUM(first, trace->threads.count); i < end; i++)
        if (!write_stream(writing, archive, i - trace->threads.count, error))
            return false;
    return archive_check(OTF2_Archive_CloseEvtFiles(archive), error);
}

static bool belongs_to_archive(const char *name)
{
    const char *ending = name + strspn(name, "0123456789");
    if (ending == name)
        return strcmp(name, ".") == 0 || strcmp(name, "..") == 0;
    return strcmp(ending, ".evt") == 0 || strcmp(ending, ".def") == 0 ||
           strcmp(ending, ".snap") == 0;
}

bool otf2_check_replaceable(const char *stem, struct error *error)
{
    DIR *folder = opendir(stem);
    if (!folder)
        return errno == ENOENT || FAIL_ERRNO(error, "%s cannot be replaced", stem);
    const struct dirent *entry = readdir(folder);
    while (entry && belongs_to_archive(entry->d_name))
        entry = readdir(folder);
    bool replaceable =
        !entry || FAIL(error, "%s cannot be replaced: it holds %s, which is no part of an archive",
                       stem, entry->d_name);
    closedir(folder);
    return replaceable;
}

static bool publish(const struct staging *staging, const char *stem, const char *name,
                    struct error *error)
{
    char path[PATH_MAX], anchor[PATH_MAX], definitions[PATH_MAX];
    TEXT_PRINT(path, "%s/%s.otf2", staging->folder, stem);
    TEXT_PRINT(definitions, "%s.def", stem);
    if (!path_join(anchor, staging->folder, name) || rename(path, anchor) != 0)
        return FAIL_ERRNO(error, "cannot write %s", name);
    return staging_publish_all(staging, (const char *[]){stem, definitions, name}, 3, error);
}

bool otf2_write(const struct trace *trace, const struct staging *staging, const char *stem,
                const char *name, struct error *error)
{
    char scratch[PATH_MAX];
    if (!TEXT_PRINT(scratch, "%s/%s.part", staging->folder, stem))
        return FAIL(error, "%s: %s", stem, strerror(ENAMETOOLONG));
    progress_stage("writing", trace_steps(trace));
    struct writing writing = {trace, allocate(archive_location_count(trace), sizeof(uint64_t)),
                              .rank_of_work = -1};
    struct archive_parts parts = {scratch, staging->folder, stem};
    struct archive_contents contents = {.trace = trace,
                                        .event_counts = writing.event_counts,
                                        .span = {0, trace->span.to_ns - trace->span.from_ns},
                                        .origin_ns = trace->span.from_ns};
    bool written = parts_write_locations(&parts, ARCHIVE_DEFINITION_CHUNK_BYTES, trace, ".evt",
                                         write_events, &writing, error) &&
                   definitions_write(&parts, &contents, error);
    path_remove(scratch);
    free(writing.event_counts);
    ARRAY_FREE(&writing.work);
    return written && publish(staging, stem, name, error);
}
