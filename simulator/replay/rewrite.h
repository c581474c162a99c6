/* Gives the threads of a trace new times while a replay reads their old ones. */
#ifndef SIMULATOR_REPLAY_REWRITE_H
#define SIMULATOR_REPLAY_REWRITE_H

#include "formats/model/encoder.h"

struct rewritten_thread {
    struct thread thread;
    struct encoder encoder;
};

struct rewrite {
    struct trace *trace;
    struct rewritten_thread *threads;
};

/* Afterwards, append each step with its new times to threads[i].encoder. */
void rewrite_begin(struct rewrite *rewrite, struct trace *trace);

/* Call this for every thread. Its first burst starts at `begin_ns`. */
void rewrite_begin_thread(struct rewrite *rewrite, uint32_t thread, int64_t begin_ns);

/* Replaces the old steps by the new ones. Call it even if the replay failed, with `succeeded`
 * false; it then returns false too. */
bool rewrite_end(struct rewrite *rewrite, bool succeeded, struct error *error);

#endif
