#include "formats/otf2/event_writer.h"

#define WRITE(writer, record, ...)                                                                 \
    ((writer)->failed |=                                                                           \
     OTF2_EvtWriter_##record((writer)->events, (writer)->attributes, __VA_ARGS__) != OTF2_SUCCESS)
#define ATTACH(writer, type, attribute, value)                                                     \
    ((writer)->failed |=                                                                           \
     OTF2_AttributeList_Add##type((writer)->attributes, attribute, value) != OTF2_SUCCESS)

bool event_writer_open(struct event_writer *writer, OTF2_Archive *archive, int32_t rank,
                       uint32_t thread_index, struct error *error)
{
    writer->archive = archive;
    writer->thread_index = thread_index;
    writer->events = OTF2_Archive_GetEvtWriter(archive, archive_location(rank, thread_index));
    if (!writer->events)
        return archive_check(OTF2_ERROR_INVALID, error);
    writer->attributes = allocated(OTF2_AttributeList_New());
    return true;
}

/* Moves the writer's clock to that time, but never back, and gives the timestamp. */
static uint64_t advance(struct event_writer *writer, int64_t time_ns)
{
    int64_t time = time_ns - writer->origin_ns;
    return writer->now = MAXIMUM(writer->now, (uint64_t)MAXIMUM(time, 0));
}

void event_writer_begin(struct event_writer *writer, int64_t begin_ns)
{
    writer->begun = true;
    if (writer->thread_index == 0)
        WRITE(writer, ProgramBegin, advance(writer, begin_ns),
              archive_program_string(writer->site_count), 0, NULL);
    else
        WRITE(writer, ThreadBegin, advance(writer, begin_ns), OTF2_UNDEFINED_COMM, 0);
}

static uint64_t request_id(struct event_writer *writer, const struct op *op)
{
    if (!op->request)
        return UINT64_C(1) << 63 | (uint64_t)writer->thread_index << 40 | writer->detached_sends++;
    if (!writer->requests_are_slots)
        return op->request;
    return op->mode & MODE_SHARED ? UINT64_C(1) << 62 | op->request
                                  : (uint64_t)writer->thread_index << 32 | op->request;
}

static void attach_op(struct event_writer *writer, const struct op *op)
{
    unsigned mode = op->mode & ~(unsigned)MODE_SHARED;
    ATTACH(writer, Uint32, ATTRIBUTE_OP, op->kind | mode << 8 | (uint32_t)op->collective << 16);
    if (op_has_comm(op))
        ATTACH(writer, CommRef, ATTRIBUTE_COMM, op->comm);
    if (op->kind == OP_FILE)
        ATTACH(writer, IoHandleRef, ATTRIBUTE_FILE, op->file);
    if (op_has_sources(op))
        ATTACH(writer, GroupRef, ATTRIBUTE_SOURCES, FIRST_GROUP + (uint32_t)op->peer);
    else if (op_needs_peer(op))
        ATTACH(writer, Int32, ATTRIBUTE_PEER, op->peer);
    if (op->bytes)
        ATTACH(writer, Uint64, ATTRIBUTE_BYTES, op->bytes);
    if (op->tag)
        ATTACH(writer, Int64, ATTRIBUTE_DETAIL, op->tag);
}

static bool has_record(const struct op *op)
{
    if (op->kind == OP_COLLECTIVE)
        return op->request || op->collective <= COLLECTIVE_INIT;
    if (op->kind == OP_SEND || op->kind == OP_RECV)
        return !(op->mode & MODE_SIGNAL);
    return op_completes(op) || op->kind == OP_FLUSH ||
           (op->kind == OP_FILE && op->access != FILE_OTHER);
}

static void write_post(struct event_writer *writer, const struct op *op)
{
    uint64_t now = writer->now;
    if (op->kind == OP_SEND && (op->request || op->mode & MODE_DETACHED))
        WRITE(writer, MpiIsend, now, (uint32_t)op->peer, op->comm, (uint32_t)op->tag, op->bytes,
              request_id(writer, op));
    else if (op->kind == OP_SEND)
        WRITE(writer, MpiSend, now, (uint32_t)op->peer, op->comm, (uint32_t)op->tag, op->bytes);
    else if (op->kind == OP_RECV)
        WRITE(writer, MpiIrecvRequest, now, request_id(writer, op));
    else
        WRITE(writer, NonBlockingCollectiveRequest, now, request_id(writer, op));
}

static void write_end(struct event_writer *writer, const struct op *op)
{
    uint64_t now = writer->now;
    uint32_t peer = (uint32_t)op->peer;
    OTF2_CollectiveOp which =
        op->collective == COLLECTIVE_INIT ? COLLECTIVE_CREATE : op->collective;
    switch (op->kind) {
    case OP_RECV:
        WRITE(writer, MpiRecv, now, peer, op->comm, (uint32_t)op->tag, op->bytes);
        break;
    case OP_RECV_DONE:
        WRITE(writer, MpiIrecv, now, peer, op->comm, (uint32_t)op->tag, op->bytes,
              request_id(writer, op));
        break;
    case OP_SEND_DONE:
        WRITE(writer, MpiIsendComplete, now, request_id(writer, op));
        break;
    case OP_FILE:
        WRITE(writer, IoOperationBegin, now, op->file,
              op->access == FILE_READ ? OTF2_IO_OPERATION_MODE_READ : OTF2_IO_OPERATION_MODE_WRITE,
              OTF2_IO_OPERATION_FLAG_NONE, op->bytes, 0);
        if (op->file_calls != 1)
            ATTACH(writer, Int64, ATTRIBUTE_DETAIL, op->tag);
        WRITE(writer, IoOperationComplete, now, op->file, op->bytes, 0);
        break;
    case OP_CANCELLED:
        WRITE(writer, MpiRequestCancelled, now, request_id(writer, op));
        break;
    case OP_COLLECTIVE:
        WRITE(writer, MpiCollectiveEnd, now, which, op->comm, peer, op->bytes, op->received_bytes);
        break;
    default:
        if (op->collective > COLLECTIVE_INIT) {
            attach_op(writer, op);
            which = OTF2_COLLECTIVE_OP_ALLTOALLV;
            peer = OTF2_COLLECTIVE_ROOT_NONE;
        }
        WRITE(writer, NonBlockingCollectiveComplete, now, which, op->comm, peer, op->bytes,
              op->received_bytes, request_id(writer, op));
    }
}

static bool belongs_at_entry(const struct op *op)
{
    return op->kind == OP_SEND || (op_posts(op) && op->request);
}

static void attach_mode(struct event_writer *writer, const struct step *step, const struct op *op)
{
    uint8_t mode = op->mode & (uint8_t) ~(MODE_OPEN | MODE_SHARED);
    if (mode != (op->kind == OP_SEND ? writer->routines[step->routine].send_mode : 0))
        ATTACH(writer, Uint8, ATTRIBUTE_MODE, mode);
}

static void write_carrier(struct event_writer *writer, const struct op *op)
{
    if (op) {
        attach_op(writer, op);
        WRITE(writer, ParameterUnsignedInt, writer->now, CARRIER_PARAMETER, 0);
    }
}

/* Writes sends and posted requests at the start of the step, and the other ops at its end. An op
 * without a record gets a carrier event (extensions.h), except the last: that stays in the
 * attribute list, for the caller's event that ends the step.
 *
 * In a STEP_OFF, all ops are written at the end. Messages match by order, so posts must keep their
 * places among the OP_SKIPPED_* counts. */
static void write_ops(struct event_writer *writer, const struct step *step)
{
    if (!step->op_count) {
        advance(writer, step->leave_ns);
        return;
    }
    const struct op *end = step->ops + step->op_count;
    bool flushes = false, in_order = step->kind == STEP_OFF;
    for (const struct op *op = step->ops; op < end; op++) {
        flushes |= op->kind == OP_FLUSH;
        if (has_record(op) && belongs_at_entry(op) && !in_order) {
            attach_mode(writer, step, op);
            write_post(writer, op);
        } else if (op->kind == OP_COLLECTIVE && has_record(op)) {
            WRITE(writer, MpiCollectiveBegin, writer->now);
        }
    }
    for (const struct op *op = step->ops; flushes && op < end; op++) {
        if (op->kind == OP_FLUSH) {
            uint64_t start =
                advance(writer, MINIMUM(step->enter_ns + op->offset_ns, step->leave_ns));
            WRITE(writer, BufferFlush, start, start + (uint64_t)op->length_ns);
        }
    }
    advance(writer, step->leave_ns);
    const struct op *carried = NULL;
    for (const struct op *op = step->ops; op < end; op++) {
        if (!has_record(op)) {
            write_carrier(writer, carried);
            carried = op;
        } else if (belongs_at_entry(op) && in_order) {
            write_carrier(writer, carried);
            carried = NULL;
            attach_mode(writer, step, op);
            write_post(writer, op);
        } else if (!belongs_at_entry(op) && op->kind != OP_FLUSH) {
            attach_mode(writer, step, op);
            write_end(writer, op);
        }
    }
    if (carried)
        attach_op(writer, carried);
}

static void write_counters(struct event_writer *writer, const uint64_t *counters)
{
    OTF2_Type types[MAX_COUNTERS];
    for (size_t i = 0; i < writer->counter_count; i++) {
        types[i] = OTF2_TYPE_UINT64;
        writer->totals[i].unsigned_int += counters[i];
    }
    WRITE(writer, Metric, writer->now, COUNTER_SET, (uint8_t)writer->counter_count, types,
          writer->totals);
}

/* Leaves regions until `depth` are open. OTF2's regions must nest strictly, so those that the
 * program never left are closed together with their parent. */
static void leave_regions(struct event_writer *writer, size_t depth)
{
    while (writer->open_regions.count > depth) {
        uint32_t region = writer->open_regions.items[--writer->open_regions.count];
        unsigned construct = writer->routines[region - FIRST_ROUTINE_REGION].construct;
        WRITE(writer, Leave, writer->now, region);
        if (construct == CONSTRUCT_PARALLEL) {
            WRITE(writer, ThreadTeamEnd, writer->now, writer->team);
            if (--writer->parallel_depth > 0 || writer->thread_index == 0)
                WRITE(writer, ThreadJoin, writer->now, OTF2_PARADIGM_OPENMP);
        } else if (construct == CONSTRUCT_TASK && writer->open_tasks.count) {
            id_array *open = &writer->open_tasks;
            WRITE(writer, ThreadTaskComplete, writer->now, writer->team, writer->thread_index,
                  open->items[--open->count]);
            WRITE(writer, ThreadTaskSwitch, writer->now, writer->team, writer->thread_index,
                  open->count ? *ARRAY_LAST(open) : 0);
        }
    }
}

/* The trace does not say where an OpenMP task was created, so it is created where it starts. */
static void enter_region(struct event_writer *writer, const struct step *step)
{
    unsigned construct = writer->routines[step->routine].construct;
    if (construct == CONSTRUCT_PARALLEL) {
        if (writer->parallel_depth++ > 0 || writer->thread_index == 0)
            WRITE(writer, ThreadFork, writer->now, OTF2_PARADIGM_OPENMP, writer->team_size);
        WRITE(writer, ThreadTeamBegin, writer->now, writer->team);
    } else if (construct == CONSTRUCT_TASK) {
        ARRAY_PUSH(&writer->open_tasks, ++writer->tasks);
        WRITE(writer, ThreadTaskCreate, writer->now, writer->team, writer->thread_index,
              writer->tasks);
        WRITE(writer, ThreadTaskSwitch, writer->now, writer->team, writer->thread_index,
              writer->tasks);
    }
    ARRAY_PUSH(&writer->open_regions, FIRST_ROUTINE_REGION + step->routine);
    if (step->site)
        ATTACH(writer, StringRef, ATTRIBUTE_SITE, step->site);
    WRITE(writer, Enter, writer->now, FIRST_ROUTINE_REGION + step->routine);
}

static void leave_region(struct event_writer *writer, uint32_t region)
{
    size_t depth = writer->open_regions.count;
    while (depth > 0 && writer->open_regions.items[depth - 1] != region)
        depth--;
    if (depth > 0)
        leave_regions(writer, depth - 1);
}

void event_writer_step(struct event_writer *writer, const struct step *step)
{
    uint32_t region = FIRST_ROUTINE_REGION + step->routine;
    uint64_t enter = advance(writer, step->enter_ns);
    if (step->counters && writer->counter_count)
        write_counters(writer, step->counters);
    switch (step->kind) {
    case STEP_ENTER:
        enter_region(writer, step);
        break;
    case STEP_LEAVE:
        leave_region(writer, region);
        break;
    case STEP_FLUSH:
        WRITE(writer, BufferFlush, enter, advance(writer, step->leave_ns));
        break;
    case STEP_OFF:
        WRITE(writer, MeasurementOnOff, enter, OTF2_MEASUREMENT_OFF);
        write_ops(writer, step);
        WRITE(writer, MeasurementOnOff, writer->now, OTF2_MEASUREMENT_ON);
        break;
    case STEP_END:
        break;
    default:
        if (step->kind != STEP_CALL && writer->routines[step->routine].construct !=
                                           (step->kind == STEP_IO ? CONSTRUCT_IO : CONSTRUCT_WAIT))
            region = step->kind - STEP_IO;
        if (step->site)
            ATTACH(writer, StringRef, ATTRIBUTE_SITE, step->site);
        WRITE(writer, Enter, enter, region);
        write_ops(writer, step);
        WRITE(writer, Leave, writer->now, region);
    }
}

void event_writer_sample(struct event_writer *writer, int64_t time_ns, uint32_t site)
{
    WRITE(writer, ParameterString, advance(writer, time_ns), SAMPLE_PARAMETER, site);
}

bool event_writer_close(struct event_writer *writer, uint64_t *event_count, struct error *error)
{
    leave_regions(writer, 0);
    if (writer->begun && writer->thread_index == 0)
        WRITE(writer, ProgramEnd, writer->now, OTF2_UNDEFINED_INT64);
    else if (writer->begun)
        WRITE(writer, ThreadEnd, writer->now, OTF2_UNDEFINED_COMM, 0);
    OTF2_EvtWriter_GetNumberOfEvents(writer->events, event_count);
    OTF2_ErrorCode code = OTF2_Archive_CloseEvtWriter(writer->archive, writer->events);
    OTF2_AttributeList_Delete(writer->attributes);
    ARRAY_FREE(&writer->open_regions);
    ARRAY_FREE(&writer->open_tasks);
    return archive_check(writer->failed ? OTF2_ERROR_INVALID : code, error);
}
