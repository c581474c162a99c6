/* A thread that wakes four times a second to note that the process lives. So the trace of a job
 * that is killed in a long burst or in a deadlock still reaches up to its death. It also sets the
 * anchors and takes the samples. */
#ifndef TRACER_CORE_HEARTBEAT_H
#define TRACER_CORE_HEARTBEAT_H

void heartbeat_start(void);
void heartbeat_stop(void);

#endif
