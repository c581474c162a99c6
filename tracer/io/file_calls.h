/* Records the POSIX and stdio calls that the program makes on files. posix.c and stdio.c intercept
 * them. Those within an MPI call are the library's own, and so are those of threads that are not
 * followed. A signal handler may make any of them. */
#ifndef TRACER_IO_FILE_CALLS_H
#define TRACER_IO_FILE_CALLS_H

#include "tracer/core/file_ids.h"
#include "tracer/core/thread.h"

enum io_routine { IO_OPEN, IO_READ, IO_WRITE, IO_SYNC, IO_CLOSE, IO_OTHER, IO_ROUTINES };

/* A wrapper fills in the first part, and zeroes the rest. */
struct file_call {
    enum io_routine routine;
    int fd; /* for IO_OPEN it is set afterwards, and is negative if the call failed */
    uintptr_t caller;
    uint64_t wanted_bytes;
    int64_t moved_bytes; /* set afterwards; negative if the call failed */

    struct recording_thread *thread; /* NULL if it is not recorded */
    uint32_t file, site;
    struct last_call last;
    uint64_t enter_ticks;
    bool joins_run;
    bool is_amid_polls; /* it comes just after a failed poll, so that a nap may still follow */
};

/* Whether the calling thread's file calls are recorded just now. */
static inline bool file_calls_are_recorded(void)
{
    return !this_thread.inside && this_thread.self && LOAD(recorder.active) &&
           !recorder.settings.no_io && !LOAD(recorder.paused);
}

void file_call_begin(struct file_call *call);
void file_call_end(struct file_call *call);

/* Declares `call`, and records it until the block is left, even by the cancellation of the thread.
 */
#define FILE_CALL_IF(condition, ...)                                                               \
    struct file_call call __attribute__((cleanup(file_call_end))) = {__VA_ARGS__};                 \
    if (file_calls_are_recorded() && (condition))                                                  \
    file_call_begin(&call)
#define FILE_CALL(...) FILE_CALL_IF(true, __VA_ARGS__)

/* stdio.c. Makes the C library's streams pass their system calls through us. */
void stdio_intercept(void);

#endif
