#include "formats/journal/merge.h"

#include "common/demangle.h"
#include "common/map.h"
#include "common/text.h"
#include "formats/journal/sites.h"
#include "formats/journal/summary.h"
#include "formats/model/site_text.h"

#include <inttypes.h>
#include <string.h>

struct merging {
    struct trace *trace;
    struct site_merger sites;
    struct map comm_of_key;   /* to id + 1 */
    struct names ranges;      /* the distinct definitions of groups, as many ranks give the same */
    id_array group_of_ranges; /* id + 1 */
    ARRAY(int32_t) members;
    struct names symbols; /* of work on devices, as many ranks give the same */
    id_array routine_of_symbol;
    uint64_t lost_work;
    uint32_t unfinished, first_unfinished;
    bool overflowed;
    ARRAY(struct interval) lifetimes; /* per node: when all its ranks were running */
    bool never_overlapped;
    bool invalid; /* the journal at hand has an impossible definition */
};

static uint32_t group_of(struct merging *merging, const struct journal_definition *definition)
{
    int64_t ranks = (int64_t)merging->trace->ranks.count;
    const struct journal_range *ranges = (const void *)definition->data;
    uint32_t known = names_add_bytes(&merging->ranges, ranges, definition->size);
    ARRAY_EXTEND(&merging->group_of_ranges, (size_t)known + 1);
    if (merging->group_of_ranges.items[known])
        return merging->group_of_ranges.items[known] - 1;
    merging->members.count = 0;
    for (size_t i = 0; i < definition->size / sizeof *ranges; i++) {
        for (int64_t member = 0; member < ranges[i].count && !merging->invalid; member++) {
            int64_t rank = ranges[i].first + member * ranges[i].stride;
            merging->invalid =
                rank < 0 || rank >= ranks || (int64_t)merging->members.count >= ranks;
            if (!merging->invalid)
                ARRAY_PUSH(&merging->members, (int32_t)rank);
        }
    }
    uint32_t group =
        comms_add_group(&merging->trace->comms, merging->members.items, merging->members.count);
    merging->group_of_ranges.items[known] = merging->invalid ? 0 : group + 1;
    return group;
}

static uint32_t mapped(struct merging *merging, const id_array *ids, uint32_t id)
{
    merging->invalid |= id != JOURNAL_NONE && id >= ids->count;
    return id < ids->count ? ids->items[id] : NO_ID;
}

static uint32_t comm_of(struct merging *merging, const struct id_maps *maps,
                        const struct journal_definition *definition)
{
    struct journal_comm record = {0};
    memcpy(&record, definition->data, MINIMUM(definition->size, sizeof record));
    struct comm comm = {mapped(merging, &maps->groups, record.group),
                        mapped(merging, &maps->groups, record.second),
                        mapped(merging, &maps->comms, record.parent)};
    merging->invalid |= comm.group == NO_ID && comm.second != NO_ID;
    uint32_t id = (uint32_t)map_get(&merging->comm_of_key, record.key[0], record.key[1]) - 1;
    if (id != NO_ID || merging->invalid)
        return merging->invalid ? 0 : id;
    id = comms_add(&merging->trace->comms, comm);
    map_put(&merging->comm_of_key, record.key[0], record.key[1], (uint64_t)id + 1);
    return id;
}

static uint32_t routine_of_work(struct merging *merging, const char *symbol)
{
    enum { LONGEST_NAME = 1000 };
    uint32_t known = names_add(&merging->symbols, symbol);
    if (known < merging->routine_of_symbol.count)
        return merging->routine_of_symbol.items[known];
    size_t size = strlen(symbol) + LONGEST_NAME;
    char *demangled = allocate(size, 1), name[LONGEST_NAME + 1];
    demangle(symbol, demangled, size);
    TEXT_PRINT(name, "%s%s", routine_region_prefix(demangled), demangled);
    free(demangled);
    ARRAY_PUSH(&merging->routine_of_symbol, trace_add_routine(merging->trace, name));
    return *ARRAY_LAST(&merging->routine_of_symbol);
}

