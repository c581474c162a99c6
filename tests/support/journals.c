/* journals RANKS STEPS FOLDER [compact] [devices]: writes the journals that a run would leave with
 * `record
 * --defer`, or with `--compact`. Each step is a ring exchange and an Allreduce, in 20 us. Before
 * its first call, an odd rank computes for 8 us and an even one for 2. With devices, it
 * meanwhile runs a kernel for half that time, and on a second stream a copy for the other half. */
#include "common/text.h"
#include "formats/journal/folder.h"
#include "formats/journal/work_codec.h"
#include "formats/journal/writer.h"
#include "formats/model/device_work.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

/* A tick is a nanosecond. */
enum { BEGIN_NS = 1000, PERIOD_NS = 20000, RANKS_ON_NODE = 128, TAIL_BYTES = 2048 };

#define WALL_NS INT64_C(1700000000000000000)

enum { INIT = 1, IRECV, ISEND, WAITALL, ALLREDUCE, FINALIZE, KERNEL, COPY };

struct run {
    const char *folder;
    uint32_t ranks, steps;
    enum journal_purpose purpose;
    bool has_devices;
};

struct rank_writer {
    struct journal_writer journal;
    struct journal_stream stream;
    op_list ops;
};

static bool put_definitions(struct journal_writer *journal, uint32_t ranks)
{
    static const char *const names[] = {"MPI_Init",    "MPI_Irecv",     "MPI_Isend",
                                        "MPI_Waitall", "MPI_Allreduce", "MPI_Finalize"};
    struct clock_reference first = {BEGIN_NS, 0, WALL_NS};
    struct journal_range everyone = {0, 1, ranks};
    struct journal_comm world = {{1, 1}, 0, JOURNAL_NONE, JOURNAL_NONE};
    bool put = journal_append(journal, CHUNK_CLOCK_REFERENCE, 0, &first, sizeof first, NULL) &&
               journal_append(journal, CHUNK_GROUP, 0, &everyone, sizeof everyone, NULL) &&
               journal_append(journal, CHUNK_COMM, 0, &world, sizeof world, NULL);
    for (size_t i = 0; put && i < COUNT_OF(names); i++)
        put = journal_append(journal, CHUNK_ROUTINE, 0, NULL, 0, names[i]);
    return put;
}

static bool put_call(struct rank_writer *writer, uint32_t routine, uint64_t enter_ns,
                     uint64_t leave_ns, const struct op *ops, size_t op_count)
{
    writer->ops.count = 0;
    ARRAY_EXTEND(&writer->ops, op_count);
    for (size_t i = 0; i < op_count; i++)
        stream_take_op(&writer->stream, &writer->ops.items[i], &ops[i]);
    struct journal_step step = {STEP_CALL | routine << 8, 0, enter_ns, leave_ns};
    return stream_write(&writer->journal, &writer->stream, step, &writer->ops, NULL, 0);
}

static bool put_step(struct rank_writer *writer, int32_t rank, int32_t ranks, uint32_t step)
{
    uint64_t start_ns = BEGIN_NS + (step + UINT64_C(1)) * PERIOD_NS,
             first_ns = start_ns + (rank % 2 ? 8000 : 2000);
    uint32_t receive = 2 * step + 1, send = receive + 1;
    int32_t previous = (rank + ranks - 1) % ranks;
    const struct op ops[] = {
        {.kind = OP_RECV, .mode = MODE_OPEN, .request = receive},
        {.kind = OP_SEND, .request = send, .peer = (rank + 1) % ranks, .bytes = 512},
        {.kind = OP_RECV_DONE, .request = receive, .peer = previous, .bytes = 512},
        {.kind = OP_SEND_DONE, .request = send},
        {.kind = OP_COLLECTIVE,
         .collective = COLLECTIVE_ALLREDUCE,
         .peer = PEER_NONE,
         .bytes = 8,
         .received_bytes = 8}};
    return put_call(writer, IRECV, first_ns, first_ns + 1000, &ops[0], 1) &&
           put_call(writer, ISEND, first_ns + 1000, first_ns + 2000, &ops[1], 1) &&
           put_call(writer, WAITALL, first_ns + 2000, start_ns + 14000, &ops[2], 2) &&
           put_call(writer, ALLREDUCE, start_ns + 14000, start_ns + PERIOD_NS, &ops[4], 1);
}

