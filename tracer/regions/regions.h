/* Records named regions: from poptrace.h, from MPI_Pcontrol, and from -finstrument-functions. */
#ifndef TRACER_REGIONS_REGIONS_H
#define TRACER_REGIONS_REGIONS_H

#include "tracer/core/recorder.h"
#include <stddef.h>
#include <stdint.h>

/* What poptrace.h and poptrace.f90 look up. Its name and meaning are fixed for ever. */
EXPORT void poptrace_region_v1(const char *name, int begins);

EXPORT void __cyg_profile_func_enter(void *function, void *caller);
EXPORT void __cyg_profile_func_exit(void *function, void *caller);

/* function_names.c. Falls back to "module+0xADDRESS". */
void function_name(uintptr_t address, char *name, size_t size);

#endif
