/* Writes a million short lines with fprintf, in 100 parts, and prints the milliseconds that 100
 * times the fastest part would take. */
#include <mpi.h>
#include <stdio.h>

enum { PARTS = 100, LINES = 1000000 };

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    FILE *file = fopen("lines.txt", "w");
    double best_s = 1e9;
    for (int part = 0; file && part < PARTS; part++) {
        double from_s = MPI_Wtime();
        for (int line = 0; line < LINES / PARTS; line++)
#ifdef WHOLE
            fprintf(file, "line %d\n", line);
#else
            fprintf(file, "%d %g\n", line, line * 0.37);
#endif
        double length_s = MPI_Wtime() - from_s;
        best_s = length_s < best_s ? length_s : best_s;
    }
    printf("%.4f\n", 1e3 * PARTS * best_s);
    return !file || fclose(file) != 0 || MPI_Finalize() != MPI_SUCCESS;
}
