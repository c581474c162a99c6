/* File I/O of each kind, in the working folder. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "scenario.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/sendfile.h>
#include <sys/time.h>
#include <sys/uio.h>

static char data[1 << 17];

/* Writes 131,180 bytes to posix.R and reads 131,112 back. Writes 5,000 to stdio.R, and reads them.
 */
static void calls(void)
{
    char name[32];
    snprintf(name, sizeof name, "posix.%d", rank);
    int fd = open(name, O_CREAT | O_RDWR, 0600), ends[2];
    show("wrote", write(fd, data, sizeof data) + pwrite(fd, data, 60, sizeof data) +
                      writev(fd, (struct iovec[]){{data, 15}, {data, 25}}, 2));
    show("read", pread(fd, data, sizeof data, 0) + pread(fd, data, 1000, sizeof data + 20));
    show("copied", sendfile(fd, fd, &(off_t){0}, 8));
    show("synced", fsync(fd) + close(fd));
    show("refused", (write(fd, data, 1) < 0 && errno == EBADF) +
                        (open("no/such", O_RDONLY) < 0 && errno == ENOENT));

    /* The pipe gets the file's descriptor. */
    show("piped", pipe(ends) + write(ends[1], data, 9) + read(ends[0], data, 9));
    snprintf(name, sizeof name, "stdio.%d", rank);
    FILE *file = fopen(name, "w+"), *special = fopen("/proc/self/stat", "r");
    for (int i = 0; i < 1000; i++)
        fprintf(file, "%4d\n", i);
    rewind(file);
    show("lines", (long)fread(data, 5, 2000, file) + (fgetc(special) == EOF));
    show("closed", fclose(file) + fclose(special));
}

static void small_writes(void)
{
    int fd = creat("small", 0600);
    long written = 0;
    for (int i = 0; i < 20000; i++)
        written += write(fd, data, 3);
    show("wrote", written + close(fd));
}

static void shared_file(void)
{
    MPI_File file;
    MPI_File_open(WORLD, "shared", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    MPI_File_write_at_all(file, (MPI_Offset)rank * 1000, data, 1000, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

__attribute__((noinline)) static void dump(FILE *file)
{
    for (int i = 0; i < 50000; i++)
        fprintf(file, "%d %.12f %.12f\n", i, i / 7.0, i / 13.0);
    fflush(file);
}

static void lone_writer(void)
{
    FILE *file = rank ? NULL : fopen("dump", "w");
    for (int step = 0; step < 10; step++) {
        usleep(10000);
        if (file)
            dump(file);
        MPI_Barrier(WORLD);
    }
    if (file)
        fclose(file);
}

static _Atomic int handled;

static void log_tick(int signal_number)
{
    int saved_errno = errno, fd = open("ticks", O_CREAT | O_WRONLY | O_APPEND, 0600);
    handled += write(fd, &signal_number, 1) == 1 && close(fd) == 0;
    errno = saved_errno;
}

/* The handler's calls meet the main thread in malloc, in MPI, and in its own writes. */
static void in_handler(void)
{
    FILE *file = fopen("main", "w");
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = log_tick, .sa_flags = SA_RESTART}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 300}, {0, 300}}, NULL);
    while (handled < 500) {
        void *volatile block = malloc(1 + handled * 100);
        free(block);
        fwrite(data, 1, 10, file);
        fflush(file);
        MPI_Barrier(WORLD);
    }
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    show("closed", fclose(file));
}

int main(int argc, char **argv)
{
    static const struct scenario list[] = {SCENARIO(calls),       SCENARIO(small_writes),
                                           SCENARIO(shared_file), SCENARIO(lone_writer),
                                           SCENARIO(in_handler),  {0}};
    return run_scenario(argc, argv, MPI_THREAD_SINGLE, list);
}
