/* Asks ompi_info which variables Open MPI's launcher will pass to the ranks, given its options,
 * environment and configuration files. */
#ifndef TRACER_LAUNCHER_OPEN_MPI_H
#define TRACER_LAUNCHER_OPEN_MPI_H

#include <stdbool.h>
#include <stddef.h>

/* The parameter that lists the variables to pass to all ranks. */
#define OPEN_MPI_LIST "mca_base_env_list"
#define OPEN_MPI_LIST_VARIABLE "OMPI_MCA_" OPEN_MPI_LIST

struct open_mpi_list {
    char *text;     /* allocated; NULL if it is not known */
    char delimiter; /* never 0 */
    bool is_set;    /* even if to nothing */
};

/* `program` is a real path. */
bool open_mpi_is_launcher(const char *program);

/* The first `count` words of the command end with the launcher's options, and may begin with `env`.
 * False if the list cannot be found out. */
bool open_mpi_ask(const char *program, char *const *command, size_t count,
                  struct open_mpi_list *list);

#endif
