/* Collectives and communicators, for four ranks. */
#include "scenario.h"

#if defined(OPEN_MPI) && OMPI_MAJOR_VERSION < 5
#include <mpi-ext.h>
#define MPI_Allreduce_init MPIX_Allreduce_init
#endif

static int in[64], out[64], ones[4] = {1, 1, 1, 1}, places[4] = {0, 1, 2, 3},
                            offsets[4] = {0, 4, 8, 12};

static void show_input(void)
{
    long sum = 0;
    for (int i = 0; i < 64; i++)
        sum += (long)(i + 1) * in[i];
    show("got", sum);
}

/* Calls the blocking form, and then the immediate one. */
#define BOTH(name, immediate, ...)                                                                 \
    (MPI_##name(__VA_ARGS__), show_input(), MPI_##immediate(__VA_ARGS__, &request),                \
     MPI_Wait(&request, MPI_STATUS_IGNORE), show_input())

static void every_kind(void)
{
    MPI_Request request;
    MPI_Datatype types[4] = {MPI_INT, MPI_INT, MPI_INT, MPI_INT};
    for (int i = 0; i < 64; i++)
        out[i] = 100 * rank + i;
    BOTH(Barrier, Ibarrier, WORLD);
    BOTH(Bcast, Ibcast, out, 2, MPI_INT, 1, WORLD);
    BOTH(Gather, Igather, out, 1, MPI_INT, in, 1, MPI_INT, 1, WORLD);
    BOTH(Gatherv, Igatherv, out, 1, MPI_INT, in, ones, places, MPI_INT, 1, WORLD);
    BOTH(Scatter, Iscatter, out, 1, MPI_INT, in, 1, MPI_INT, 1, WORLD);
    BOTH(Scatterv, Iscatterv, out, ones, places, MPI_INT, in, 1, MPI_INT, 1, WORLD);
    BOTH(Allgather, Iallgather, out, 1, MPI_INT, in, 1, MPI_INT, WORLD);
    BOTH(Allgatherv, Iallgatherv, out, 1, MPI_INT, in, ones, places, MPI_INT, WORLD);
    BOTH(Alltoall, Ialltoall, out, 1, MPI_INT, in, 1, MPI_INT, WORLD);
    BOTH(Alltoallv, Ialltoallv, out, ones, places, MPI_INT, in, ones, places, MPI_INT, WORLD);
    BOTH(Alltoallw, Ialltoallw, out, ones, offsets, types, in, ones, offsets, types, WORLD);
    BOTH(Allreduce, Iallreduce, out, in, 1, MPI_INT, MPI_SUM, WORLD);
    BOTH(Reduce, Ireduce, out, in, 1, MPI_INT, MPI_SUM, 1, WORLD);
    BOTH(Reduce_scatter, Ireduce_scatter, out, in, ones, MPI_INT, MPI_SUM, WORLD);
    BOTH(Reduce_scatter_block, Ireduce_scatter_block, out, in, 1, MPI_INT, MPI_SUM, WORLD);
    BOTH(Scan, Iscan, out, in, 1, MPI_INT, MPI_SUM, WORLD);
    BOTH(Exscan, Iexscan, out, rank ? in : out + 32, 1, MPI_INT, MPI_SUM, WORLD);
}

static void ignored_arguments(void)
{
    MPI_Datatype none = MPI_DATATYPE_NULL;
    int root = rank == 0;
    in[rank] = rank + 1;
    MPI_Allgather(MPI_IN_PLACE, 0, none, in, 1, MPI_INT, WORLD);
    MPI_Allgatherv(MPI_IN_PLACE, -1, none, in, ones, places, MPI_INT, WORLD);
    MPI_Alltoall(MPI_IN_PLACE, 7, none, in, 1, MPI_INT, WORLD);
    MPI_Alltoallv(MPI_IN_PLACE, NULL, NULL, none, in, ones, places, MPI_INT, WORLD);
    MPI_Alltoallw(MPI_IN_PLACE, NULL, NULL, NULL, in, ones, offsets,
                  (MPI_Datatype[]){MPI_INT, MPI_INT, MPI_INT, MPI_INT}, WORLD);
    MPI_Allreduce(MPI_IN_PLACE, in, 4, MPI_INT, MPI_SUM, WORLD);
    MPI_Reduce(root ? MPI_IN_PLACE : in, root ? in : NULL, 4, MPI_INT, MPI_SUM, 0, WORLD);
    if (root) {
        MPI_Gather(MPI_IN_PLACE, 0, none, in, 1, MPI_INT, 0, WORLD);
        MPI_Gatherv(MPI_IN_PLACE, 0, none, in, ones, places, MPI_INT, 0, WORLD);
        MPI_Scatter(in, 1, MPI_INT, MPI_IN_PLACE, 0, none, 0, WORLD);
        MPI_Scatterv(in, ones, places, MPI_INT, MPI_IN_PLACE, 0, none, 0, WORLD);
    } else {
        MPI_Gather(in, 1, MPI_INT, NULL, 9, none, 0, WORLD);
        MPI_Gatherv(in, 1, MPI_INT, NULL, NULL, NULL, none, 0, WORLD);
        MPI_Scatter(NULL, 9, none, in, 1, MPI_INT, 0, WORLD);
        MPI_Scatterv(NULL, NULL, NULL, none, in, 1, MPI_INT, 0, WORLD);
    }
    show_input();
}

