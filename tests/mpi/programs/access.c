/* One-sided communication and files, for two ranks. */
#include "scenario.h"

/* Rank 1 opens its window late, and rank 0 then works. Without the wait, both would overlap. */
static void windows(void)
{
    int *memory, got = 0;
    MPI_Win window;
    MPI_Group all, other;
    MPI_Comm_group(WORLD, &all);
    MPI_Group_incl(all, 1, &next, &other);
    MPI_Win_allocate(4 * sizeof(int), sizeof(int), MPI_INFO_NULL, WORLD, &memory, &window);
    memset(memory, 0, 4 * sizeof(int));
    MPI_Win_fence(0, window);
    MPI_Put(&ranks, 1, MPI_INT, next, 0, 1, MPI_INT, window);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    if (rank == 1) {
        usleep(200000);
        MPI_Win_post(other, 0, window);
        MPI_Win_wait(window);
    } else {
        MPI_Win_start(other, 0, window);
        MPI_Accumulate(&ranks, 1, MPI_INT, 1, 0, 1, MPI_INT, MPI_SUM, window);
        MPI_Win_complete(window);
        usleep(200000);
    }
    MPI_Barrier(WORLD);
    MPI_Request request;
    MPI_Win_lock(MPI_LOCK_SHARED, next, 0, window);
    MPI_Rget(&got, 1, MPI_INT, next, 0, 1, MPI_INT, window, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Win_unlock(next, window);
    MPI_Win_free(&window);
    show("got", got);
}

static void files(void)
{
    MPI_File file;
    MPI_Request request;
    int got[2] = {0, 0};
    MPI_Barrier(WORLD);
    MPI_File_open(WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE,
                  MPI_INFO_NULL, &file);
    MPI_File_write_at_all(file, (MPI_Offset)4 * rank, &rank, 1, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_iwrite_at(file, 8 + (MPI_Offset)4 * rank, &ranks, 1, MPI_INT, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_File_sync(file);
    MPI_Barrier(WORLD);
    MPI_File_sync(file);
    MPI_File_read_at(file, 4, got, 2, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    show("read", 10 * got[0] + got[1]);
}

int main(int argc, char **argv)
{
    static const struct scenario list[] = {SCENARIO(windows), SCENARIO(files), {0}};
    return run_scenario(argc, argv, MPI_THREAD_SINGLE, list);
}
