/* Cuts a trace down to a window, as if measurement had been on for that time alone. */
#ifndef FORMATS_MODEL_CUT_H
#define FORMATS_MODEL_CUT_H

#include "formats/model/trace.h"

/* With `ends_at_finalize`, a thread ends at its MPI_Finalize. Match the trace again afterwards. */
bool trace_cut(struct trace *trace, struct interval window, bool ends_at_finalize,
               struct error *error);

#endif
