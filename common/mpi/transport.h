/* The few MPI operations that processes.c needs. They come from a shared object that is loaded only
 * under a launcher, so that the program itself depends on no MPI library. */
#ifndef COMMON_MPI_TRANSPORT_H
#define COMMON_MPI_TRANSPORT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TRANSPORT_SYMBOL "poptrace_transport_2"

struct transport {
    /* Gives this process's rank and the number of processes. False if the library
     * lets only one thread call it. */
    bool (*start)(unsigned *index, unsigned *size);
    void (*finish)(void);

    /* These three are non-blocking, and `wait` completes all that have been started. `alltoall`
     * sends one number to each process and receives one from each. */
    void (*alltoall)(const uint64_t *mine, uint64_t *theirs);
    void (*send)(unsigned peer, const void *data, size_t size);
    void (*receive)(unsigned peer, void *data, size_t size);
    void (*wait)(void);
};

#endif
