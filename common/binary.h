/* Tells one build of a program or library from another, in memory and in a file. */
#ifndef COMMON_BINARY_H
#define COMMON_BINARY_H

#include <link.h>
#include <stddef.h>

/* The bytes that identify a build: its GNU build id, or if it has none its ELF program headers.
 * Those give each segment's size, and so change with nearly any change of the code. */
struct binary_id {
    const void *bytes;
    size_t size;
};

/* The id of a loaded program or library. It points into that, and is valid while it is loaded. */
struct binary_id binary_id_of_loaded(const struct dl_phdr_info *object);

/* Opens the file for reading if it is the build with that id. Gives the descriptor, or -1. */
int binary_open(const char *path, struct binary_id id);

#endif
