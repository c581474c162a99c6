/* node SECONDS [FILE...]: fills 200 MiB, and then touches a quarter of it again and again.
 * Meanwhile it plays energy counters in the files: they advance by 6 J a second, and wrap at 4 J.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    const size_t size = (size_t)200 << 20;
    MPI_Init(&argc, &argv);
    volatile char *memory = malloc(size);
    double start = MPI_Wtime(), now = start;
    for (size_t reach = size; memory && now < start + strtod(argv[1], NULL); reach = size / 4) {
        for (size_t i = 0; i < reach; i += 4096)
            memory[i] = 1;
        now = MPI_Wtime();
        for (int i = 2; i < argc; i++) {
            FILE *file = fopen("next", "w");
            fprintf(file, "%ld\n", (long)(6e6 * (now - start)) % 4000000);
            fclose(file);
            rename("next", argv[i]);
        }
        usleep(5000);
    }
    printf("%d\n", memory != NULL);
    MPI_Finalize();
    free((void *)memory);
    return 0;
}
