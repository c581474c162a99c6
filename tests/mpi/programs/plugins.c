/* A host without MPI, and the plug-ins that it loads. Macros choose the parts.
 *
 * Of the host's arguments, now:FILE, lazy:FILE and global:FILE load a plug-in, close unloads the
 * last and close-first the first, probe tests a weak reference, and a word with an underscore calls
 * the function of that name.
 *
 * Built with -O2, the functions that end in an MPI call jump to it, and leave no return address. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#ifdef REAL
#include <mpi.h>
#else
int MPI_Init(int *argc, char ***argv);
int MPI_Barrier(int comm);
int MPI_Finalize(void);
#endif

#ifdef STUBS
int MPI_Init(int *argc, char ***argv)
{
    return argc || argv;
}

int MPI_Barrier(int comm)
{
    return comm + STUBS;
}

int MPI_Finalize(void)
{
    return 7;
}
#endif

#ifdef SERIAL
int serial_solve(void)
{
    int started = MPI_Init(NULL, NULL), passed = MPI_Barrier(40);
    return started + passed;
}

int serial_barrier(void)
{
    return MPI_Barrier(40);
}

int serial_end(void)
{
    return MPI_Finalize();
}
#endif

#ifdef REAL
int real_start(void)
{
    return MPI_Init(NULL, NULL);
}

int real_barrier(void)
{
    return MPI_Barrier(MPI_COMM_WORLD);
}

/* The first call of a function lies between the failure and the question for its cause. */
int real_keeps_error(void)
{
    int value = 0;
    return !dlopen("./missing.so", RTLD_NOW) && !MPI_Bcast(&value, 1, MPI_INT, 0, MPI_COMM_SELF) &&
           dlerror();
}

#ifdef WAITING
#include <pthread.h>

static void *call_barrier(void *unused)
{
    MPI_Barrier(MPI_COMM_SELF);
    return unused;
}

__attribute__((constructor)) static void wait_for_a_call(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, call_barrier, NULL);
    pthread_join(thread, NULL);
}
#endif

int real_end(void)
{
    return MPI_Finalize();
}
#endif

#ifdef HOST
#pragma weak MPI_Init

int main(int argc, char **argv)
{
    void *loaded[16] = {0};
    int count = 0;
    for (int i = 1; i < argc; i++) {
        const char *file = strchr(argv[i], ':');
        int (*function)(void) = NULL;
        if (file)
            loaded[count++] = dlopen(file + 1, *argv[i] == 'l'   ? RTLD_LAZY
                                               : *argv[i] == 'g' ? RTLD_NOW | RTLD_GLOBAL
                                                                 : RTLD_NOW);
        else if (strcmp(argv[i], "close") == 0 && count)
            dlclose(loaded[--count]);
        else if (strcmp(argv[i], "close-first") == 0 && loaded[0])
            dlclose(loaded[0]), loaded[0] = NULL;
        else if (strcmp(argv[i], "probe") == 0)
            printf("has MPI %d\n", MPI_Init != NULL);
        for (int k = count; strchr(argv[i], '_') && !file && !function && k-- > 0;)
            *(void **)&function = loaded[k] ? dlsym(loaded[k], argv[i]) : NULL;
        if (function)
            printf("%s %d\n", argv[i], function());
    }
    return 0;
}
#endif
