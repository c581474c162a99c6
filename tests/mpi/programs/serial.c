/* Works for 50 ms. With OpenMP a team does, with SPAWNS it imports system(), and with LINKED it
 * then starts MPI if it has an argument. */
#include "cpu.h"

#ifdef LINKED
#include <mpi.h>
#endif
#include <stdio.h>
#include <stdlib.h>

int main(int count, char **words)
{
#pragma omp parallel num_threads(2)
    WORK(50);
#ifdef LINKED
    if (count > 1) {
        MPI_Init(&count, &words);
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Finalize();
    }
#endif
#ifdef SPAWNS
    if (count > 1)
        return system(words[1]); /* NOLINT(cert-env33-c) */
#endif
    return printf("%d %d\n", count, words[count] == NULL) < 0 || fflush(stdout) != 0;
}
