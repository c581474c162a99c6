/* Point-to-point calls, for two ranks. */
#include "scenario.h"

static int in[64], out[64];

static void wildcards(void)
{
    MPI_Request request;
    out[2] = 42;
    if (rank == 1) {
        MPI_Send(out, 3, MPI_INT, 0, 7, WORLD);
        MPI_Ssend(out, 5, MPI_INT, 0, 9, WORLD);
        return;
    }
    MPI_Recv(in, 64, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE);
    MPI_Irecv(in, 64, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &request);
    MPI_Waitall(1, &request, MPI_STATUSES_IGNORE);
    show("got", in[2]);
}

/* The number of requests that one call of that kind completed. */
static int complete(int kind, MPI_Request requests[2])
{
    int flag = 0, index = 0, count = 0, indices[2], open = requests[0] == MPI_REQUEST_NULL;
    switch (kind) {
    case 0:
        MPI_Wait(&requests[open], MPI_STATUS_IGNORE);
        return 1;
    case 1:
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        return 2;
    case 2:
        MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE);
        return 1;
    case 3:
        MPI_Waitsome(2, requests, &count, indices, MPI_STATUSES_IGNORE);
        return count;
    case 4:
        MPI_Test(&requests[open], &flag, MPI_STATUS_IGNORE);
        return flag;
    case 5:
        MPI_Testall(2, requests, &flag, MPI_STATUSES_IGNORE);
        return 2 * flag;
    case 6:
        MPI_Testany(2, requests, &index, &flag, MPI_STATUS_IGNORE);
        return flag;
    default:
        MPI_Testsome(2, requests, &count, indices, MPI_STATUSES_IGNORE);
        return count;
    }
}

static void completions(void)
{
    for (int kind = 0; kind < 8; kind++) {
        MPI_Request requests[2];
        out[0] = 10 * kind + rank;
        MPI_Irecv(in, 64, MPI_INT, MPI_ANY_SOURCE, kind, WORLD, &requests[0]);
        MPI_Isend(out, kind + 1, MPI_INT, next, kind, WORLD, &requests[1]);
        for (int left = 2; left > 0;)
            left -= complete(kind, requests);
        show("got", in[0]);
    }
}

static void modes(void)
{
    static char buffer[4096];
    void *detached;
    int size;
    MPI_Request requests[9];
    MPI_Buffer_attach(buffer, sizeof buffer);
    for (int i = 0; i < 6; i++)
        MPI_Irecv(&in[i], 1, MPI_INT, previous, i, WORLD, &requests[i]);
    MPI_Barrier(WORLD);
    MPI_Bsend(&rank, 1, MPI_INT, next, 0, WORLD);
    MPI_Ssend(&rank, 1, MPI_INT, next, 1, WORLD);
    MPI_Rsend(&rank, 1, MPI_INT, next, 2, WORLD);
    MPI_Ibsend(&rank, 1, MPI_INT, next, 3, WORLD, &requests[6]);
    MPI_Issend(&rank, 1, MPI_INT, next, 4, WORLD, &requests[7]);
    MPI_Irsend(&rank, 1, MPI_INT, next, 5, WORLD, &requests[8]);
    MPI_Waitall(9, requests, MPI_STATUSES_IGNORE);
    MPI_Sendrecv_replace(in, 6, MPI_INT, next, 6, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD,
                         MPI_STATUS_IGNORE);
    MPI_Buffer_detach(&detached, &size);
    show("got", in[5]);
}

