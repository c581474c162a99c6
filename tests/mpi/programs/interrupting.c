/* Preloaded, it raises SIGUSR1 as soon as the program handles that: within a write of the journal
 * by the main thread, or with -DIN_CALL within an MPI call. */
#include <dlfcn.h>
#include <mpi.h>
#include <signal.h>
#include <unistd.h>

static void interrupt_once(void)
{
    static int done;
    struct sigaction action;
    if (gettid() == getpid() && sigaction(SIGUSR1, NULL, &action) == 0 &&
        action.sa_handler != SIG_DFL && !done++)
        raise(SIGUSR1);
}

#ifdef IN_CALL
int MPI_Barrier(MPI_Comm comm)
{
    static int calls;
    if (++calls == 1000)
        interrupt_once();
    return PMPI_Barrier(comm);
}
#else
ssize_t pwrite(int fd, const void *data, size_t size, off_t at)
{
    __typeof__(pwrite) *next;
    *(void **)&next = dlsym(RTLD_NEXT, "pwrite");
    /* A full tail. The 64 KiB of zeros that make room for one are written while MPICH still
     * handles the signal itself. */
    if (size > 50000 && size < 65536)
        interrupt_once();
    return next(fd, data, size, at);
}
#endif
