#include "analyzer/export/event_tables.h"

#include "analyzer/phases/cells.h"
#include "analyzer/report/escape.h"
#include "analyzer/report/text_buffer.h"
#include "common/progress.h"
#include "formats/model/site_text.h"
#include "simulator/matching/match.h"

#include <inttypes.h>

struct exporting {
    FILE *out;
    const struct trace *trace;
    const struct phases *phases;
    struct interval window;
    char **site_cells; /* by site, once it has been used */
    struct names place_cells;
    struct map cell_of_place;    /* an id in that + 1 */
    id_array regions;            /* that the thread at hand is in */
    ARRAY(int32_t) posted_peers; /* by its requests */
};

static void put_seconds(FILE *out, int64_t time_ns)
{
    fprintf(out, ",%s%" PRId64 ".%09" PRId64, time_ns < 0 ? "-" : "", imaxabs(time_ns) / 1000000000,
            imaxabs(time_ns) % 1000000000);
}

static void put_time(const struct exporting *exporting, int64_t time_ns)
{
    put_seconds(exporting->out, time_ns - exporting->trace->span.from_ns);
}

/* An empty text is an empty cell, which readers take for a missing value. */
static void put_text(FILE *out, const char *text)
{
    fputc(',', out);
    if (*text)
        put_csv(out, text);
}

static void put_count(FILE *out, bool is_known, int64_t count)
{
    fputc(',', out);
    if (is_known)
        fprintf(out, "%" PRId64, count);
}

/* The function, the frame and the whole path. */
static void put_site(const struct exporting *exporting, uint32_t site)
{
    const struct call_tree *tree = &exporting->trace->tree;
    if (!exporting->site_cells[site]) {
        struct text_buffer buffer;
        FILE *cells = text_buffer_open(&buffer);
        char *path = site_path(tree, site);
        put_text(cells, function_name_of(tree, site_function(tree, site)));
        put_text(cells, frame_text(tree, tree->sites.items[site].frame).text);
        put_text(cells, path);
        free(path);
        exporting->site_cells[site] = text_buffer_close(&buffer);
    }
    fputs(exporting->site_cells[site], exporting->out);
}

static void put_place(struct exporting *exporting, place_id place)
{
    struct map_entry *known = map_place(&exporting->cell_of_place, place, 0);
    if (!known->value)
        map_fill(&exporting->cell_of_place, known,
                 1 + (uint64_t)names_add(&exporting->place_cells,
                                         place_brief(exporting->trace, place).text));
    put_text(exporting->out, names_text(&exporting->place_cells, known->value - 1));
}

static void put_routine(const struct exporting *exporting, uint32_t routine)
{
    put_text(exporting->out, names_text(&exporting->trace->routine_names, routine));
}

static void put_region(const struct exporting *exporting)
{
    put_routine(exporting, exporting->regions.count ? *ARRAY_LAST(&exporting->regions) : 0);
}

static void put_phase(const struct exporting *exporting, const struct burst *burst)
{
    uint32_t label = exporting->phases->count ? cells_label(&exporting->phases->cells, burst) : 0;
    put_count(exporting->out, label, label);
}

static bool is_within(const struct exporting *exporting, int64_t from_ns, int64_t to_ns)
{
    return from_ns < exporting->window.to_ns &&
           (to_ns > exporting->window.from_ns || from_ns >= exporting->window.from_ns);
}

static void begin_row(const struct exporting *exporting, const struct thread *thread,
                      int64_t from_ns, int64_t to_ns)
{
    fprintf(exporting->out, "%d,%u", thread->rank, thread->index);
    put_time(exporting, from_ns);
    put_time(exporting, to_ns);
    put_seconds(exporting->out, to_ns - from_ns);
}

/* PEER_NONE unless all that the step starts or completes has one peer or root. Call it for every
 * step. */
