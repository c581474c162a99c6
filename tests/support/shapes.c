#include "tests/support/shapes.h"

#include "formats/model/loading.h"
#include "tests/support/random_program.h"

#include <math.h>

enum call { IRECV, ISEND, WAITALL, ALLREDUCE, SEND, RECV, REDUCE, CALLS };

static const char *const call_names[CALLS] = {
    "MPI_Irecv", "MPI_Isend", "MPI_Waitall", "MPI_Allreduce", "MPI_Send", "MPI_Recv", "MPI_Reduce"};

struct shape_request;

/* Writes the calls of one rank. */
struct writer {
    const struct shape_request *request;
    struct thread_load *load;
    int32_t rank, ranks;
    uint64_t random;
    bool failed;
};

typedef void step_writer(struct writer *writer, int64_t step);

struct shape_request {
    step_writer *write_step;
    long steps;
    uint32_t routines[CALLS];
};

static void add_op(struct writer *writer, struct op op, uint64_t request)
{
    struct thread_load *load = writer->load;
    writer->failed |= !builder_op(&load->builder, &op, request, load->end_ns, load->error);
}

/* With the ops that have been added since the last. */
static void add_call(struct writer *writer, enum call call, int64_t enter_ns, int64_t leave_ns)
{
    struct step step = {enter_ns, leave_ns, .routine = writer->request->routines[call]};
    writer->load->end_ns = leave_ns;
    writer->failed |= !builder_step(&writer->load->builder, &step, writer->load->error);
}

/* Each of its ends comes up to 1 us later. */
static void add_jittered(struct writer *writer, enum call call, int64_t enter_ns, int64_t leave_ns)
{
    enter_ns += random_below(&writer->random, 1000);
    add_call(writer, call, enter_ns, leave_ns + random_below(&writer->random, 1000));
}

static struct op message(enum op_kind kind, int32_t peer, int64_t tag, uint64_t bytes)
{
    return (struct op){.kind = (uint8_t)kind, .peer = peer, .bytes = bytes, .tag = tag};
}

static struct op reduction(enum collective collective, int32_t root)
{
    return (struct op){.kind = OP_COLLECTIVE,
                       .collective = (uint8_t)collective,
                       .peer = root,
                       .bytes = 8,
                       .received_bytes = 8};
}

static void add_blocking(struct writer *writer, enum call call, int32_t peer, int64_t enter_ns,
                         int64_t leave_ns)
{
    add_op(writer, message(call == SEND ? OP_SEND : OP_RECV, peer, 0, 256), NO_REQUEST);
    add_call(writer, call, enter_ns, leave_ns);
}

static int32_t along_ring(const struct writer *writer, int64_t distance)
{
    return (int32_t)((writer->rank + writer->ranks + distance) % writer->ranks);
}

static void write_halo(struct writer *writer, int64_t step)
{
    int64_t start_ns = 20000 * step;
    add_op(writer, (struct op){OP_RECV}, 1);
    add_jittered(writer, IRECV, start_ns + 2000, start_ns + 3500);
    add_op(writer, message(OP_SEND, along_ring(writer, 1), 0, 512), 2);
    add_jittered(writer, ISEND, start_ns + 5000, start_ns + 6500);
    add_op(writer, message(OP_RECV_DONE, along_ring(writer, -1), 0, 512), 1);
    add_op(writer, (struct op){OP_SEND_DONE}, 2);
    add_jittered(writer, WAITALL, start_ns + 8000, start_ns + 11000);
    add_op(writer, reduction(COLLECTIVE_ALLREDUCE, PEER_NONE), NO_REQUEST);
    add_jittered(writer, ALLREDUCE, start_ns + 14000, start_ns + 18000);
}

/* The peer to which a rank sends its message of that number, or with a `sign` of -1 from which it
 * gets it. */
typedef int32_t peer_finder(const struct writer *writer, int number, int sign);

/* After uneven work, posts `count` receives and as many sends, and waits for all until `end_ns`. */
static void exchange(struct writer *writer, peer_finder *peer, int count, uint64_t bytes,
                     int64_t start_ns, int64_t end_ns)
{
    int64_t now_ns = start_ns + (end_ns - start_ns) / 10 * (2 + writer->rank % 3);
    for (int i = 0; i < 2 * count; i++, now_ns += 100) {
        add_op(writer,
               i < count ? (struct op){OP_RECV}
                         : message(OP_SEND, peer(writer, i - count, 1), 0, bytes),
               (uint64_t)i);
        add_call(writer, i < count ? IRECV : ISEND, now_ns,
                 now_ns + 60 + random_below(&writer->random, 30));
    }
    for (int i = 0; i < 2 * count; i++)
        add_op(writer,
               i < count ? message(OP_RECV_DONE, peer(writer, i, -1), 0, bytes)
                         : (struct op){OP_SEND_DONE},
               (uint64_t)i);
    add_call(writer, WAITALL, now_ns, end_ns);
}

