/* The second pass for the threads of a Paraver file that are streams of devices. */
#ifndef FORMATS_PARAVER_STREAMS_H
#define FORMATS_PARAVER_STREAMS_H

#include "formats/paraver/decoder.h"

/* Decides which of the task's threads are the rank's, in their marks, and adds its streams. The
 * trace must have its ranks and their nodes. */
void streams_define(struct trace *trace, struct scan *scan, int32_t rank,
                    const struct paraver_task *task);

/* Stores the work of all ranks, after their threads have been loaded. `tasks` are theirs. */
bool streams_decode(struct trace *trace, const struct decoder_input *input,
                    const struct paraver_task *tasks, struct error *error);

#endif