static int32_t follow_peers(struct exporting *exporting, const struct step *step)
{
    int32_t peer = PEER_NONE;
    bool is_unclear = false;
    for (const struct op *op = step->ops; op < step->ops + step->op_count; op++) {
        int32_t own = op_has_comm(op) && !op_has_sources(op) ? op->peer : PEER_NONE;
        if (op->mode & MODE_SHARED) {
            is_unclear |= op->kind == OP_SEND_DONE;
        } else if (op->kind == OP_SEND || op->kind == OP_SEND_DONE) {
            ARRAY_EXTEND(&exporting->posted_peers, (size_t)op->request + 1);
            int32_t *posted = &exporting->posted_peers.items[op->request];
            own = *posted = op->kind == OP_SEND ? own : *posted;
        }
        is_unclear |= own >= 0 && peer >= 0 && own != peer;
        peer = own >= 0 ? own : peer;
    }
    return is_unclear ? PEER_NONE : peer;
}

static void put_call(struct exporting *exporting, const struct cursor *cursor,
                     const struct burst *burst UNUSED)
{
    const struct step *step = &cursor->step;
    int32_t peer = follow_peers(exporting, step);
    if ((step->kind != STEP_CALL && step->kind != STEP_IO) ||
        !is_within(exporting, step->enter_ns, step->leave_ns))
        return;
    uint64_t count = 1, file_calls = 0, bytes = 0;
    bool has_bytes = false;
    for (const struct op *op = step->ops; op < step->ops + step->op_count; op++) {
        bool is_file = step->kind == STEP_IO && op->kind == OP_FILE;
        count = op->kind == OP_POLLS ? op->count : count;
        file_calls += is_file ? op->file_calls : 0;
        has_bytes |= is_file || op_has_size(op);
        bytes += is_file || op_has_size(op) ? op_payload(exporting->trace, op) : 0;
    }
    begin_row(exporting, cursor->thread, step->enter_ns, step->leave_ns);
    fputs(step->kind == STEP_CALL ? ",mpi" : ",io", exporting->out);
    put_routine(exporting, step->routine);
    put_count(exporting->out, true, (int64_t)MAXIMUM(count, file_calls));
    put_count(exporting->out, peer != PEER_NONE, peer);
    put_count(exporting->out, has_bytes, (int64_t)bytes);
    put_region(exporting);
    put_site(exporting, step->site);
    fputc('\n', exporting->out);
}

static void put_burst(struct exporting *exporting, const struct cursor *cursor,
                      const struct burst *burst)
{
    const struct trace *trace = exporting->trace;
    if (!burst->whole_ns || !thread_computes(trace, cursor->thread) ||
        !is_within(exporting, cursor->burst_from_ns, cursor->step.enter_ns))
        return;
    begin_row(exporting, cursor->thread, cursor->burst_from_ns, cursor->step.enter_ns);
    put_phase(exporting, burst);
    put_region(exporting);
    put_place(exporting, burst->before);
    put_place(exporting, burst->after);
    for (size_t i = 0; i < trace->counters.count; i++)
        put_count(exporting->out, burst->counters,
                  burst->counters ? (int64_t)burst->counters[i] : 0);
    fputc('\n', exporting->out);
}

static void put_samples(struct exporting *exporting, const struct cursor *cursor,
                        const struct burst *burst)
{
    struct burst_samples samples = cursor_samples(cursor, exporting->window);
    FOR_EACH (const struct stack_sample, sample, &samples) {
        fprintf(exporting->out, "%d,%u", cursor->thread->rank, cursor->thread->index);
        put_time(exporting, sample->time_ns);
        put_phase(exporting, burst);
        put_region(exporting);
        put_site(exporting, sample->site);
        fputc('\n', exporting->out);
    }
}

static bool put_message(void *context, const struct message *message)
{
    const struct exporting *exporting = context;
    const struct thread *sender = &exporting->trace->threads.items[message->sender],
                        *receiver = &exporting->trace->threads.items[message->receiver];
    if (!is_within(exporting, message->send_ns, message->received_ns))
        return true;
    fprintf(exporting->out, "%d,%u,%d,%u", sender->rank, sender->index, receiver->rank,
            receiver->index);
    put_time(exporting, message->send_ns);
    put_time(exporting, message->receive_posted_ns);
    put_time(exporting, message->received_ns);
    fprintf(exporting->out, ",%" PRId64 ",%" PRIu64 "\n", message->tag, message->bytes);
    return true;
}

