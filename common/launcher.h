/* What the variables of mpirun or srun say about this process. */
#ifndef COMMON_LAUNCHER_H
#define COMMON_LAUNCHER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Its rank and the number of ranks, or -1 if no launcher started it. */
long launcher_rank(void);
long launcher_size(void);

/* Whether srun started it without PMI or PMIx, as it does under Slurm's MpiDefault=none. MPI then
 * cannot find the other tasks. */
bool launcher_is_srun_without_pmi(void);

/* Whether it is the first rank on its node, and so the one to do what is needed once per node. If
 * the launcher does not say, this is true for `rank` 0 alone. */
bool launcher_is_first_on_node(uint32_t rank);

/* Writes a text that is the same in all ranks of this launch and differs between launches, or an
 * empty one if the launcher offers none. `ranks` is the size of MPI_COMM_WORLD. */
void launcher_name(char *text, size_t size, uint32_t ranks);

#endif
