/* Finds the Python line that called mpi4py, through the stable C API of Python 3.9 and later. */
#ifndef TRACER_CORE_PYTHON_H
#define TRACER_CORE_PYTHON_H

#include "tracer/core/thread.h"

bool python_is_available(void);

/* Only for a call that comes straight from mpi4py. 0 if no Python code is running. */
uint32_t python_site(struct recording_thread *thread);

#endif
