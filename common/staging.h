/* Makes output appear complete or not at all. Files are written into a hidden temporary folder
 * within their destination, and renamed out of it when they are finished. staging_end removes that
 * folder. A process has one staging at a time. */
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

/* The same for up to three names that make one trace, such as .pcf, .row and .prv. Either all
 * replace the old files of those names, or none does. The last name must be the one that readers
 * open: it never exists without the others. */
bool staging_publish_all(const struct staging *staging, const char *const *names, size_t count,
                         struct error *error);

void staging_end(struct staging *staging);

/* Removes the temporary folder when the process is about to exit early. Any thread may call it.
 * Other threads then block when they next begin or end a staging. */
void staging_abandon(void);

#endif