/* The zeros after a definition's data stand for any texts that it lacks. */
static void add_device_streams(struct trace *trace, const struct journal *journal,
                               struct id_maps *maps)
{
    FOR_EACH (const struct journal_definition, chunk, &journal->definitions) {
        const char *texts[4] = {chunk->data};
        if (chunk->type != CHUNK_DEVICE_STREAM)
            continue;
        for (size_t i = 1; i < COUNT_OF(texts); i++)
            texts[i] = texts[i - 1] + strlen(texts[i - 1]) + 1;
        struct stream_description stream = {texts[0], texts[1], texts[2], texts[3]};
        ARRAY_PUSH(&maps->device_streams,
                   devices_add_stream(trace, (int32_t)journal->header.rank, stream));
    }
}

static void add_sampling_note(struct trace *trace, const char *note)
{
    const char *earlier = trace_text(trace, trace->notes[NOTE_SAMPLING]);
    char joined[1024];
    if (!strstr(earlier, note) &&
        TEXT_PRINT(joined, "%s%s%s", earlier, *earlier ? "; it also " : "", note))
        trace_set_text(trace, &trace->notes[NOTE_SAMPLING], joined);
}

static void add_processor(struct trace *trace, const char *processor)
{
    uint32_t *note = &trace->notes[NOTE_PROCESSOR];
    if (!*note)
        trace_set_text(trace, note, processor);
    else if (strcmp(trace_text(trace, *note), processor) != 0)
        trace_warn(trace, "the ranks ran on different processors; formulas take all for %s",
                   trace_text(trace, *note));
}

static void add_note(struct trace *trace, uint32_t rank, const struct journal_definition *note)
{
    if (note->id == JOURNAL_BINDING) {
        trace_set_text(trace, &trace->ranks.items[rank].texts[TEXT_BINDING], note->data);
    } else if (note->id == JOURNAL_COMMAND) {
        if (!trace->notes[NOTE_COMMAND])
            trace_set_text(trace, &trace->notes[NOTE_COMMAND], note->data);
    } else if (note->id == JOURNAL_LABEL) {
        trace_set_text(trace, &trace->notes[NOTE_LABEL], note->data);
    } else if (note->id == JOURNAL_CPU_NAME) {
        trace_set_text(trace, &trace->notes[NOTE_CPU_NAME], note->data);
    } else if (note->id == JOURNAL_MPI_LIBRARY) {
        trace_set_text(trace, &trace->notes[NOTE_MPI_LIBRARY], note->data);
    } else if (note->id == JOURNAL_PROCESSOR) {
        add_processor(trace, note->data);
    } else if (note->id == JOURNAL_THREADS) {
        trace->flags &= ~(unsigned)TRACE_MPI_ALONE;
        trace_set_text(trace, &trace->notes[NOTE_RUNTIME], note->data);
    } else if (note->id == JOURNAL_SAMPLING) {
        add_sampling_note(trace, note->data);
    } else if (note->id == JOURNAL_NO_COUNTERS) {
        trace_set_text(trace, &trace->notes[NOTE_NO_COUNTERS], note->data);
    } else {
        trace_warn(trace, "%s", note->data);
        trace->flags |= note->id == JOURNAL_WARNING ? 0 : TRACE_INCOMPLETE;
        if (note->id == JOURNAL_NO_REPLAY)
            trace_set_text(trace, &trace->notes[NOTE_NO_REPLAY], note->data);
    }
}

