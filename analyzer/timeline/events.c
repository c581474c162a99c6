/* Collects the bursts and steps of each thread within the spans that are held. */
#include "analyzer/timeline/activities.h"
#include "formats/model/walk.h"

/* In a shape that a walk has made, `path` is a site, or with this bit a node of its region tree. */
#define PATH_OF_REGIONS 0x80000000U

/* Of one thread. */
struct collecting {
    const struct thread *thread;
    struct rows_input rows;
    struct activity_walk walk;
    ARRAY(struct timeline_event) events;
    struct names shapes;
    ARRAY(struct path_node) region_tree; /* with routines for texts */
    struct map region_index;
    id_array region_nodes;         /* of the outermost open regions, as far as they are known */
    ARRAY(struct transfer) posted; /* by request */
    uint32_t call_site;            /* of the open call of a device's runtime */
};

static uint32_t path_of_regions(struct collecting *collecting)
{
    const id_array *regions = &collecting->walk.regions;
    id_array *nodes = &collecting->region_nodes;
    while (nodes->count < MINIMUM(regions->count, MAX_CALL_DEPTH)) {
        struct path_node node = {nodes->count ? *ARRAY_LAST(nodes) : 0,
                                 regions->items[nodes->count]};
        struct map_entry *known = map_place(&collecting->region_index, node.parent, node.text);
        if (!known->value) {
            map_fill(&collecting->region_index, known, collecting->region_tree.count);
            ARRAY_PUSH(&collecting->region_tree, node);
        }
        ARRAY_PUSH(nodes, (uint32_t)known->value);
    }
    return nodes->count ? *ARRAY_LAST(nodes) | PATH_OF_REGIONS : 0;
}

static bool is_held(const struct collecting *collecting, struct interval time)
{
    return spans_meet(collecting->rows.held, collecting->rows.held_count, time);
}

static void add_event(struct collecting *collecting, struct interval time,
                      struct event_shape *shape, uint32_t site)
{
    shape->path = site ? site : path_of_regions(collecting);
    ARRAY_PUSH(&collecting->events,
               (struct timeline_event){
                   interval_shifted(time, -collecting->rows.origin_ns),
                   names_add_bytes(&collecting->shapes, shape, event_shape_size(shape))});
}

static void add_burst(struct collecting *collecting, const struct cursor *cursor,
                      const struct burst *burst)
{
    struct burst_samples samples = cursor_samples(cursor, ALL_TIME);
    struct piece piece =
        piece_before_first(cursor, activity_of_burst(&collecting->walk, cursor->trace, burst));
    while (piece_next(&piece, &collecting->walk, cursor, samples)) {
        struct event_shape shape = {
            piece.activity, .calls = 1,
            .piece_flags = (piece.time.from_ns > cursor->burst_from_ns ? PIECE_CONTINUES : 0U) |
                           (piece.time.to_ns < cursor->step.enter_ns ? PIECE_IS_CONTINUED : 0U)};
        if (is_held(collecting, piece.time))
            add_event(collecting, piece.time, &shape,
                      piece.activity.kind == ACTIVITY_COMPUTE ? piece.site : collecting->call_site);
    }
}

/* False if the op moves nothing. */
static bool transfer_of(const struct collecting *collecting, const struct trace *trace,
                        const struct op *op, struct transfer *transfer)
{
    if (op->kind == OP_FILE) {
        *transfer = (struct transfer){op->bytes, (int32_t)op->file, TRANSFER_FILE};
        return true;
    }
    if (op_completes(op) && op->kind != OP_CANCELLED && !(op->mode & (MODE_SHARED | MODE_SIGNAL)) &&
        op->request < collecting->posted.count) {
        *transfer = collecting->posted.items[op->request];
        return true;
    }
    if (op->kind == OP_PROBE) {
        *transfer = (struct transfer){0, op->peer - collecting->thread->rank, TRANSFER_PROBE};
        return true;
    }
    if (!op_has_size(op))
        return false;
    *transfer = (struct transfer){op_payload(trace, op), PEER_NONE, TRANSFER_REMOTE};
    if (op->kind == OP_COLLECTIVE) {
        transfer->kind = TRANSFER_COLLECTIVE;
        if (collective_is_one_to_all(op->collective) || collective_is_all_to_one(op->collective))
            transfer->peer = op->peer;
    } else if (op->kind != OP_TRANSFER) {
        transfer->kind = op->kind == OP_SEND ? TRANSFER_SEND : TRANSFER_RECEIVE;
        transfer->peer = op->peer - collecting->thread->rank;
    }
    return true;
}

/* Whether it completes a request that its own step has posted, as a blocking receive may. */
static bool completes_own_request(const struct op *first_posting, const struct op *op)
{
    for (const struct op *other = first_posting; other && op_completes(op) && other < op; other++)
        if (op_posts(other) && other->request == op->request)
            return true;
    return false;
}

/* Also outside the spans, as a request may be completed within one. A request's completion comes
 * before its number is used again, even within one step. */
static void follow_ops(struct collecting *collecting, const struct cursor *cursor,
                       struct event_shape *shape)
{
    const struct step *step = &cursor->step;
    const struct op *first_posting = NULL;
    uint64_t file_calls = 0;
    for (const struct op *op = step->ops; op < step->ops + step->op_count; op++) {
        bool opens = op_posts(op) && op->request && !(op->mode & MODE_SHARED);
        struct transfer transfer;
        if (shape && op->kind == OP_POLLS)
            shape->calls = op->count;
        if ((!shape && !opens) || completes_own_request(first_posting, op) ||
            !transfer_of(collecting, cursor->trace, op, &transfer))
            continue;
        if (opens) {
            first_posting = first_posting ? first_posting : op;
            ARRAY_EXTEND(&collecting->posted, (size_t)op->request + 1);
            collecting->posted.items[op->request] = transfer;
        }
        file_calls += op->kind == OP_FILE ? op->file_calls : 0;
        if (shape && shape->transfer_count++ < LISTED_TRANSFERS)
            shape->transfers[shape->transfer_count - 1] = transfer;
    }
    if (shape)
        shape->calls = MAXIMUM(shape->calls, file_calls);
}