static int32_t cube_peer(const struct writer *writer, int number, int sign)
{
    int32_t side = (int32_t)lround(cbrt(writer->ranks)), peer = 0;
    int direction = number + (number >= 13); /* in base 3, where 13 would stay in place */
    for (int32_t stride = 1, axis = 0; axis < 3; axis++, stride *= side, direction /= 3)
        peer += stride * ((writer->rank / stride + side + sign * (direction % 3 - 1)) % side);
    return peer;
}

static void write_cube(struct writer *writer, int64_t step)
{
    int64_t start_ns = 200000 * step;
    exchange(writer, cube_peer, 26, 1 << 16, start_ns, start_ns + 180000);
    add_op(writer, reduction(COLLECTIVE_ALLREDUCE, PEER_NONE), NO_REQUEST);
    add_jittered(writer, ALLREDUCE, start_ns + 181000, start_ns + 190000);
}

static int32_t any_peer(const struct writer *writer, int number, int sign)
{
    return along_ring(writer, (int64_t)sign * (number + 1));
}

static void write_all_to_all(struct writer *writer, int64_t step)
{
    int64_t length_ns = 1000 * (int64_t)writer->ranks;
    exchange(writer, any_peer, writer->ranks - 1, 2048, step * length_ns, (step + 1) * length_ns);
}

static void write_wavefront(struct writer *writer, int64_t step)
{
    int32_t side = (int32_t)lround(sqrt(writer->ranks)), column = writer->rank % side,
            row = writer->rank / side;
    int64_t start_ns = 10000 * (column + row + step);
    if (column > 0)
        add_blocking(writer, RECV, writer->rank - 1, MAXIMUM(start_ns - 500, 0), start_ns + 200);
    if (row > 0)
        add_blocking(writer, RECV, writer->rank - side, start_ns + 300, start_ns + 500);
    start_ns += 8000 + random_below(&writer->random, 500);
    if (column + 1 < side)
        add_blocking(writer, SEND, writer->rank + 1, start_ns, start_ns + 200);
    if (row + 1 < side)
        add_blocking(writer, SEND, writer->rank + side, start_ns + 300, start_ns + 500);
}

static void write_master(struct writer *writer, int64_t step)
{
    int32_t workers = writer->ranks - 1, first = (int32_t)(step * 7919 % workers);
    int64_t start_ns = 1500 * (int64_t)writer->ranks * step;
    if (writer->rank) {
        start_ns += 1500 * (int64_t)((writer->rank - 1 + workers - first) % workers);
        add_blocking(writer, SEND, 0, start_ns + 300, start_ns + 400);
        add_blocking(writer, RECV, 0, start_ns + 500, start_ns + 1400);
    }
    for (int32_t turn = 0; !writer->rank && turn < workers; turn++, start_ns += 1500) {
        add_blocking(writer, RECV, 1 + (first + turn) % workers, start_ns + 50, start_ns + 700);
        add_blocking(writer, SEND, 1 + (first + turn) % workers, start_ns + 1000, start_ns + 1200);
    }
}

static void write_eager(struct writer *writer, int64_t step)
{
    int64_t start_ns = 20000 * step;
    add_op(writer, message(OP_SEND, along_ring(writer, writer->ranks / 2), 0, 256), NO_REQUEST);
    add_jittered(writer, SEND, start_ns + 8000, start_ns + 9000);
    add_op(writer, message(OP_RECV, along_ring(writer, -(writer->ranks / 2)), 0, 256), NO_REQUEST);
    add_jittered(writer, RECV, start_ns + 11000, start_ns + 15000);
}

static void write_reduce(struct writer *writer, int64_t step)
{
    add_op(writer, reduction(COLLECTIVE_REDUCE, 0), NO_REQUEST);
    add_jittered(writer, REDUCE, 10000 * step + 6000, 10000 * step + 8000);
}

static bool write_rank(void *context, struct thread_load *load)
{
    struct writer writer = {context, load, load->thread->rank, (int32_t)load->trace->ranks.count,
                            (uint64_t)load->thread->rank};
    thread_load_begin(load, 0);
    for (int64_t step = 0; step < writer.request->steps && !writer.failed; step++)
        writer.request->write_step(&writer, step);
    return !writer.failed;
}

struct trace *shape_trace(const char *shape, size_t ranks, long steps, struct resources resources,
                          struct error *error)
{
    static const struct {
        const char *name;
        step_writer *write_step;
    } shapes[] = {
        {"halo", write_halo},           {"cube", write_cube},     {"all-to-all", write_all_to_all},
        {"wavefront", write_wavefront}, {"master", write_master}, {"eager", write_eager},
        {"reduce", write_reduce}};
    struct shape_request request = {.steps = steps};
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        request.write_step =
            strcmp(shape, shapes[i].name) ? request.write_step : shapes[i].write_step;
    struct trace *trace = trace_create(resources);
    for (size_t i = 0; i < CALLS; i++)
        request.routines[i] = trace_add_routine(trace, call_names[i]);
    if ((request.write_step || FAIL(error, "there is no shape %s", shape)) &&
        trace_set_ranks(trace, ranks, error)) {
        trace_find_world(trace);
        if (load_threads(trace, resources.jobs, write_rank, &request, error))
            return trace;
    }
    trace_free(trace);
    return NULL;
}
