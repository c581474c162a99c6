/* Says which processor this is, in the form by which formula files are chosen (doc/node.md). */
#ifndef TRACER_COUNTERS_PROCESSOR_H
#define TRACER_COUNTERS_PROCESSOR_H

enum { PROCESSOR_SIZE = 128 };

void processor_describe(char description[PROCESSOR_SIZE]);

#endif
