/* A library that is neither Open MPI nor MPICH, and with -DPROGRAM its user. */
#include <stdio.h>

int MPI_Init(int *argc, char ***argv);
int MPI_Barrier(long comm);

#ifdef PROGRAM
int main(void)
{
    return MPI_Init(NULL, NULL) || printf("%d\n", MPI_Barrier(20)) < 0;
}
#else
int MPI_Init(int *argc, char ***argv)
{
    return argc || argv;
}

int MPI_Barrier(long comm)
{
    return (int)comm + 1;
}
#endif
