/* Gives the threads of a trace new times while a replay reads their old ones. */
#ifndef SIMULATOR_REPLAY_REWRITE_H
#define SIMULATOR_REPLAY_REWRITE_H

#include "formats/model/encoder.h"

struct rewritten_thread {
    struct thread thread;
    struct encoder encoder;
    bool begun;
};

struct rewrite {
    struct trace *trace;
    struct rewritten_thread *threads;
};

bool rewrite_begin(struct rewrite *rewrite, struct trace *trace, struct error *error);

/* The thread's first burst starts at `begin_ns`. One that is not begun stays as it is. */
void rewrite_begin_thread(struct rewrite *rewrite, uint32_t thread, int64_t begin_ns);

/* Due in any case. Puts the new steps in place of the old, and passes on `succeeded`. */
bool rewrite_end(struct rewrite *rewrite, bool succeeded, struct error *error);

#endif
