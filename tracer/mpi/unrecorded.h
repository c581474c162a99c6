/* Tells the user, or `record`, why this process made no recording. See tracer/shared/reasons.h. */
#ifndef TRACER_MPI_UNRECORDED_H
#define TRACER_MPI_UNRECORDED_H

/* The process has started MPI through our wrappers. `reason` is why it is not recorded, or NULL. */
void unrecorded_note_start(const char *reason);

/* A plug-in's MPI_Init is this function, of a serial stand-in. */
void unrecorded_by_stand_in(const void *function);

#endif
