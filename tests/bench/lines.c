/* Writes a million short lines with fprintf, and prints the milliseconds that this took. */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    double from_s = MPI_Wtime();
    FILE *file = fopen("lines.txt", "wx");
    for (int line = 0; file && line < 1000000; line++)
#ifdef WHOLE
        fprintf(file, "line %d\n", line);
#else
        fprintf(file, "%d %g\n", line, line * 0.37);
#endif
    if (!file || fclose(file) != 0)
        return 1;
    printf("%.4f\n", 1e3 * (MPI_Wtime() - from_s));
    return remove("lines.txt") != 0 || MPI_Finalize() != MPI_SUCCESS;
}
