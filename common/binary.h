/* Tells one build of a program or library from another, in memory and in a file. */
#ifndef COMMON_BINARY_H
#define COMMON_BINARY_H

#include <link.h>
#include <stddef.h>

/* The linker's build id. Where it left none, the program headers: they give each segment's size,
 * and so change with nearly any change of the code. */
struct binary_id {
    const void *bytes;
    size_t size;
};

/* It points into the object. */
struct binary_id binary_id_of_loaded(const struct dl_phdr_info *object);

/* A descriptor, or -1 if the file cannot be read or is not that build. */
int binary_open(const char *path, struct binary_id id);

#endif