static void add_definition(struct merging *merging, uint32_t rank, struct id_maps *maps,
                           const struct journal_definition *definition)
{
    struct trace *trace = merging->trace;
    uint32_t type = definition->type;
    if (type == CHUNK_ROUTINE && definition->id == ROUTINE_OF_WORK) {
        ARRAY_PUSH(&maps->routines, routine_of_work(merging, definition->data));
    } else if (type == CHUNK_ROUTINE) {
        ARRAY_PUSH(&maps->routines, trace_add_routine(trace, definition->data));
    } else if (type == CHUNK_SAMPLING) {
        trace->ranks.items[rank].facts[FACT_SAMPLE_INTERVAL_NS] = INT64_C(1000) * definition->id;
    } else if (type == CHUNK_SHORT_BURSTS) {
        trace->ranks.items[rank].facts[FACT_SHORT_BURST_NS] = definition->id;
    } else if (type == CHUNK_FILE) {
        ARRAY_PUSH(&maps->files, names_add(&trace->files, definition->data));
    } else if (type == CHUNK_GROUP) {
        ARRAY_PUSH(&maps->groups, group_of(merging, definition));
    } else if (type == CHUNK_COMM) {
        uint32_t comm = comm_of(merging, maps, definition); /* which reads maps->comms */
        ARRAY_PUSH(&maps->comms, comm);
    } else if (type == CHUNK_COUNTER) {
        merging->invalid |= maps->counters.count == MAX_COUNTERS ||
                            (trace->counters.count == MAX_COUNTERS &&
                             names_find(&trace->counters, definition->data) == NO_ID);
        if (!merging->invalid)
            ARRAY_PUSH(&maps->counters, names_add(&trace->counters, definition->data));
    } else if (type == CHUNK_NOTE) {
        add_note(trace, rank, definition);
    }
}

/* Says where a rank that never reached MPI_Finalize was, as in "in MPI_Recv at solve.c:12". */
static void describe_last_call(struct trace *trace, const struct journal *journal,
                               const struct id_maps *maps, struct rank *rank)
{
    /* If the main thread is in no MPI call, a worker that is in one says more. */
    const struct journal_tail *first = &journal->threads.items[0].tail, *tail = first;
    for (size_t i = 1; i < journal->threads.count && !tail->call_ticks; i++) {
        const struct journal_tail *other = &journal->threads.items[i].tail;
        if (other->call_ticks && other->call_routine < journal->routines.count &&
            !journal->routines.items[other->call_routine].construct)
            tail = other;
    }
    if (tail->call_routine >= maps->routines.count || tail->call_site >= maps->sites.count)
        return;
    char text[1200];
    struct site_text site = site_text(&trace->tree, maps->sites.items[tail->call_site]);
    TEXT_PRINT(text, "%s %s%s%s%s", tail->call_ticks ? "in" : "outside MPI, after",
               tail->call_routine
                   ? names_text(&trace->routine_names, maps->routines.items[tail->call_routine])
                   : "an MPI call",
               *site.text ? " at " : "", site.text, tail != first ? " on a worker thread" : "");
    struct journal_clock clock = {.journal = journal};
    int64_t last_ns = journal_time_ns(&clock, journal_last_ticks(journal));
    int64_t since_ns =
        journal_time_ns(&clock, tail->call_ticks ? tail->call_ticks : tail->totals.to);
    rank->facts[FACT_LAST_CALL_NS] = CLAMP(last_ns - since_ns, 0, MAX_SPAN_NS);
    trace_set_text(trace, &rank->texts[TEXT_LAST_CALL], text);
}

static void take_totals(const struct journal *journal, struct rank *rank)
{
    const struct journal_tail *tail = &journal->threads.items[0].tail;
    struct journal_totals totals = tail->totals;
    if (!totals.closed) {
        uint64_t end = tail->end_ticks ? tail->end_ticks : journal_last_ticks(journal);
        totals.useful += tail->call_ticks
                             ? (tail->call_ticks > totals.to ? tail->call_ticks - totals.to : 0)
                             : end - totals.to;
        totals.to = end;
    }
    if (totals.to <= totals.from)
        return;
    struct journal_clock clock = {.journal = journal};
    int64_t from_ns = journal_time_ns(&clock, totals.from),
            span_ns = journal_time_ns(&clock, totals.to) - from_ns;
    rank->facts[FACT_WHOLE_SPAN_NS] = span_ns = CLAMP(span_ns, 0, MAX_SPAN_NS);
    const uint64_t parts[] = {totals.useful, totals.io, totals.flush, totals.poll_gaps};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        rank->facts[FACT_WHOLE_USEFUL_NS + i] =
            (int64_t)((double)span_ns *
                      MINIMUM((double)parts[i] / (double)(totals.to - totals.from), 1));
}

