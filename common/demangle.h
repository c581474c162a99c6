/* Gives a symbol the name that it has in the source. */
#ifndef COMMON_DEMANGLE_H
#define COMMON_DEMANGLE_H

#include <stddef.h>

/* "Grid::step" for C++ (without the parameters), "grid::step" for a procedure of a gfortran module,
 * and any other symbol without the suffixes of the optimiser. */
void demangle(const char *symbol, char *name, size_t size);

#endif