static void persistent(void)
{
    MPI_Request requests[2];
    MPI_Recv_init(in, 64, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &requests[0]);
    MPI_Send_init(out, 2, MPI_INT, next, 3, WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    for (out[0] = 0; out[0] < 5; out[0]++) {
        if (out[0] % 2) {
            MPI_Startall(2, requests);
        } else {
            MPI_Start(&requests[0]);
            MPI_Start(&requests[1]);
        }
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        show("got", in[0]);
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

static void probes(void)
{
    MPI_Message message;
    MPI_Request request;
    MPI_Status status;
    for (int tag = 0; rank == 1 && tag < 4; tag++)
        MPI_Send(out, tag + 1, MPI_INT, 0, tag, WORLD);
    if (rank == 1)
        return;
    MPI_Probe(MPI_ANY_SOURCE, 0, WORLD, &status);
    MPI_Recv(in, 64, MPI_INT, status.MPI_SOURCE, 0, WORLD, MPI_STATUS_IGNORE);
    for (int found = 0; !found;)
        MPI_Iprobe(1, 1, WORLD, &found, MPI_STATUS_IGNORE);
    MPI_Recv(in, 64, MPI_INT, 1, 1, WORLD, MPI_STATUS_IGNORE);
    MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &message, MPI_STATUS_IGNORE);
    MPI_Mrecv(in, 64, MPI_INT, &message, &status);
    show("tag", status.MPI_TAG);
    for (int found = 0; !found;)
        MPI_Improbe(1, MPI_ANY_TAG, WORLD, &found, &message, MPI_STATUS_IGNORE);
    MPI_Imrecv(in, 64, MPI_INT, &message, &request);
    MPI_Wait(&request, &status);
    show("tag", status.MPI_TAG);
}

static void cancel_and_free(void)
{
    MPI_Request request;
    MPI_Status status;
    int cancelled;
    MPI_Irecv(in, 1, MPI_INT, previous, 1, WORLD, &request);
    MPI_Cancel(&request);
    MPI_Wait(&request, &status);
    MPI_Test_cancelled(&status, &cancelled);
    MPI_Barrier(WORLD);
    MPI_Isend(&rank, 1, MPI_INT, next, 1, WORLD, &request);
    MPI_Request_free(&request);
    MPI_Recv(in, 1, MPI_INT, previous, 1, WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(WORLD);
    show("cancelled", 10 * cancelled + in[0]);
}

static void nulls(void)
{
    MPI_Request requests[3] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    MPI_Message message;
    MPI_Status status;
    int index, count, indices[3];
    MPI_Waitall(0, NULL, MPI_STATUSES_IGNORE);
    MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
    MPI_Waitany(3, requests, &index, MPI_STATUS_IGNORE);
    MPI_Waitsome(3, requests, &count, indices, MPI_STATUSES_IGNORE);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    show("undefined", (index == MPI_UNDEFINED) + (count == MPI_UNDEFINED));
    MPI_Send(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, WORLD);
    MPI_Recv(in, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &status);
    MPI_Isend(out, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[0]);
    MPI_Irecv(in, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[2]);
    MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
    MPI_Mprobe(MPI_PROC_NULL, 0, WORLD, &message, MPI_STATUS_IGNORE);
    MPI_Mrecv(in, 1, MPI_INT, &message, MPI_STATUS_IGNORE);
    MPI_Sendrecv(&ranks, 1, MPI_INT, rank ? MPI_PROC_NULL : 1, 0, in, 1, MPI_INT,
                 rank ? 0 : MPI_PROC_NULL, 0, WORLD, MPI_STATUS_IGNORE);
    show("from nobody", 10 * (status.MPI_SOURCE == MPI_PROC_NULL) + in[0]);
}

static void shared_handle(void)
{
    enum { MANY = 500 };
    static MPI_Request requests[MANY];
    static int values[MANY];
    long sum = 0;
    for (int i = 0; i < MANY; i++) {
        values[i] = i;
        MPI_Isend(&values[i], 1, MPI_INT, next, i % 3, WORLD, &requests[i]);
    }
    for (int i = 0; i < MANY; i++) {
        MPI_Recv(in, 1, MPI_INT, previous, i % 3, WORLD, MPI_STATUS_IGNORE);
        sum += in[0];
    }
    MPI_Waitall(MANY, requests, MPI_STATUSES_IGNORE);
    show("sum", sum);
}

static void errors(void)
{
    int class;
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Error_class(MPI_Send(out, 1, MPI_INT, ranks + 5, 0, WORLD), &class);
    show("wrong rank", class == MPI_ERR_RANK);
    show("got", ring(WORLD, rank));
}

static void version_four(void)
{
#if MPI_VERSION >= 4
    MPI_Request requests[2];
    MPI_Isend_c(out, 3, MPI_INT, next, 1, WORLD, &requests[0]);
    MPI_Recv_c(in, 64, MPI_INT, MPI_ANY_SOURCE, 1, WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    MPI_Isendrecv(&rank, 1, MPI_INT, next, 2, in, 1, MPI_INT, previous, 2, WORLD, &requests[0]);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    MPI_Psend_init(out, 2, 4, MPI_INT, next, 3, WORLD, MPI_INFO_NULL, &requests[0]);
    MPI_Precv_init(in + 8, 2, 4, MPI_INT, previous, 3, WORLD, MPI_INFO_NULL, &requests[1]);
    MPI_Startall(2, requests);
    MPI_Pready_range(0, 1, requests[0]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
    MPI_Count counts[2] = {2, 2};
    MPI_Aint places[2] = {0, 2};
    MPI_Allgatherv_c(out, 2, MPI_INT, in + 32, counts, places, MPI_INT, WORLD);
#endif
    show("version", MPI_VERSION);
}

static void status_only(void)
{
    int got = 0, done = 0;
    MPI_Request request;
    MPI_Irecv(&got, 1, MPI_INT, MPI_ANY_SOURCE, 5, WORLD, &request);
    MPI_Send(&rank, 1, MPI_INT, next, 5, WORLD);
    while (!done)
        MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE);
    MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE);
    MPI_Barrier(WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    show("got", got);
}

int main(int argc, char **argv)
{
    static const struct scenario list[] = {
        SCENARIO(wildcards),    SCENARIO(completions),   SCENARIO(modes),
        SCENARIO(persistent),   SCENARIO(probes),        SCENARIO(cancel_and_free),
        SCENARIO(nulls),        SCENARIO(shared_handle), SCENARIO(errors),
        SCENARIO(version_four), SCENARIO(status_only),   {0}};
    return run_scenario(argc, argv, MPI_THREAD_SINGLE, list);
}
