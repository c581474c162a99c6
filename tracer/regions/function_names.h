/* Names the functions of -finstrument-functions while the program runs, as the filter needs them
 * then. dladdr would know only those that are exported. */
#ifndef TRACER_REGIONS_FUNCTION_NAMES_H
#define TRACER_REGIONS_FUNCTION_NAMES_H

#include <stddef.h>
#include <stdint.h>

/* Falls back to "module+0xADDRESS". */
void function_name(uintptr_t address, char *name, size_t size);

#endif
