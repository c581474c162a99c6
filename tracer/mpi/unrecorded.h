/* Tells the user, or `record`, why this process made no recording. See tracer/causes.h. */
#ifndef TRACER_MPI_UNRECORDED_H
#define TRACER_MPI_UNRECORDED_H

/* The process has started MPI through our wrappers. `reason` is why it is not recorded, or NULL. */
void unrecorded_note_start(const char *reason);

/* A call of MPI_Init goes to that function, which is not of the recorded library. */
void unrecorded_by_stand_in(const void *function);

#endif