/* What the journal's events count towards --max-size. */
static int64_t charged_bytes(const struct journal *journal)
{
    double stored = 0, plain = 0;
    FOR_EACH (const struct journal_thread, thread, &journal->threads) {
        plain += (double)thread->tail.plain_bytes;
        stored += MINIMUM(thread->tail.used, thread->room.size);
        for (size_t extent = 0; extent < thread->extents.count; extent++)
            stored += thread->extents.items[extent].size;
        for (size_t extent = 0; extent < thread->sample_extents.count; extent++) {
            stored += thread->sample_extents.items[extent].size;
            plain += STACK_SAMPLE_EXPANSION * thread->sample_extents.items[extent].size;
        }
    }
    /* The header has the plain size of the work, together with that of all flushed records. */
    FOR_EACH (const struct journal_device_stream, stream, &journal->device_streams) {
        plain = MAXIMUM(plain, (double)journal->header.plain_bytes);
        FOR_EACH (const struct journal_extent, extent, &stream->extents)
            stored += extent->size;
    }
    double charged = journal->header.purpose == JOURNAL_FOR_ARCHIVE
                         ? JOURNAL_EXPANSION * MAXIMUM(stored, plain)
                         : stored;
    return (int64_t)MINIMUM(charged, (double)MAX_TIME_NS);
}

/* Samples are thinned, so that those of many ranks fit in the archive's definitions. */
static void add_tracks(struct trace *trace, const struct journal *journal)
{
    struct journal_clock clock = {.journal = journal};
    size_t first = trace->tracks.count;
    FOR_EACH (const struct journal_definition, chunk, &journal->definitions) {
        struct journal_sample sample;
        if (chunk->type == CHUNK_TRACK && chunk->id >= TRACK_KINDS)
            break;
        if (chunk->type == CHUNK_TRACK)
            trace_add_track(trace, chunk->id, (int32_t)journal->header.rank, chunk->data);
        if (chunk->type != CHUNK_SAMPLE || chunk->size != sizeof sample ||
            chunk->id >= trace->tracks.count - first)
            continue;
        memcpy(&sample, chunk->data, sizeof sample);
        track_add(&trace->tracks.items[first + chunk->id],
                  (struct sample){journal_time_ns(&clock, sample.ticks),
                                  (int64_t)MINIMUM(sample.value, (uint64_t)MAX_TIME_NS)});
    }
    for (size_t i = first; i < trace->tracks.count; i++)
        track_thin(&trace->tracks.items[i],
                   CLAMP((size_t)(1 << 18) / trace->ranks.count, 16, 1024));
}

/* The ranks of one run are all running at some moment, so two that never were come from different
 * runs. Only ranks of the same node are compared, as they share a clock. */
static void compare_lifetimes(struct merging *merging, const struct journal *journal, uint32_t node)
{
    ARRAY_EXTEND(&merging->lifetimes, (size_t)node + 1);
    struct interval *shared = &merging->lifetimes.items[node];
    int64_t end_ns = journal->header.sealed_bytes && !journal->damaged
                         ? ARRAY_LAST(&journal->references)->wall_ns
                         : INT64_MAX;
    shared->from_ns = MAXIMUM(shared->from_ns, journal->references.items[0].wall_ns);
    shared->to_ns = shared->to_ns ? MINIMUM(shared->to_ns, end_ns) : end_ns;
    merging->never_overlapped |= shared->to_ns < shared->from_ns;
}

