/* node SECONDS [FILE...]: fills 200 MiB, and then keeps touching a quarter of it for that long.
 * Before that it plays energy counters in the files: they advance by 3 J four times, and wrap at
 * 4 J. The recorder sets the pace by reading the first file. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <unistd.h>

/* The second reading shows that the first one's turn through all the files is over. */
static void await_two_readings(const char *path)
{
    struct inotify_event event;
    int watcher = inotify_init();
    if (inotify_add_watch(watcher, path, IN_CLOSE_NOWRITE) < 0)
        MPI_Abort(MPI_COMM_WORLD, 1);
    alarm(60);
    for (int readings = 0; readings < 2;)
        readings += read(watcher, &event, sizeof event) > 0;
    alarm(0);
    close(watcher);
}

static void play_counters(int count, char **paths)
{
    for (int joules = 0; count && joules <= 12; joules += 3) {
        for (int i = 0; i < count; i++) {
            FILE *file = fopen("next", "w");
            fprintf(file, "%d\n", joules % 4 * 1000000);
            fclose(file);
            rename("next", paths[i]);
        }
        await_two_readings(paths[0]);
    }
}

static void touch(volatile char *memory, size_t size)
{
    for (size_t i = 0; i < size; i += 4096)
        memory[i] = 1;
}

int main(int argc, char **argv)
{
    const size_t size = (size_t)200 << 20;
    MPI_Init(&argc, &argv);
    play_counters(argc - 2, argv + 2);
    volatile char *memory = malloc(size);
    double seconds = strtod(argv[1], NULL);
    if (memory && seconds > 0)
        touch(memory, size);
    for (double end = MPI_Wtime() + seconds; memory && MPI_Wtime() < end; usleep(5000))
        touch(memory, size / 4);
    printf("%d\n", memory != NULL);
    MPI_Finalize();
    free((void *)memory);
    return 0;
}
