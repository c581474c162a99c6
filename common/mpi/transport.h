/* What the crew needs of MPI. A module that is loaded only under a launcher provides it, so the
 * program itself depends on no MPI library. */
#ifndef COMMON_MPI_TRANSPORT_H
#define COMMON_MPI_TRANSPORT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TRANSPORT_SYMBOL "poptrace_transport_1"

struct transport {
    /* False if the library lets only one thread call it. */
    bool (*start)(unsigned *index, unsigned *size);
    void (*finish)(void);
    void (*abort)(const char *cause);

    /* These begin something that `wait` ends. `swap` gives every process one word from each. */
    void (*swap)(const uint64_t *mine, uint64_t *theirs);
    void (*send)(unsigned peer, const void *data, size_t size);
    void (*receive)(unsigned peer, void *data, size_t size);
    void (*wait)(void);
};

#endif