static void add_step(struct collecting *collecting, const struct cursor *cursor)
{
    const struct step *step = &cursor->step;
    struct interval time = {step->enter_ns, step->leave_ns};
    struct activity activity;
    if (is_held(collecting, time) && activity_of_step(cursor->trace, step, &activity)) {
        struct event_shape shape = {activity, .calls = 1};
        follow_ops(collecting, cursor, &shape);
        add_event(collecting, time, &shape, step->site);
    } else {
        follow_ops(collecting, cursor, NULL);
    }
    /* The runtime's own calls of the driver may have no site. */
    if (step->kind == STEP_ENTER &&
        (step->site || !open_device_call(&collecting->walk, cursor->trace)))
        collecting->call_site = step->site;
    activity_walk_pass(&collecting->walk, step);
    collecting->region_nodes.count =
        MINIMUM(collecting->region_nodes.count, collecting->walk.regions.count);
}

static void hand_over(struct collecting *collecting, byte_array *sums)
{
    BUFFER_PUT_ARRAY(sums, &collecting->region_tree);
    BUFFER_PUT(sums, collecting->shapes.count);
    for (size_t i = 0; i < collecting->shapes.count; i++)
        buffer_put(sums, names_text(&collecting->shapes, i), names_size(&collecting->shapes, i));
    BUFFER_PUT_ARRAY(sums, &collecting->events);
    ARRAY_FREE(&collecting->walk.regions);
    ARRAY_FREE(&collecting->events);
    ARRAY_FREE(&collecting->region_tree);
    ARRAY_FREE(&collecting->region_nodes);
    ARRAY_FREE(&collecting->posted);
    map_free(&collecting->region_index);
    names_free(&collecting->shapes);
}

static bool collect_thread(void *input, const struct trace *trace, const struct thread *thread,
                           byte_array *sums, struct error *error)
{
    const void *at = input;
    struct collecting collecting = {thread, rows_input_take(trace, &at)};
    if (collecting.rows.row_of_thread[thread - trace->threads.items] == NO_ID)
        return true;
    collecting.walk = activity_walk_take(&at, trace, thread);
    ARRAY_EXTEND(&collecting.region_tree, 1);
    int64_t end_ns = collecting.rows.held[collecting.rows.held_count - 1].to_ns;
    struct cursor cursor = cursor_open(trace, thread, error);
    for (struct burst burst; cursor_next(&cursor) && cursor.burst_from_ns <= end_ns;) {
        burst_take(&collecting.walk.bursts, &cursor, &burst);
        if (collecting.walk.computes &&
            is_held(&collecting, (struct interval){cursor.burst_from_ns, cursor.step.enter_ns}))
            add_burst(&collecting, &cursor, &burst);
        add_step(&collecting, &cursor);
    }
    hand_over(&collecting, sums);
    return cursor_close(&cursor);
}

static uint32_t adopt_shape(struct making *making, const void **at, const uint32_t *region_paths)
{
    struct event_shape shape = {0};
    size_t size = event_shape_size(*at);
    memcpy(&shape, buffer_take(at, size), size);
    shape.activity_id = activity_adopt(making, shape.activity);
    shape.activity = making->timeline->activities.items[shape.activity_id];
    shape.path = shape.path & PATH_OF_REGIONS ? region_paths[shape.path - PATH_OF_REGIONS]
                                              : path_of_site(making, shape.path);
    for (struct transfer *transfer = shape.transfers; transfer < shape.transfers + LISTED_TRANSFERS;
         transfer++)
        if (transfer->kind == TRANSFER_FILE)
            transfer->peer =
                (int32_t)names_add(&making->timeline->texts,
                                   names_text(&making->trace->files, (size_t)transfer->peer));
    return names_add_bytes(&making->timeline->shapes, &shape, size);
}

static void merge(void *result, const struct thread *thread, const void *at)
{
    struct making *making = result;
    struct timeline_row *row =
        &making->timeline->rows.items[making->row_of_thread[thread - making->trace->threads.items]];
    size_t node_count;
    const struct path_node *nodes = buffer_take_items(&at, &node_count, sizeof *nodes);
    uint32_t *paths = allocate(node_count, sizeof *paths); /* the first is the root */
    for (size_t i = 1; i < node_count; i++)
        paths[i] = path_add(making, paths[nodes[i].parent],
                            names_text(&making->trace->routine_names, nodes[i].text));
    size_t shape_count = *(const size_t *)buffer_take(&at, sizeof shape_count);
    uint32_t *shapes = allocate(shape_count, sizeof *shapes);
    for (size_t i = 0; i < shape_count; i++)
        shapes[i] = adopt_shape(making, &at, paths);
    FOR_EACH_TAKEN (struct timeline_event, event, &at)
        ARRAY_PUSH(&row->events, (struct timeline_event){event->time, shapes[event->shape]});
    free(paths);
    free(shapes);
}

bool events_collect(struct making *making, struct error *error)
{
    static const struct walk walk = {"drawing", .visit = collect_thread, .merge = merge};
    byte_array input = rows_input_put(making);
    activity_walk_put(&input, making);
    bool collected = walk_run(making->trace, &walk, input.items, input.count, making, error);
    ARRAY_FREE(&input);
    return collected;
}
