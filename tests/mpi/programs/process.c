/* What a rank may do as a process, and the ways in which it may end. */
#include "scenario.h"

#include <signal.h>
#include <sys/wait.h>

static void plain(void)
{
    show("got", ring(WORLD, rank));
}

static void children(void)
{
    char line[32] = "";
    int status;
    plain();
    pid_t child = fork();
    if (child == 0)
        exit(5);
    waitpid(child, &status, 0);
    show("fork", WEXITSTATUS(status));
    status = system("exit 6"); /* NOLINT(cert-env33-c): the call under test */
    show("system", WEXITSTATUS(status));
    FILE *pipe = popen("echo 7", "r"); /* NOLINT(cert-env33-c): likewise */
    show("popen", fgets(line, sizeof line, pipe) ? strtol(line, NULL, 10) : -1);
    pclose(pipe);
    plain();
}

static int reduce_at_the_end(MPI_Comm comm, int key, void *value, void *extra)
{
    (void)comm, (void)key, (void)value, (void)extra;
    plain();
    return MPI_SUCCESS;
}

static void callback(void)
{
    int key;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, reduce_at_the_end, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
}

static void spawn(void)
{
    MPI_Comm other;
    int value = 17;
    MPI_Comm_get_parent(&other);
    if (other != MPI_COMM_NULL) {
        MPI_Recv(&value, 1, MPI_INT, 0, 0, other, MPI_STATUS_IGNORE);
        show("spawned", value);
    } else {
        MPI_Comm_spawn(words[0], words + 1, 1, MPI_INFO_NULL, 0, WORLD, &other,
                       MPI_ERRCODES_IGNORE);
        if (rank == 0)
            MPI_Send(&value, 1, MPI_INT, 0, 0, other);
        plain();
    }
    MPI_Comm_disconnect(&other);
}

static void failing(void)
{
    plain();
    MPI_Finalize();
    exit(rank == 1 ? 3 : 0);
}

static void finalize_and_exit(int number)
{
    (void)number;
    MPI_Finalize(); /* NOLINT(bugprone-signal-handler,cert-sig30-c): the habit under test */
    exit(7);        /* NOLINT(bugprone-signal-handler,cert-sig30-c): likewise */
}

/* interrupting.c sends the signal. */
static void handler(void)
{
    signal(SIGUSR1, finalize_and_exit);
    for (int i = 0; i < 1000000; i++)
        MPI_Barrier(MPI_COMM_SELF);
}

/* replaced FROM TO: as a linker does. */
static void replaced(void)
{
    if (rename(words[2], words[3]) != 0)
        MPI_Abort(WORLD, 98);
    plain();
}

/* dying HOW: after 100 exchanges each rank writes its process id to ready.RANK, and rank 0 waits
 * for a message from rank 1. With "hang" that enters a barrier instead. Otherwise it waits for a
 * file called go, and then does as HOW says: abort, crash, exit, or (pause) send the message. */
static void dying(void)
{
    char ready[32];
    for (int i = 0; i < 100; i++)
        ring(WORLD, rank);
    snprintf(ready, sizeof ready, "ready.%d", rank);
    FILE *file = fopen(ready, "w");
    fprintf(file, "%d\n", getpid());
    fclose(file);
    if (rank == 0) {
        MPI_Recv(ready, 1, MPI_INT, 1, 77, WORLD, MPI_STATUS_IGNORE);
        return;
    }
    while (strcmp(words[2], "hang") != 0 && access("go", F_OK) != 0)
        usleep(10000);
    /* MPICH 5 may return from it before the launcher kills the process. */
    while (strcmp(words[2], "abort") == 0)
        MPI_Abort(WORLD, 4);
    if (strcmp(words[2], "crash") == 0)
        raise(SIGSEGV);
    if (strcmp(words[2], "exit") == 0)
        exit(1);
    if (strcmp(words[2], "pause") == 0)
        MPI_Send(&rank, 1, MPI_INT, 0, 77, WORLD);
    else
        MPI_Barrier(WORLD);
}

int main(int argc, char **argv)
{
    static const struct scenario list[] = {SCENARIO(plain), SCENARIO(children), SCENARIO(callback),
                                           SCENARIO(spawn), SCENARIO(failing),  SCENARIO(replaced),
                                           SCENARIO(dying), SCENARIO(handler),  {0}};
    return run_scenario(argc, argv, MPI_THREAD_SINGLE, list);
}
