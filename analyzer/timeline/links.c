/* What ties the rows of a timeline together: messages, the calls that form one collective, and the
 * critical path. */
#include "analyzer/timeline/making.h"
#include "simulator/replay/replay.h"

/* What one part of the replay knows of an instance of a collective. */
struct part_collective {
    uint64_t sequence;
    uint32_t comm;
    struct timeline_collective collective;
};

struct member_call {
    uint64_t sequence;
    uint32_t comm, row;
    struct interval time;
};

struct links {
    struct rows_input rows;
    ARRAY(struct timeline_message) messages;
    ARRAY(struct part_collective) collectives;
    ARRAY(struct member_call) members;
};

static bool is_held(const struct links *links, struct interval time)
{
    return spans_meet(links->rows.held, links->rows.held_count, time);
}

static void on_dependency(void *context, uint32_t thread UNUSED, const struct cursor *cursor,
                          const struct dependency *dependency)
{
    struct links *links = context;
    struct interval time = {dependency->entry->real_ns, cursor->step.leave_ns};
    uint32_t sender = dependency->entry->thread,
             receiver = links->rows.row_of_thread[cursor->thread - cursor->trace->threads.items];
    bool has_line = dependency->kind == OP_RECV && links->rows.row_of_thread[sender] != NO_ID;
    if ((dependency->kind != OP_RECV && dependency->kind != OP_PROBE) ||
        dependency->mode & MODE_SIGNAL || receiver == NO_ID)
        return;
    /* Asking for one of its ends to be held bounds the number of messages by that of the events. */
    if (is_held(links, (struct interval){cursor->step.enter_ns, time.to_ns}) ||
        (has_line && is_held(links, (struct interval){time.from_ns, time.from_ns})))
        ARRAY_PUSH(&links->messages,
                   (struct timeline_message){interval_shifted(time, -links->rows.origin_ns),
                                             cursor->step.enter_ns - links->rows.origin_ns,
                                             dependency->bytes,
                                             has_line ? links->rows.row_of_thread[sender] : NO_ID,
                                             receiver, cursor->trace->threads.items[sender].rank});
}

/* Every part sees the last member's call, so all or none add to the instance's extent. */
static void on_member(void *context, const struct completed_collective *completed, uint32_t thread,
                      struct interval call)
{
    struct links *links = context;
    uint32_t row = links->rows.row_of_thread[thread];
    bool has_extent = is_held(links, completed->last),
         has_event = row != NO_ID && is_held(links, call);
    if (!has_extent && !has_event)
        return;
    call = interval_shifted(call, -links->rows.origin_ns);
    if (has_event)
        ARRAY_PUSH(&links->members,
                   (struct member_call){completed->sequence, completed->comm, row, call});
    if (links->collectives.count) {
        struct part_collective *own = ARRAY_LAST(&links->collectives);
        if (own->comm == completed->comm && own->sequence == completed->sequence) {
            if (has_extent)
                own->collective.time =
                    (struct interval){MINIMUM(own->collective.time.from_ns, call.from_ns),
                                      MAXIMUM(own->collective.time.to_ns, call.to_ns)};
            return;
        }
    }
    ARRAY_PUSH(&links->collectives,
               (struct part_collective){completed->sequence,
                                        completed->comm,
                                        {has_extent ? call : (struct interval){NO_TIME, NO_TIME},
                                         completed->last.from_ns - links->rows.origin_ns,
                                         completed->last_rank, completed->members}});
}

static struct replay_model start(const struct part *part, const id_array *threads UNUSED,
                                 const void *input)
{
    struct links *links = allocate(1, sizeof *links);
    links->rows = rows_input_take(part->trace, &input);
    return (struct replay_model){links, .on_dependency = on_dependency, .on_member = on_member};
}

static void links_free(struct links *links)
{
    ARRAY_FREE(&links->messages);
    ARRAY_FREE(&links->collectives);
    ARRAY_FREE(&links->members);
}

static void finish(void *context, byte_array *sums)
{
    struct links *links = context;
    BUFFER_PUT_ARRAY(sums, &links->messages);
    BUFFER_PUT_ARRAY(sums, &links->collectives);
    BUFFER_PUT_ARRAY(sums, &links->members);
    links_free(links);
    free(links);
}

static void merge(void *result, const void *sums)
{
    struct links *links = result;
    FOR_EACH_TAKEN (struct timeline_message, message, &sums)
        ARRAY_PUSH(&links->messages, *message);
    FOR_EACH_TAKEN (struct part_collective, collective, &sums)
        ARRAY_PUSH(&links->collectives, *collective);
    FOR_EACH_TAKEN (struct member_call, member, &sums)
        ARRAY_PUSH(&links->members, *member);
}

static int by_sending(const void *left, const void *right)
{
    const struct timeline_message *a = left, *b = right;
    if (a->time.from_ns != b->time.from_ns)
        return COMPARE(a->time.from_ns, b->time.from_ns);
    if (a->sender_rank != b->sender_rank)
        return COMPARE(a->sender_rank, b->sender_rank);
    if (a->sender != b->sender || a->receiver != b->receiver)
        return a->sender != b->sender ? COMPARE(a->sender, b->sender)
                                      : COMPARE(a->receiver, b->receiver);
    return a->time.to_ns != b->time.to_ns ? COMPARE(a->time.to_ns, b->time.to_ns)
                                          : COMPARE(a->bytes, b->bytes);
}

