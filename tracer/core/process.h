/* What the trace should know about the process as a whole. */
#ifndef TRACER_CORE_PROCESS_H
#define TRACER_CORE_PROCESS_H

#include <stdint.h>

/* Notes its command line and CPU binding. For the main thread, as MPI starts. */
void process_describe(void);

/* Warns in the trace if threads that the recorder does not follow did much of the work. */
void process_note_other_threads(void);

/* For a worker that is followed: when it starts, and when it ends. */
struct recording_thread;
void process_follow_cpu_time(struct recording_thread *thread);
void process_keep_cpu_time(struct recording_thread *thread);

/* An OpenMP runtime is followed. The note says if it stands in for GCC's, and is else empty. */
void process_note_runtime(void);
const char *process_runtime_note(void);

#endif
