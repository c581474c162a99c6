/* Which routine, site or counter of the trace a Paraver event stands for. Each is added when it is
 * first met. All give NO_ID when memory runs out. */
#ifndef FORMATS_PARAVER_MEANINGS_H
#define FORMATS_PARAVER_MEANINGS_H

#include "formats/paraver/scan.h"

/* For the MPI types and TYPE_USER_FUNCTION. */
uint32_t meaning_of_call(struct scan *scan, uint64_t type, uint64_t value);

uint32_t meaning_of_caller(struct scan *scan, uint64_t function, uint64_t line);

/* MAX_COUNTERS for one that there is no room for. */
uint32_t meaning_of_counter(struct scan *scan, uint64_t type);

#endif
