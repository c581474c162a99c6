/* Two ranks exchange messages of many sizes: a program to calibrate a network by. */
#include <mpi.h>

int main(int argc, char **argv)
{
    static char out[1 << 17], in[sizeof out];
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int round = 0; round < 500; round++) {
        for (int size = 8; size <= (int)sizeof out; size *= 4) {
            MPI_Request request;
            MPI_Irecv(in, size, MPI_CHAR, !rank, 0, MPI_COMM_WORLD, &request);
            MPI_Send(out, size, MPI_CHAR, !rank, 0, MPI_COMM_WORLD);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
        }
    }
    MPI_Finalize();
    return 0;
}
