/* Records named regions: from poptrace.h, from MPI_Pcontrol, and from -finstrument-functions. */
#ifndef TRACER_REGIONS_REGIONS_H
#define TRACER_REGIONS_REGIONS_H

#include "tracer/core/thread.h"

#include <stddef.h>
#include <stdint.h>

/* What poptrace.h and poptrace.f90 look up. Its name and meaning are fixed for ever. */
EXPORT void poptrace_region_v1(const char *name, int begins);

EXPORT void __cyg_profile_func_enter(void *function, void *caller);
EXPORT void __cyg_profile_func_exit(void *function, void *caller);

/* For other sources, which set this_thread.inside around these three. The first gives the routine
 * for a user's name, or 0. */
uint32_t region_routine(struct recording_thread *thread, const char *name);

/* False if regions are nested too deeply to record it. It must still be ended. */
bool region_begin(struct recording_thread *thread, uint64_t now, uint32_t routine, uint32_t site);

/* An end without a begin is ignored. Ending an outer region ends the inner ones too. */
void region_end(struct recording_thread *thread, uint32_t routine);

/* function_names.c. Falls back to "module+0xADDRESS". */
void function_name(uintptr_t address, char *name, size_t size);

#endif