/* Keeps each message that gets a line, and of the others those that were sent last of all that
 * their call waits for. */
static void keep_messages(struct timeline *timeline, struct links *links)
{
    struct map last_of_call = {0};
    ARRAY_SORT(&links->messages, by_sending);
    for (size_t i = links->messages.count; i-- > 0;) {
        const struct timeline_message *message = &links->messages.items[i];
        struct map_entry *last =
            map_place(&last_of_call, message->receiver, (uint64_t)message->time.to_ns);
        if (!last->value)
            map_fill(&last_of_call, last, i + 1);
    }
    for (size_t i = 0; i < links->messages.count; i++) {
        const struct timeline_message *message = &links->messages.items[i];
        if (message->sender != NO_ID ||
            map_get(&last_of_call, message->receiver, (uint64_t)message->time.to_ns) == i + 1)
            ARRAY_PUSH(&timeline->messages, *message);
    }
    map_free(&last_of_call);
}

static int by_row_and_time(const void *left, const void *right)
{
    const struct member_call *a = left, *b = right;
    if (a->row != b->row)
        return COMPARE(a->row, b->row);
    if (a->time.from_ns != b->time.from_ns || a->time.to_ns != b->time.to_ns)
        return a->time.from_ns != b->time.from_ns ? COMPARE(a->time.from_ns, b->time.from_ns)
                                                  : COMPARE(a->time.to_ns, b->time.to_ns);
    return a->comm != b->comm ? COMPARE(a->comm, b->comm) : COMPARE(a->sequence, b->sequence);
}

static bool is_call_of(const struct timeline *timeline, const struct timeline_event *event,
                       const struct member_call *member)
{
    return !event->collective && event->time.from_ns == member->time.from_ns &&
           event->time.to_ns == member->time.to_ns &&
           timeline_shape(timeline, event->shape)->transfer_count;
}

static void join_collectives(struct timeline *timeline, struct links *links)
{
    struct map index = {0};
    FOR_EACH (const struct part_collective, part, &links->collectives) {
        struct map_entry *known = map_place(&index, part->comm, part->sequence);
        if (!known->value) {
            ARRAY_PUSH(&timeline->collectives, part->collective);
            map_fill(&index, known, timeline->collectives.count);
        }
        struct interval *time = &timeline->collectives.items[known->value - 1].time;
        *time = (struct interval){MINIMUM(time->from_ns, part->collective.time.from_ns),
                                  MAXIMUM(time->to_ns, part->collective.time.to_ns)};
    }
    ARRAY_SORT(&links->members, by_row_and_time);
    size_t next = 0;
    FOR_EACH (const struct member_call, member, &links->members) {
        struct timeline_row *row = &timeline->rows.items[member->row];
        next = member > links->members.items && member[-1].row == member->row ? next : 0;
        for (; next < row->events.count &&
               row->events.items[next].time.from_ns <= member->time.from_ns;
             next++) {
            if (is_call_of(timeline, &row->events.items[next], member)) {
                row->events.items[next].collective =
                    (uint32_t)map_get(&index, member->comm, member->sequence);
                break;
            }
        }
    }
    map_free(&index);
}

bool links_match(struct making *making, struct error *error)
{
    static const struct replay_analysis analysis = {start, finish, merge};
    struct timeline *timeline = making->timeline;
    struct links links = {0};
    byte_array input = rows_input_put(making);
    struct replay_pass pass = {"drawing", {{&analysis, input.items, input.count, &links}}, 1};
    struct replay_report report;
    bool replayed =
        replay_in_parts(making->trace, &(struct rules){RULES_CAUSAL, DEFAULT_EAGER_LIMIT_BYTES},
                        &pass, &report, error);
    timeline->has_messages = replayed && !report.overflowed;
    keep_messages(timeline, &links);
    join_collectives(timeline, &links);
    links_free(&links);
    ARRAY_FREE(&input);
    return replayed;
}

static int by_start(const void *left, const void *right)
{
    return interval_by_start(&((const struct critical_stretch *)left)->time,
                             &((const struct critical_stretch *)right)->time);
}

void links_add_critical_path(struct making *making, struct interval_log *path)
{
    const struct trace *trace = making->trace;
    struct timeline *timeline = making->timeline;
    size_t count = 0;
    for (size_t thread = 0; thread < trace->threads.count; thread++)
        count += path->threads[thread].count;
    timeline->has_whole_path = count <= FEW_CRITICAL_STRETCHES || timeline->holds_all;
    for (size_t thread = 0; thread < trace->threads.count; thread++) {
        uint32_t row = making->row_of_thread[thread];
        const struct logged_interval *entry;
        for (size_t i = 0; row != NO_ID && (entry = interval_log_at(path, thread, i)); i++)
            if (timeline->has_whole_path ||
                spans_meet(making->held.items, making->held.count, entry->time))
                ARRAY_PUSH(&timeline->critical,
                           (struct critical_stretch){
                               interval_shifted(entry->time, -trace->span.from_ns), row});
    }
    ARRAY_SORT(&timeline->critical, by_start);
}
