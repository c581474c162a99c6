/* What the variables of mpirun or srun say about this process. */
#ifndef COMMON_LAUNCHER_H
#define COMMON_LAUNCHER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Its rank and the number of ranks, or -1 if no launcher started it. */
long launcher_rank(void);
long launcher_size(void);

/* As under MpiDefault=none, where MPI cannot find the other tasks. */
bool launcher_is_srun_without_pmi(void);

/* Whether it should speak for its node. `rank` decides where the launcher does not say. */
bool launcher_is_first_on_node(uint32_t rank);

/* What tells this launch of so many ranks from others; empty if nothing does. */
void launcher_name(char *text, size_t size, uint32_t ranks);

#endif