static bool add_rank(struct merging *merging, const struct journal *journal, struct id_maps *maps,
                     struct error *error)
{
    struct trace *trace = merging->trace;
    uint32_t index = journal->header.rank;
    struct rank *rank = &trace->ranks.items[index];
    if (!trace->notes[NOTE_DATE])
        trace_set_date(trace, journal->references.items[0].wall_ns);
    ARRAY_PUSH(&maps->routines, 0);
    trace_set_text(trace, &rank->texts[TEXT_NODE], journal->header.host);
    compare_lifetimes(merging, journal, rank->texts[TEXT_NODE]);
    merging->invalid = !site_merger_add(&merging->sites, journal, &maps->sites);
    for (size_t i = 0; !merging->invalid && i < journal->definitions.count; i++)
        add_definition(merging, index, maps, &journal->definitions.items[i]);
    if (merging->invalid)
        return true;
    add_tracks(trace, journal);
    add_device_streams(trace, journal, maps);
    merging->lost_work += journal->header.lost_work;
    for (uint32_t thread = 1; thread < journal->threads.count; thread++)
        if (!trace_add_thread(trace, (int32_t)index, thread, error)) {
            /* The message is to name enough for all ranks, if they have as many as this one. */
            trace_admits_threads(
                trace, MINIMUM(trace->ranks.count * journal->threads.count, MAX_THREADS), error);
            return false;
        }
    rank->facts[FACT_CHARGED_BYTES] = charged_bytes(journal);
    rank->facts[FACT_CUT] = journal->damaged || !journal->header.sealed_bytes;
    take_totals(journal, rank);
    if (journal->summary)
        summary_add_to_totals(journal, maps, trace->totals);
    merging->overflowed |= journal->threads.items[0].tail.overflowed != 0;
    for (size_t thread = 1; thread < journal->threads.count; thread++)
        if (journal->threads.items[thread].tail.overflowed)
            TRACE_DAMAGE(trace, "the events of worker threads stop early, for lack of room");
    if (journal->header.sealed_bytes)
        return true;
    if (merging->unfinished++ == 0)
        merging->first_unfinished = index;
    describe_last_call(trace, journal, maps, rank);
    return true;
}

static void conclude(const struct merging *merging, const struct journal_scan *scan,
                     uint32_t readable, const struct error *first_loss)
{
    struct trace *trace = merging->trace;
    uint32_t ranks = scan->run.ranks;
    if (readable < ranks)
        TRACE_DAMAGE(trace,
                     "%u of %u ranks have no journal that can be read (not recorded, or in a "
                     "folder on another node?); the first: %s",
                     ranks - readable, ranks, first_loss->text);
    if (scan->live && scan->live == scan->presumed_live)
        TRACE_DAMAGE(trace, "the job is still running on other nodes, or has just been killed "
                            "(`poptrace recover` finds out); this is its trace so far");
    else if (scan->live)
        TRACE_DAMAGE(trace, "the job is still running; this is its trace so far");
    else if (merging->unfinished)
        TRACE_DAMAGE(trace,
                     "the run did not finish: %u of %u ranks never reached MPI_Finalize, the first "
                     "being rank %u (`poptrace info` says where each was)",
                     merging->unfinished, ranks, merging->first_unfinished);
    if (merging->overflowed)
        TRACE_DAMAGE(trace, "recording stopped before the run did, at --max-size or because the "
                            "folder took no more");
    if (merging->lost_work)
        TRACE_DAMAGE(trace,
                     "the devices seem less busy than they were: %" PRIu64
                     " of their kernels, copies "
                     "and memsets are missing (dropped by the runtime, unfinished when the "
                     "recording ended, or without room)",
                     merging->lost_work);
    const char *lost = symbols_first_lost(&merging->sites.symbols);
    if (lost)
        trace_warn(
            trace,
            "the code of %s has no source lines or names: it was unreadable, gone or rebuilt when "
            "the journals were read%s",
            lost,
            scan->run.purpose != JOURNAL_FOR_ARCHIVE
                ? " (`poptrace recover` stores them in the folder, where the binaries are)"
                : "");
    /* The totals of the whole run are kept only if recording stopped early. */
    for (size_t rank = 0; !merging->overflowed && rank < ranks; rank++)
        for (size_t fact = FACT_WHOLE_SPAN_NS; fact <= FACT_WHOLE_POLL_GAPS_NS; fact++)
            trace->ranks.items[rank].facts[fact] = 0;
}

