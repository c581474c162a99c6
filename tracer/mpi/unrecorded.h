/* Tells the user, or `record`, why this process made no recording. See tracer/shared/reasons.h. */
#ifndef TRACER_MPI_UNRECORDED_H
#define TRACER_MPI_UNRECORDED_H

/* The process has started MPI through our wrappers. `reason` is why it is not recorded, or NULL. */
void unrecorded_note_start(const char *reason);

/* A plug-in has that function for MPI_Init, which is of no real MPI library. */
void unrecorded_by_stand_in(const void *function);

#endif
