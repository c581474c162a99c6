/* Builds a trace from a short text, for tests whose answers are worked out from the definitions.
 *
 *     ranks 2                      must be the first line
 *     comm 1 0                     communicators from 1; 0 is the world
 *     comm 0 / 1                   an intercommunicator
 *     node 1 other                 a rank's node; likewise cpus
 *     processor skx smt=1          the processor that the counters are of
 *     track 0 KIND NAME 0:5 10:7   samples of a rank, as TIME:VALUE
 *     0 10 12 MPI_Send send:1 bytes=64 site=main
 *     0 12 40 samples:5 site=main^solve@a.c:7    one every 5 us from 12 on, with a path of frames
 *     interval 5                   the CPU time that the recorder left between samples
 *     short 200                    of shorter bursts, those with counters are a sample
 *     1.1 5 20 MPI_Recv recv:0     on thread 1 of rank 1
 *     0 3 4 in:cudaLaunchKernel    a region from 3 to 4, such as a call of a device's runtime
 *     work 0 a 5 9 kernel:step     on rank 0's stream a; likewise copy:NAME and memset:NAME
 *
 * Work may have launch=TIME, bytes=, site= and thread=. The first on a stream may describe that,
 * with device=, model= and address=.
 *
 * Times are microseconds. A thread begins at 0, unless it has "begin", and ends with its last step.
 * Steps are MPI calls, or begin, end, flush, off, io, io:NAME, idle, idle:NAME, enter:NAME and
 * leave:NAME, where $ stands for "!$omp ". Each op is followed by its settings:
 *
 *     send:PEER recv:PEER probe:PEER coll irecv icoll cancelled flush:FROM:TO
 *     signal:PEER await:PEER sent recvd:PEER coll_done:NAME
 *     skip_sends:PEER skip_recvs:PEER skip_colls reads:FILE writes:FILE file:FILE
 *     req= tag= bytes= comm= root= sources=A,B count= calls= as=COLLECTIVE probed
 *
 * ins=, cyc=, cpu= (ns), pre= (preemptions) and @NAME= count the burst before the step. */
#ifndef TESTS_SUPPORT_SCRIPT_H
#define TESTS_SUPPORT_SCRIPT_H

#include "formats/model/trace.h"

/* The trace is not matched yet. Aborts on a mistake in the script. */
struct trace *script_trace(const char *script, struct resources resources);

#endif
