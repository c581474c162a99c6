/* A thread that notes four times a second that the process is running, so that the trace of a job
 * that is killed in a long burst or a deadlock reaches up to its death. It also writes clock
 * references and polls the sources. */
#ifndef TRACER_CORE_HEARTBEAT_H
#define TRACER_CORE_HEARTBEAT_H

void heartbeat_start(void);
void heartbeat_stop(void);

#endif