static void persistent(void)
{
    MPI_Request request;
    MPI_Allreduce_init(out, in, 1, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL, &request);
    for (out[0] = 0; out[0] < 3; out[0]++) {
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        show_input();
    }
    MPI_Request_free(&request);
}

/* Rank 0 comes late, and only its neighbours have to wait. */
static void neighbours(void)
{
    MPI_Request request;
    MPI_Comm line, graph;
    MPI_Cart_create(WORLD, 1, &ranks, (int[]){0}, 0, &line);
    MPI_Dist_graph_create_adjacent(WORLD, 1, &previous, ones, 1, &next, ones, MPI_INFO_NULL, 0,
                                   &graph);
    out[0] = out[1] = rank + 1;
    usleep(rank ? 0 : 100000);
    BOTH(Neighbor_alltoall, Ineighbor_alltoall, out, 1, MPI_INT, in, 1, MPI_INT, line);
    BOTH(Neighbor_allgather, Ineighbor_allgather, out, 1, MPI_INT, in, 1, MPI_INT, graph);
}

static void creations(void)
{
    MPI_Comm comms[8];
    MPI_Group all, pair;
    MPI_Request request;
    MPI_Comm_group(WORLD, &all);
    MPI_Group_incl(all, 2, (int[]){3, 1}, &pair);
    MPI_Comm_idup(WORLD, &comms[0], &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Comm_split(WORLD, 0, -rank, &comms[1]);
    MPI_Comm_split(comms[1], rank ? 1 : MPI_UNDEFINED, 0, &comms[2]);
    MPI_Comm_create(WORLD, pair, &comms[3]);
    comms[4] = MPI_COMM_NULL;
    if (rank % 2)
        MPI_Comm_create_group(WORLD, pair, 5, &comms[4]);
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &comms[5]);
    MPI_Cart_create(WORLD, 2, (int[]){2, 2}, (int[]){1, 1}, 0, &comms[6]);
    MPI_Cart_sub(comms[6], (int[]){1, 0}, &comms[7]);
    for (int i = 0; i < 8; i++) {
        if (comms[i] != MPI_COMM_NULL) {
            show("got", ring(comms[i], 10 * i + rank));
            MPI_Barrier(comms[i]);
        }
    }
    show("self", ring(MPI_COMM_SELF, rank));
}

static void reuse(void)
{
    for (int round = 0; round < 6; round++) {
        MPI_Comm comm;
        MPI_Comm_split(WORLD, round % 2 ? rank % 2 : rank / 2, round < 3 ? rank : -rank, &comm);
        show("got", ring(comm, rank));
        MPI_Comm_free(&comm);
    }
}

static void reversed(void)
{
    MPI_Comm comm;
    MPI_Comm_split(WORLD, 0, -rank, &comm);
    if (rank == 3)
        MPI_Send(&rank, 1, MPI_INT, 2, 0, comm);
    if (rank == 1)
        MPI_Recv(in, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, MPI_STATUS_IGNORE);
    MPI_Bcast(in, 1, MPI_INT, 2, comm);
    show_input();
}

static void intercomm(void)
{
    MPI_Comm side, bridge, copy, merged;
    MPI_Comm_split(WORLD, rank > 0, rank, &side);
    MPI_Intercomm_create(side, 0, WORLD, rank ? 0 : 1, 8, &bridge);
    MPI_Comm_dup(bridge, &copy);
    if (rank == 0)
        MPI_Send(&ranks, 1, MPI_INT, 2, 0, copy);
    if (rank == 3)
        MPI_Recv(in, 1, MPI_INT, MPI_ANY_SOURCE, 0, copy, MPI_STATUS_IGNORE);
    int root = rank == 0 ? 2 : rank == 3 ? MPI_ROOT : MPI_PROC_NULL;
    MPI_Bcast(in, 1, MPI_INT, root, bridge);
    MPI_Gather(&ranks, 1, MPI_INT, in + 1, 1, MPI_INT, root, bridge);
    MPI_Allreduce(&rank, in + 2, 1, MPI_INT, MPI_SUM, bridge);
    MPI_Intercomm_merge(bridge, rank == 0, &merged);
    in[3] = ring(merged, rank);
    show_input();
}

int main(int argc, char **argv)
{
    static const struct scenario list[] = {
        SCENARIO(every_kind), SCENARIO(ignored_arguments), SCENARIO(persistent),
        SCENARIO(neighbours), SCENARIO(creations),         SCENARIO(reuse),
        SCENARIO(reversed),   SCENARIO(intercomm),         {0}};
    return run_scenario(argc, argv, MPI_THREAD_SINGLE, list);
}
