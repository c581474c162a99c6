/* Sets a function pointer from dlsym. ISO C does not allow the cast from void *. */
#ifndef COMMON_LOADER_H
#define COMMON_LOADER_H

#include <dlfcn.h>
#include <stdbool.h>
#include <string.h>

static inline bool load_function(void *pointer, void *library, const char *name)
{
    void *symbol = dlsym(library, name);
    memcpy(pointer, &symbol, sizeof symbol);
    return symbol != NULL;
}

#define LOAD_FUNCTION(pointer, library, name) load_function((void *)&(pointer), library, name)

#endif
