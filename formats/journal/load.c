#include "formats/journal/load.h"

#include "common/progress.h"
#include "formats/journal/merge.h"
#include "formats/journal/walk.h"
#include "formats/journal/work_reader.h"
#include "formats/model/loading.h"
#include "formats/model/partition.h"
#include "formats/model/totals.h"

struct journals {
    const struct journal_scan *scan;
    const struct merge *merge;
};

struct feed {
    struct thread_load *load;
    const struct id_maps *maps;
    bool undefined;       /* a step uses an id that the merged definitions lack */
    ARRAY(struct op) ops; /* of the step at hand, translated */
};

static void on_begin(void *context, int64_t begin_ns)
{
    thread_load_begin(((struct feed *)context)->load, begin_ns);
}

static bool translate(const struct feed *feed, struct op *op)
{
    const struct id_maps *maps = feed->maps;
    if (op->kind == OP_FILE && op->file >= maps->files.count)
        return false;
    if (op->kind == OP_FILE)
        op->file = maps->files.items[op->file];
    if (!op_has_comm(op))
        return true;
    if (op->comm >= maps->comms.count ||
        (op_has_sources(op) && (uint32_t)op->peer >= maps->groups.count))
        return false;
    op->comm = maps->comms.items[op->comm];
    if (op_has_sources(op))
        op->peer = (int32_t)maps->groups.items[op->peer];
    return comm_peer_to_world(&feed->load->trace->comms, feed->load->thread->rank, op);
}

/* Fills feed->ops. False if the step uses an id that is not defined. */
static bool translate_step(struct feed *feed, const struct step *step)
{
    ARRAY_RESERVE(&feed->ops, step->op_count);
    for (uint32_t i = 0; i < step->op_count; i++) {
        feed->ops.items[i] = step->ops[i];
        if (!translate(feed, &feed->ops.items[i]))
            return false;
    }
    return step->routine < feed->maps->routines.count && step->site < feed->maps->sites.count;
}

static bool on_step(void *context, const struct step *given)
{
    struct feed *feed = context;
    struct thread_load *load = feed->load;
    feed->undefined = !translate_step(feed, given);
    if (feed->undefined)
        return false;
    load->end_ns = given->leave_ns;
    if (given->kind == STEP_END)
        return true;
    for (uint32_t i = 0; i < given->op_count; i++) {
        const struct op *op = &feed->ops.items[i];
        if (!builder_op(&load->builder, op, op->request ? op->request : NO_REQUEST, given->leave_ns,
                        load->error))
            return false;
    }
    uint64_t counters[MAX_COUNTERS];
    struct step step = *given;
    step.routine = feed->maps->routines.items[step.routine];
    step.site = feed->maps->sites.items[step.site];
    if (step.counters) {
        memset(counters, 0, sizeof counters);
        for (size_t i = 0; i < feed->maps->counters.count; i++)
            counters[feed->maps->counters.items[i]] = given->counters[i];
        step.counters = counters;
    }
    return builder_step(&load->builder, &step, load->error);
}

static void on_sample(void *context, int64_t time_ns, uint32_t site)
{
    const struct feed *feed = context;
    if (site < feed->maps->sites.count)
        encoder_sample(&feed->load->builder.encoder, time_ns, feed->maps->sites.items[site]);
}

static bool read_thread(void *context, struct thread_load *load)
{
    const struct journals *journals = context;
    uint32_t rank = (uint32_t)load->thread->rank;
    if (!merge_has_rank(journals->merge, rank))
        return true;
    struct feed feed = {load, &journals->merge->maps[rank], false};
    struct journal journal;
    bool damaged = false;
    if (load->trace->totals) {
        struct interval span = load->trace->totals->ranks[rank].span;
        thread_load_begin(load, span.from_ns);
        load->end_ns = span.to_ns;
        return true;
    }
    bool read =
        journal_scan_open_rank(journals->scan, rank, &journal, load->error) &&
        ((load->thread->index < journal.threads.count &&
          journal.counter_count == feed.maps->counters.count) ||
         FAIL(load->error, "the journal of rank %u changed while it was read", rank)) &&
        (journal_walk(&journal, load->thread->index,
                      &(struct journal_visitor){&feed, on_begin, on_step, on_sample}, &damaged) ||
         feed.undefined);
    journal_close(&journal);
    ARRAY_FREE(&feed.ops);
    load->cut = damaged || feed.undefined;
    if (load->cut && !journals->scan->live)
        THREAD_DAMAGE(load, JOURNAL_DAMAGE_FORMAT, rank, rank);
    return read;
}

/* A running job may have defined more since its definitions were merged. That work is left out. */
static bool gather_work(const struct journal *journal, const struct id_maps *maps, uint32_t stream,
                        struct trace *trace, work_list *list)
{
    struct work_reader reader = {journal, stream};
    for (bool has_room = true; has_room && work_reader_next(&reader);) {
        struct device_work work = reader.work;
        if (work.name >= maps->routines.count || work.site >= maps->sites.count)
            continue;
        work.stream = maps->device_streams.items[stream];
        work.name = maps->routines.items[work.name];
        work.site = maps->sites.items[work.site];
        has_room = work_list_add(trace, list, &work);
    }
    ARRAY_FREE(&reader.buffer);
    return !reader.damaged;
}

static bool load_work(const struct journals *journals, struct trace *trace, struct error *error)
{
    work_list list = {0};
    bool loaded = true;
    for (uint32_t rank = 0; loaded && rank < trace->ranks.count; rank++) {
        const struct id_maps *maps = &journals->merge->maps[rank];
        if (!maps->device_streams.count || !partition_owns(trace, (int32_t)rank))
            continue;
        struct journal journal;
        loaded = journal_scan_open_rank(journals->scan, rank, &journal, error);
        for (uint32_t stream = 0; loaded && stream < maps->device_streams.count; stream++)
            if (stream >= journal.device_streams.count ||
                !gather_work(&journal, maps, stream, trace, &list))
                trace->devices.ranks.items[rank].loss = WORK_DAMAGED;
        journal_close(&journal);
        loaded = loaded && work_store(trace, (int32_t)rank, &list, error);
    }
    ARRAY_FREE(&list);
    return loaded && work_settle(trace, error);
}

bool journals_load(const struct journal_scan *scan, struct trace *trace, struct error *error)
{
    struct merge merge;
    struct journals journals = {scan, &merge};
    static const char *const formats[JOURNAL_PURPOSES] = {"journals", "compact", "summary"};
    trace->format = formats[scan->run.purpose];
    trace->unfinished = scan->run.purpose == JOURNAL_FOR_ARCHIVE;
    trace->size_bytes = scan->size_bytes;
    progress_stage("reading", scan->size_bytes);
    bool loaded =
        merge_journals(scan, trace, &merge, error) &&
        load_threads(trace, trace->storage.resources.jobs, read_thread, &journals, error) &&
        load_work(&journals, trace, error);
    merge_free(&merge);
    return loaded;
}
