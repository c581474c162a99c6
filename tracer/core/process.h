/* What the trace should know about the process as a whole. */
#ifndef TRACER_CORE_PROCESS_H
#define TRACER_CORE_PROCESS_H

/* Notes its command line and CPU binding. For the main thread, as MPI starts. */
void process_describe(void);

/* Warns in the trace if threads that the recorder does not follow did much of the work. */
void process_note_other_threads(void);

#endif
