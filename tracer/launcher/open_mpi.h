/* What Open MPI's launcher will make of its options, its variables and its configuration files. */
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

/* `count` words of the command reach to the end of the launcher's options. They may begin with
 * `env`. */
bool open_mpi_ask(const char *program, char *const *command, size_t count,
                  struct open_mpi_list *list);

#endif