static bool put_devices(struct journal_writer *journal, uint32_t rank, uint32_t steps)
{
    static const char streams[][32] = {"queue 0\0OpenCL 0\0Model\0", "queue 1\0OpenCL 0\0Model\0"};
    bool put = journal_append(journal, CHUNK_ROUTINE, ROUTINE_OF_WORK, NULL, 0, "relax") &&
               journal_append(journal, CHUNK_ROUTINE, ROUTINE_OF_WORK, NULL, 0, WORK_COPY_TO_HOST);
    for (uint32_t stream = 0; put && stream < COUNT_OF(streams); stream++) {
        put =
            journal_append(journal, CHUNK_DEVICE_STREAM, 0, streams[stream], sizeof *streams, NULL);
        for (uint32_t step = 0; step < steps; step++) {
            uint64_t length_ns = rank % 2 ? 4000 : 1000,
                     start_ns = BEGIN_NS + (step + UINT64_C(1)) * PERIOD_NS + stream * length_ns;
            struct journal_work work = {start_ns,
                                        start_ns,
                                        start_ns + length_ns,
                                        stream ? 64 : 0,
                                        stream ? WORK_COPY : WORK_KERNEL,
                                        stream ? COPY : KERNEL};
            uint8_t bytes[JOURNAL_WORK_MOST_BYTES];
            journal_append_work(journal, stream, bytes,
                                (size_t)(journal_work_put(bytes, &work, BEGIN_NS) - bytes), 1);
        }
    }
    return put;
}

static bool write_rank(const struct run *run, uint32_t rank)
{
    char path[PATH_MAX];
    struct rank_writer writer = {0};
    struct journal_header header = {
        .rank = rank, .ranks = run->ranks, .run = "fabricated", .purpose = run->purpose};
    TEXT_PRINT(header.host, "node%u", rank / RANKS_ON_NODE);
    int fd = folder_rank_path(path, run->folder, rank, JOURNAL_EXTENSION)
                 ? open(path, O_RDWR | O_CREAT | O_EXCL, 0666)
                 : -1;
    bool written = fd >= 0 &&
                   journal_start(&writer.journal, fd, &header, JOURNAL_WRITTEN, UINT64_MAX) &&
                   put_definitions(&writer.journal, run->ranks) &&
                   journal_add_stream(&writer.journal, &writer.stream, TAIL_BYTES, BEGIN_NS) &&
                   put_call(&writer, INIT, BEGIN_NS, BEGIN_NS + PERIOD_NS, NULL, 0);
    for (uint32_t step = 0; written && step < run->steps; step++)
        written = put_step(&writer, (int32_t)rank, (int32_t)run->ranks, step);
    written = written && (!run->has_devices || put_devices(&writer.journal, rank, run->steps));
    int64_t length_ns = (run->steps + INT64_C(2)) * PERIOD_NS;
    uint64_t end_ns = BEGIN_NS + (uint64_t)length_ns;
    written = written && put_call(&writer, FINALIZE, end_ns - PERIOD_NS, end_ns, NULL, 0);
    if (written) {
        writer.stream.tail->end_ticks = end_ns;
        journal_seal(&writer.journal,
                     (struct clock_reference){end_ns, length_ns, WALL_NS + length_ns});
    }
    journal_stream_free(&writer.stream);
    ARRAY_FREE(&writer.ops);
    return written;
}

/* A writer keeps its mappings until the process ends, so each node gets a process. */
static bool write_node(const struct run *run, uint32_t first)
{
    int status;
    pid_t child = fork();
    if (child != 0)
        return child > 0 && waitpid(child, &status, 0) == child && status == 0;
    for (uint32_t rank = first; rank < MINIMUM(first + RANKS_ON_NODE, run->ranks); rank++)
        if (!write_rank(run, rank))
            _exit(1);
    _exit(0);
}

int main(int count, char **arguments)
{
    char journals[PATH_MAX];
    if (count < 4)
        return 2;
    struct run run = {arguments[3], (uint32_t)strtoul(arguments[1], NULL, 10),
                      (uint32_t)strtoul(arguments[2], NULL, 10),
                      count > 4 && strcmp(arguments[4], "compact") == 0 ? JOURNAL_COMPACT
                                                                        : JOURNAL_FOR_ARCHIVE,
                      strcmp(arguments[count - 1], "devices") == 0};
    bool written = path_join(journals, run.folder, JOURNAL_FOLDER) && folder_create(journals);
    for (uint32_t first = 0; written && first < run.ranks; first += RANKS_ON_NODE)
        written = write_node(&run, first);
    if (!written)
        fprintf(stderr, "journals: cannot write in %s\n", run.folder);
    return !written;
}