static void put_work(void *context, const struct device_work *work, struct launcher launcher)
{
    const struct exporting *exporting = context;
    const struct trace *trace = exporting->trace;
    const struct device_stream *stream = &trace->devices.streams.items[work->stream];
    FILE *out = exporting->out;
    if (!is_within(exporting, work->time.from_ns, work->time.to_ns))
        return;
    fprintf(out, "%d", stream->rank);
    put_text(out, trace_text(trace, stream->device_name));
    put_text(out, trace_text(trace, stream->name));
    put_time(exporting, work->time.from_ns);
    put_time(exporting, work->time.to_ns);
    put_seconds(out, work->time.to_ns - work->time.from_ns);
    fprintf(out, ",%s", work_kind_name(work->kind));
    put_routine(exporting, work->name);
    put_count(out, work->bytes, (int64_t)work->bytes);
    if (work->launch_ns == NO_TIME)
        fputc(',', out);
    else
        put_time(exporting, work->launch_ns);
    put_count(out, work->launch_ns != NO_TIME, work->thread);
    put_routine(exporting, launcher.call);
    put_routine(exporting, launcher_region(launcher));
    put_site(exporting, launcher.site);
    fputc('\n', out);
}

typedef void step_writer(struct exporting *, const struct cursor *, const struct burst *);

static bool put_thread(struct exporting *exporting, const struct thread *thread, step_writer *put,
                       struct error *error)
{
    const struct focus all = {exporting->trace->span, false, NO_ID};
    struct burst_walk walk = burst_walk_of(&all, thread);
    struct cursor cursor = cursor_open(exporting->trace, thread, error);
    exporting->regions.count = 0;
    for (struct burst burst; !ferror(exporting->out) && cursor_next(&cursor);) {
        burst_take(&walk, &cursor, &burst);
        put(exporting, &cursor, &burst);
        if (cursor.step.kind == STEP_ENTER)
            ARRAY_PUSH(&exporting->regions, cursor.step.routine);
        exporting->regions.count -= cursor.step.kind == STEP_LEAVE && exporting->regions.count;
    }
    return cursor_close(&cursor);
}

static const struct {
    const char *header;
    step_writer *put;
} tables[EVENT_TABLES] = {
    {"rank,thread,start_s,end_s,duration_s,kind,name,count,peer,bytes,region,function,location,"
     "path",
     put_call},
    {"rank,thread,start_s,end_s,duration_s,phase,region,follows,precedes", put_burst},
    {"sender,sender_thread,receiver,receiver_thread,sent_s,receive_posted_s,received_s,tag,bytes"},
    {"rank,thread,time_s,phase,region,function,location,path", put_samples},
    {"rank,device,stream,start_s,end_s,duration_s,kind,name,bytes,launch_s,thread,call,region,"
     "function,location,path"},
};

bool event_table_write(FILE *out, enum event_table table, const struct trace *trace,
                       const struct phases *phases, work_lister *list_work, struct interval window,
                       struct error *error)
{
    struct exporting exporting = {out, trace, phases, window};
    fputs(tables[table].header, out);
    for (size_t i = 0; table == TABLE_BURSTS && i < trace->counters.count; i++)
        put_text(out, names_text(&trace->counters, i));
    fputc('\n', out);
    progress_stage("writing", trace_steps(trace));
    if (table == TABLE_MESSAGES)
        return match_list_messages(trace, put_message, &exporting, error);
    exporting.site_cells = allocate(trace->tree.sites.count, sizeof *exporting.site_cells);
    uint32_t *next = trace_link_threads(trace);
    bool written = table != TABLE_KERNELS || list_work(trace, put_work, &exporting, error);
    for (uint32_t rank = 0; tables[table].put && rank < trace->ranks.count; rank++) {
        uint32_t thread = rank;
        do
            written = written && put_thread(&exporting, &trace->threads.items[thread],
                                            tables[table].put, error);
        while ((thread = next[thread]));
    }
    for (size_t site = 0; site < trace->tree.sites.count; site++)
        free(exporting.site_cells[site]);
    free(exporting.site_cells);
    free(next);
    names_free(&exporting.place_cells);
    map_free(&exporting.cell_of_place);
    ARRAY_FREE(&exporting.regions);
    ARRAY_FREE(&exporting.posted_peers);
    return written;
}
