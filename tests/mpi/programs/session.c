/* Starts and ends MPI once for each letter of its argument: s for a session, w for MPI_Init. Each
 * time every rank sends a message. It ends with _exit if the letters do with an x. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

/* Open MPI 5 has sessions, and still calls itself MPI 3. */
#if MPI_VERSION >= 4 || defined(MPI_SESSION_NULL)
static int peers_process;

static void exchange(MPI_Comm comm)
{
    int rank, size, got[2];
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    int peer = size - 1 - rank;
    MPI_Sendrecv((int[]){rank, getpid()}, 2, MPI_INT, peer, 0, got, 2, MPI_INT, peer, 0, comm,
                 MPI_STATUS_IGNORE);
    peers_process = got[1];
    printf("got %d\n", got[0]);
    fflush(stdout);
}

/* MPICH 5 can fail if a rank starts again while its peer is still ending. So they meet by files. */
static void await_peers_end(int round)
{
    char name[64];
    snprintf(name, sizeof name, "ended.%d.%d", getpid(), round);
    fclose(fopen(name, "w"));
    snprintf(name, sizeof name, "ended.%d.%d", peers_process, round);
    while (access(name, F_OK) != 0)
        usleep(1000);
}

static void use_session(void)
{
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "test", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    exchange(comm);
    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
    MPI_Session_finalize(&session);
}

int main(int argc, char **argv)
{
    for (const char *letter = argv[argc - 1]; *letter; letter++) {
        if (*letter == 'x')
            _exit(0);
        if (letter > argv[argc - 1])
            await_peers_end((int)(letter - argv[argc - 1]));
        if (*letter == 's') {
            use_session();
        } else {
            MPI_Init(NULL, NULL);
            exchange(MPI_COMM_WORLD);
            MPI_Finalize();
        }
    }
    return 0;
}
#endif
