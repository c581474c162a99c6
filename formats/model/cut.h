/* Cuts a trace down to a window, as if measurement had been on for that time alone. */
#ifndef FORMATS_MODEL_CUT_H
#define FORMATS_MODEL_CUT_H

#include "formats/model/trace.h"

/* With `ends_at_finalize`, a thread keeps nothing after its MPI_Finalize. The trace must be matched
 * again afterwards. */
bool trace_cut(struct trace *trace, struct interval window, bool ends_at_finalize,
               struct error *error);

#endif
