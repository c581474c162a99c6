/* Implements transport.h with MPI. It is compiled once for each MPI library, by its own mpicc. */
#include "common/mpi/transport.h"

#include <mpi.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* MPI counts are ints, so a larger buffer is sent in several messages. */
enum { PIECE_BYTES = 1 << 30 };

static struct {
    MPI_Request *items;
    size_t count, capacity;
} pending;

static bool start(unsigned *index, unsigned *size)
{
    int level, rank, ranks;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    *index = (unsigned)rank;
    *size = (unsigned)ranks;
    return level >= MPI_THREAD_SERIALIZED;
}

static void finish(void)
{
    free(pending.items);
    MPI_Finalize();
}

static MPI_Request *next_request(void)
{
    if (pending.count == pending.capacity) {
        pending.capacity = 2 * pending.capacity + 16;
        MPI_Request *items = realloc(pending.items, pending.capacity * sizeof(MPI_Request));
        if (!items) {
            fputs("poptrace: out of memory\n", stderr);
            MPI_Abort(MPI_COMM_WORLD, 1);
            _Exit(1);
        }
        pending.items = items;
    }
    return &pending.items[pending.count++];
}

static void alltoall(const uint64_t *mine, uint64_t *theirs)
{
    MPI_Ialltoall(mine, 1, MPI_UINT64_T, theirs, 1, MPI_UINT64_T, MPI_COMM_WORLD, next_request());
}

static int piece(size_t left)
{
    return left < PIECE_BYTES ? (int)left : PIECE_BYTES;
}

static void send_bytes(unsigned peer, const void *data, size_t size)
{
    for (size_t at = 0; at < size; at += PIECE_BYTES)
        MPI_Isend((const char *)data + at, piece(size - at), MPI_BYTE, (int)peer, 0, MPI_COMM_WORLD,
                  next_request());
}

static void receive_bytes(unsigned peer, void *data, size_t size)
{
    for (size_t at = 0; at < size; at += PIECE_BYTES)
        MPI_Irecv((char *)data + at, piece(size - at), MPI_BYTE, (int)peer, 0, MPI_COMM_WORLD,
                  next_request());
}

/* MPI_Wait would spin, and take the core from a process that has work. */
static void wait_politely(void)
{
    const double eager_s = 0.005, begin_s = MPI_Wtime();
    for (size_t i = 0; i < pending.count;) {
        int done;
        MPI_Test(&pending.items[i], &done, MPI_STATUS_IGNORE);
        if (done)
            i++;
        else if (MPI_Wtime() - begin_s < eager_s)
            sched_yield();
        else
            nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL);
    }
    pending.count = 0;
}

const struct transport poptrace_transport_2 = {start,      finish,        alltoall,
                                               send_bytes, receive_bytes, wait_politely};
