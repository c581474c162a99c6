/* Tells the user, or `record`, why this process made no recording. See tracer/shared/reasons.h. */
#ifndef TRACER_MPI_UNRECORDED_H
#define TRACER_MPI_UNRECORDED_H

#include <stdint.h>

/* The process has started MPI through our wrappers. `reason` is why it is not recorded, or NULL. */
void unrecorded_note_start(const char *reason);

/* A plug-in's MPI_Init is this function, of a serial stand-in. */
void unrecorded_by_stand_in(const void *function);

/* The hooks before_stop and on_sampled_mpi, which notice calls that pass the wrappers by. */
void unrecorded_check_at_stop(void);
void unrecorded_check_sample(uintptr_t function);

#endif