static void warn_if_mixed(const struct merging *merging, const struct journal_scan *scan,
                          struct merge *merge)
{
    struct trace *trace = merge->trace;
    merge->mixed =
        merging->never_overlapped || (scan->run.ranks > 1 && folder_may_be_mixed(scan->folder));
    if (!merge->mixed)
        return;
    TRACE_DAMAGE(trace, "%s; do not rely on its metrics, and give each job its own -o or --run-id",
                 merging->never_overlapped
                     ? "the folder mixes ranks of different runs, as one ended before another began"
                     : "the folder may mix ranks of different runs, as two that could not be told "
                       "apart started together");
    trace_set_text(trace, &trace->notes[NOTE_NO_REPLAY], "its ranks may be of different runs");
}

bool merge_journals(const struct journal_scan *scan, struct trace *trace, struct merge *merge,
                    struct error *error)
{
    *merge = (struct merge){.trace = trace};
    trace->flags |= TRACE_SAMPLED_COUNTERS | TRACE_MPI_ALONE;
    if (!trace_set_ranks(trace, scan->run.ranks, error))
        return false;
    merge->maps = allocate(scan->run.ranks, sizeof *merge->maps);
    trace_set_text(trace, &trace->notes[NOTE_PRODUCER], PACKAGE_STRING);
    bool merged = true;
    struct merging merging = {.trace = trace, .sites.tree = &trace->tree};
    struct error first_loss = {""}, loss;
    if (scan->run.purpose != JOURNAL_FOR_ARCHIVE)
        lines_file_read_all(scan->folder, &merging.sites.symbols.stored);
    if (scan->run.purpose == JOURNAL_SUMMARY)
        trace->totals = run_totals_create(scan->run.ranks);
    for (uint32_t rank = 0; merged && rank < scan->run.ranks; rank++) {
        struct journal journal;
        bool opened = journal_scan_open_rank(scan, rank, &journal, &loss);
        merged = !opened || add_rank(&merging, &journal, &merge->maps[rank], error);
        if (opened && journal.damaged)
            merge_note_damage(merge, rank);
        journal_close(&journal);
        if (opened && merging.invalid) {
            error_set(&loss, "the definitions of rank %u are damaged", rank);
            id_maps_free(&merge->maps[rank]);
        }
        if (merge_has_rank(merge, rank))
            merge->readable++;
        else if (!first_loss.text[0])
            first_loss = loss;
    }
    if (merged) {
        warn_if_mixed(&merging, scan, merge);
        conclude(&merging, scan, merge->readable, &first_loss);
    }
    site_merger_free(&merging.sites);
    map_free(&merging.comm_of_key);
    names_free(&merging.ranges);
    ARRAY_FREE(&merging.group_of_ranges);
    ARRAY_FREE(&merging.members);
    names_free(&merging.symbols);
    ARRAY_FREE(&merging.routine_of_symbol);
    ARRAY_FREE(&merging.lifetimes);
    if (merged && merge->readable)
        trace_find_world(trace);
    return merged && (merge->readable || FAIL(error, "%s", first_loss.text));
}

void merge_free(struct merge *merge)
{
    for (size_t rank = 0; merge->maps && rank < merge->trace->ranks.count; rank++)
        id_maps_free(&merge->maps[rank]);
    free(merge->maps);
    merge->maps = NULL;
}
