/* Finds a function's name in its binary's symbol table, for --functions to filter by during the
 * run. dladdr would know only exported functions. */
#ifndef TRACER_REGIONS_FUNCTION_NAMES_H
#define TRACER_REGIONS_FUNCTION_NAMES_H

#include <stddef.h>
#include <stdint.h>

/* Falls back to "module+0xADDRESS". */
void function_name(uintptr_t address, char *name, size_t size);

#endif
