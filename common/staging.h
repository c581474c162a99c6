/* Output that appears whole or not at all. Files are written into a hidden folder beside their
 * destination and renamed out of it. The folder goes when the staging ends, or when a program that
 * is being interrupted calls staging_abandon. There is one staging at a time in a process. */
#ifndef COMMON_STAGING_H
#define COMMON_STAGING_H

#include "common/error.h"
#include "common/files.h"

#include <stdio.h>

struct staging {
    char destination[PATH_MAX]; /* the folder that the files are meant for */
    char folder[PATH_MAX];      /* the folder to write them in */
};

bool staging_begin(struct staging *staging, const char *destination, struct error *error);

FILE *staging_open(const struct staging *staging, const char *name, struct error *error);

/* Closes a file of staging_open, and reports any write that failed. */
bool staging_close(FILE *file, const char *name, struct error *error);

/* Moves a finished file or folder to its place. */
bool staging_publish(const struct staging *staging, const char *name, struct error *error);

/* The same for up to three that belong together: all replace what has their names, or none does.
 * The last is the one that readers open, and is never there without the others. */
bool staging_publish_all(const struct staging *staging, const char *const *names, size_t count,
                         struct error *error);

void staging_end(struct staging *staging);

/* For any thread of a process that is about to exit. Blocks all later staging. */
void staging_abandon(void);

#endif
