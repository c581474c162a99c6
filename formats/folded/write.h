/* Writes folded stacks, which flame-graph viewers open: a line for each path of functions, with its
 * microseconds over all threads. An MPI call is the last name of its path. poptrace does not read
 * it. */
#ifndef FORMATS_FOLDED_WRITE_H
#define FORMATS_FOLDED_WRITE_H

#include "common/staging.h"
#include "formats/model/derived.h"

bool folded_write(struct trace *trace, const struct derived *derived, const struct staging *staging,
                  const char *name, struct error *error);

#endif
