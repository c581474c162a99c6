#include "tracer/devices/batch.h"

#include "formats/journal/work_codec.h"
#include "tracer/core/thread.h"

#include <string.h>

/* Each stream is two files of an archive, and some programs create one for every step. */
enum { MOST_STREAMS = 128, BATCH_ITEMS = 1024, LONGEST_SYMBOL = 16000 };

/* Streams and names get their ids at once, even before the recording has begun. The journal defines
 * one only when work uses it. */
struct table {
    struct names names;
    id_array in_journal; /* its number there + 1, or 0 */
};

/* It is taken before recorder.definitions. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct table streams, names;
static uint32_t defined_streams;
static ARRAY(struct finished_work) batch;
static byte_array encoded;

static void restore_inside(const bool *was_inside)
{
    this_thread.inside = *was_inside;
}

/* A back end may report from a thread of the application, outside any recorded call. Until the end
 * of the block, a wait for one of the recorder's locks must not become a step. */
#define AS_RECORDER                                                                                \
    bool was_inside __attribute__((cleanup(restore_inside), unused)) = this_thread.inside;         \
    this_thread.inside = true

static uint32_t add(struct table *table, const void *bytes, size_t size)
{
    uint32_t id = names_add_bytes(&table->names, bytes, size);
    return id != NO_ID && ARRAY_EXTEND(&table->in_journal, (size_t)id + 1) ? id : NO_ID;
}

uint32_t batch_add_stream(const struct stream_description *stream)
{
    pthread_mutex_lock(&lock);
    const char *texts[] = {streams.names.count < MOST_STREAMS ? stream->name : "other streams",
                           stream->device_name, stream->model, stream->address};
    bool is_built = true;
    encoded.count = 0;
    for (size_t i = 0; is_built && i < COUNT_OF(texts); i++)
        is_built = texts[i] ? bytes_append(&encoded, texts[i], strlen(texts[i]) + 1)
                            : bytes_append(&encoded, "", 1);
    uint32_t id = is_built ? add(&streams, encoded.items, encoded.count) : NO_ID;
    pthread_mutex_unlock(&lock);
    return id;
}

uint32_t batch_add_name(const char *name)
{
    pthread_mutex_lock(&lock);
    uint32_t id = add(&names, name, strnlen(name, LONGEST_SYMBOL));
    pthread_mutex_unlock(&lock);
    return id;
}

static uint32_t routine_of(uint32_t name)
{
    uint32_t *known = &names.in_journal.items[name];
    if (!*known) {
        pthread_mutex_lock(&recorder.definitions);
        *known = recorder_add_work_routine(names_text(&names.names, name)) + 1;
        pthread_mutex_unlock(&recorder.definitions);
    }
    return *known - 1;
}

/* If a definition fails, so has the journal, which then counts the work as lost. */
static void write_stream(const struct finished_work *items, size_t count)
{
    uint32_t stream = items->stream, *known = &streams.in_journal.items[stream];
    if (!ARRAY_RESERVE(&encoded, count * JOURNAL_WORK_MOST_BYTES)) {
        batch_lose_work(count);
        return;
    }
    if (!*known) {
        journal_append(&recorder.journal, CHUNK_DEVICE_STREAM, 0,
                       names_text(&streams.names, stream), names_size(&streams.names, stream),
                       NULL);
        *known = ++defined_streams;
    }
    uint8_t *at = encoded.items;
    uint64_t last_ticks = recorder.begin_ticks;
    for (const struct finished_work *item = items; item < items + count; item++) {
        struct journal_work work = {item->launch.ticks, item->start_ticks,  item->end_ticks,
                                    item->bytes,        item->kind,         routine_of(item->name),
                                    item->launch.site,  item->launch.thread};
        at = journal_work_put(at, &work, last_ticks);
        last_ticks = item->start_ticks;
    }
    journal_append_work(&recorder.journal, *known - 1, encoded.items, (size_t)(at - encoded.items),
                        count);
}

static int by_stream_and_start(const void *left, const void *right)
{
    const struct finished_work *a = left, *b = right;
    return a->stream != b->stream ? COMPARE(a->stream, b->stream)
                                  : COMPARE(a->start_ticks, b->start_ticks);
}

static void write_all(void)
{
    KEEPING_ERRNO;
    ARRAY_SORT(&batch, by_stream_and_start);
    for (size_t first = 0, end = 0; first < batch.count; first = end) {
        while (end < batch.count && batch.items[end].stream == batch.items[first].stream)
            end++;
        write_stream(&batch.items[first], end - first);
    }
    batch.count = 0;
}

void batch_write(void)
{
    pthread_mutex_lock(&lock);
    write_all();
    pthread_mutex_unlock(&lock);
}

bool batch_can_be_written(void)
{
    struct timespec until = {(time_t)(clock_read_ns(CLOCK_REALTIME) / 1000000000 + 2)};
    if (journal_is_interrupted() || pthread_mutex_timedlock(&lock, &until) != 0)
        return false;
    bool is_free = recorder_lock_definitions(1);
    if (is_free)
        pthread_mutex_unlock(&recorder.definitions);
    pthread_mutex_unlock(&lock);
    return is_free;
}

/* Work that was launched while recording was off is kept from where that was switched on. */
static bool cut_to_recording(struct finished_work *work)
{
    uint64_t since_ticks = MAXIMUM(recorder.active_ticks, recorder.start_ticks);
    since_ticks = MAXIMUM(since_ticks, LOAD(recorder.switched_ticks));
    work->start_ticks = MAXIMUM(work->start_ticks, since_ticks);
    return !LOAD(recorder.switched_off) && !LOAD(recorder.journal.failure) &&
           work->start_ticks < work->end_ticks && work->start_ticks < recorder.stop_ticks;
}

void batch_add_work(const struct finished_work *given)
{
    AS_RECORDER;
    struct finished_work work = *given;
    if (!LOAD(recorder.active) || (!work.launch.is_wanted && !cut_to_recording(&work)))
        return;
    /* Where the two clocks disagree, the work is moved and keeps its length. */
    uint64_t earliest_ticks = MAXIMUM(work.launch.ticks, recorder.begin_ticks),
             length_ticks = MAXIMUM(work.end_ticks, work.start_ticks) - work.start_ticks;
    work.start_ticks = MAXIMUM(work.start_ticks, earliest_ticks);
    work.end_ticks = work.start_ticks + length_ticks;
    pthread_mutex_lock(&lock);
    if (work.stream == NO_ID || work.name == NO_ID || !ARRAY_PUSH(&batch, work))
        batch_lose_work(1);
    if (batch.count == BATCH_ITEMS)
        write_all();
    pthread_mutex_unlock(&lock);
}

void batch_lose_work(uint64_t count)
{
    AS_RECORDER;
    if (count && LOAD(recorder.active))
        journal_lose_work(&recorder.journal, count);
}
